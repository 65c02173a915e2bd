// Package hookapi is what the hooks in the standard library and an engine, package agent
// or package pause, say to each other. It is plain data, and is compiled into package runtime.
package hookapi

import "unsafe"

// A Kind is a kind of Event.
type Kind uint8

// After each kind up to Look, the goroutine makes a call on Path.
const (
	Create   Kind = iota
	Mkdir         // one directory
	MkdirAll      // whatever is missing of Path
	Rename        // from Source
	Link          // from Source
	Symlink
	Mknod
	Bind
	Remove // a file or an empty directory
	List
	Look

	Change      // the file at Path is about to be opened for writing, or cut short
	Touch       // its mode or its times are about to be set
	Opened      // Handle is now open on Path
	OpenedRoot  // the same, and Handle may be the Dir of later events
	Closed      // Handle is about to be
	Moved       // the working directory has changed
	RemoveAll   // begins on Path
	Descend     // a RemoveAll is about to unlink the entry named Path
	Emptied     // it is about to remove that entry as a directory
	Ascend      // it has finished with that entry
	RemovedAll  // it has ended, and Failed if it returns an error
	NotEmpty    // a Remove has failed for that reason
	BeginRun    // of the tests of the package named Path
	EndRun      // they have all ended
	BeginTest   // Test, named Path, runs on this goroutine under Parent; a benchmark has none
	LastCleanup // Test runs its last cleanup, which removes its t.TempDir
	Ending      // Test has run its cleanups, and is about to report
	EndTest     // Test, which Ran unless it skipped or is only a parent
	Log         // to Test
	Fail        // Test
	Spec        // from now on the test runs the spec of Ginkgo's that is named Path
	Spawned     // the program Path has been started
	Reaped      // a wait for a process has ended
	Tick        // the time that the last Reply named has come
	Drain
	Exit
	Quit  // the last event; Failed if the exit status is not 0
	Crash // nothing has recovered a panic

	// These are sent only to package pause.

	Reach       // the goroutine is about to run the statement at Place
	Start       // its go statement at Place has made the goroutine Handle, which is to run the function at PC
	Contest     // its select at Place has several arms Ready, and would take Arm
	ChildStart  // it is about to start the program Path
	ChildBorn   // it has done so, as the process Handle
	ChildSignal // it is about to ask the process Handle to end
	Listen      // it is about to bind a port or a name that the system has not chosen
	Parallel    // its test is about to wait, and then to run beside others
	Example     // the one named Path begins, or with no Path, ends
	Listed      // Path has the names of all the tests, a line each, in the order in which they would run

	// The rest are sent only if there is a census.

	Listening    // the socket Handle, of the network Path, has an address and no peer
	Connected    // it has a peer
	Disconnected // it is about to be closed, by the garbage collector if Failed
	Count        // the process is about to exit
)

// A Place is where package inject has put a call in a user's code, whose own
// copy of this type must have the same fields.
type Place struct {
	Off  bool   // the call is not made any more
	Site string // such as "example.com/oven/oven.go:29"
	Arms string // of a select: the site of each, with a newline between, in the compiler's order
}

// An Event is something that a goroutine is about to do, or has just done.
type Event struct {
	Kind         Kind
	Path, Source string
	Dir          uintptr // the Handle that the paths start from, or 0
	Handle       uintptr
	Test, Parent unsafe.Pointer // each a *agent.Test
	Failed       bool
	Ran          bool
	Left         bool  // at Quit: the census has found something
	Took         int64 // nanoseconds, at the end of a Test
	Place        *Place
	PC           uintptr
	Arm          int
	Ready        uint64 // a bit for each arm
}

// A Reply answers an Event.
type Reply struct {
	Wait    bool  // until the goroutine is released
	Due     int64 // when to send a Tick, or 0 for never
	Holding bool  // if not, Look and List need not be sent

	Busy  bool  // send a Tick whenever no other goroutine wants the processor
	Off   bool  // the event's Place need not be heard from again
	Hold  bool  // after Start: the new goroutine waits until it is released
	Arm   int   // after Contest: the one to take
	Delay int64 // after ChildStart or ChildSignal: for how long to stop the process; after Count: when to send another

	Collect bool // after Count: collect garbage first
}

// A Lineage is where a goroutine or a timer came from.
type Lineage struct {
	Test  uint64     // the goroutine of the test that it works for, or 0
	PCs   [6]uintptr // the callers of its go statement or, if Timed, of its timer's arming
	Timed bool
}

// A Goroutine is one at the moment when it was looked at.
type Goroutine struct {
	ID, Addr   uint64
	Foreground bool // it runs a test, or is the main goroutine
	State      State
	Calls      uint32 // how many system calls it has begun
	Wake       int64  // if it is Sleeping
	// Unseen, for a test, says that C or a raw system call may have touched a file. It is
	// the go statement of the last goroutine that made such a call for it, or ByTest.
	Unseen uintptr
	// Unwaited, for a test, is the go statement of a goroutine that it has started or woken since its last wait.
	Unwaited uintptr
	Lineage
}

// StackDepth is how many calls of a stack a census keeps.
const StackDepth = 32

// A Remnant is a goroutine that a test has started, itself or through others.
type Remnant struct {
	Goroutine   Goroutine
	Starter     uint64      // the goroutine of that test, which unlike Test never changes
	Root        [12]uintptr // the callers of the test's own go statement
	Stack       [StackDepth]uintptr
	Waits       string // as a stack dump says it
	Rounds      int    // how often it has blocked since that test ended
	Unreachable bool   // so is all that it waits for, as of the last Collect
}

// ByTest is the Unseen of a test that has made all such calls itself.
const ByTest = 1

// State is what a goroutine is doing.
type State uint8

// Running includes runnable and starved. InFileCall is in one of the calls of
// the kinds up to Look. Blocked is on anything that has no name here.
const (
	Ended State = iota
	Running
	InFileCall
	InSyscall
	Held
	Sleeping
	Receiving
	Locking
	AwaitingIO
	Blocked
)

// A Timer is a pending timer that is not the runtime's own.
type Timer struct {
	When     int64
	Periodic bool
	Sleep    bool      // it ends a time.Sleep
	Waiter   Goroutine // who sleeps, or waits on its channel
	Callback uintptr   // the code of a time.AfterFunc, which has no Waiter
	Addr     uintptr
	Lineage  // of an AfterFunc, or of the goroutine that waits for a deadline
}

// Runtime is what the hooks in package runtime offer while an Event is handled.
// Times are in nanoseconds of its monotonic clock. A timer with neither a Waiter
// nor a Callback is the deadline of a connection or a file.
type Runtime struct {
	Now        func() int64
	Self       func() Goroutine
	Callers    func(pcs []uintptr) int // fills pcs with the caller's return addresses
	Look       func(id, addr uint64) Goroutine
	Goroutines func(visit func(Goroutine)) // those that run or are in a system call, less the runtime's own
	Count      func() int                  // of all goroutines, less the runtime's own
	AwaitsIO   func() bool                 // some goroutine waits for the poller
	Timers     func(buffer []Timer, until int64) []Timer
	Firing     func() bool // a timer is no longer among Timers, and not yet among Goroutines
	Release    func(addr uint64)
	// Starve makes background goroutines run only while the test on this
	// goroutine is blocked, or once they have waited for limit.
	Starve  func(id, addr uint64, limit int64)
	Starved func() uint64 // how many have been put aside so far
	// Hurry makes every test give way to each goroutine that it starts or wakes.
	Hurry func()

	Remnants func(most int, stacks bool) []Remnant
	Fire     func(timer uintptr) // makes it due at once
	SwitchOn func(*Place)
}
