package finding

import (
	"os"
	"time"
)

// Leads are what an engine knows beyond its findings. They decide on the hidden runs, and are not saved.
type Leads struct {
	Tests    []Test            // where the hooks or the helpers ran
	Binaries map[string]Binary // by package
	Suspect  bool              // longer delays may show a race in the command, or nothing watched it
	Names    []string          // the top-level Go tests that make it so, if all of those are known
	Orphans  []time.Duration   // when each process that lost its parent began, if no call was trapped
	Epoch    time.Time         // that from which those count
	Picks    bool              // the Tests are not Go's, and the helpers can run any of them alone
	Delays   []Doubt           // on the tests that failed in a run that spared their removals
	Stopped  string            // the file at which a guard ended part of a hidden run

	Leftovers []Leftover // with --leaks, until they have been judged
	Counted   bool       // some package has had its census

	CutShortBy os.Signal // what ended the hidden runs early, after the command itself had ended
}

// A Leftover is a goroutine or a socket that a test has left, and that may be a leak.
type Leftover struct {
	Finding
	Pass   int           // which run of its test, as under -count
	Took   time.Duration // that run
	Name   string        // such as "a goroutine from Open (db.go:12)"
	Origin string        // the test, and its line that has led to it

	Stays         bool // nothing that is under way can end it
	Unreachable   bool // nor can anything else, as the collector has shown
	NeedsPatience bool // it is in a loop or a system call, and a longer wait can tell whether it stays
	AwaitsIO      bool
}

// Failure returns its words as the failure of a test.
func (l Leftover) Failure() string { return "it leaves " + l.Name }

// A TestID names a Go test or subtest. An empty Name stands for the examples and TestMain.
// Outside Go, the Package is the test's file.
type TestID struct{ Package, Name string }

// A Test is what became of a test.
type Test struct {
	TestID
	File          string // as its runner names it, outside Go
	Ended, Failed bool
	Took          time.Duration
	Leads         []Lead
}

// A Lead is a reason to run a test again with longer delays.
type Lead struct {
	Site   uint64 // equal, within a package, for leads that come from the same code
	Early  bool   // letting its goroutines go first may show more
	Unseen bool   // it takes the syscall engine to see
	Shared bool   // the Site is the same in all packages
	Weak   bool   // nothing points to a fault, but one could not have shown
}

// A Binary is a compiled test that has been kept, and how the go command ran it.
type Binary struct {
	Args []string
	Dir  string
	Path string // the value of PATH
}

// Evidence is what is known of a finding only while runs are being compared.
type Evidence struct {
	// Tainted says that the test had failed by then. One that stops at a failure
	// skips the waits and the closes that come after.
	Tainted bool
	// Tentative says that it counts only if it fails the test, as when a test
	// removes a folder on purpose while the code that it tests is at work.
	Tentative bool
	// Remover is the goroutine that should have waited, if it is one.
	Remover uint64
	// WriteAt is when the engine met a race's write, which tells that call from all others.
	WriteAt time.Duration
	// Leftover is a directory that the run made, and could not remove because of the finding.
	Leftover string
}
