// Package trial runs a command again and again, each time with a process tree, a
// temporary directory and an environment of its own.
//
// [Compile] turns a go test into the steps of a [Plan], once. [SideBySide] starts some
// workers for the plan, and [Worker.Run] has one make runs and say how they went.
//
// A worker is a child process that makes one run at a time, so whatever
// descends from it belongs to that run. On Linux it adopts orphans, and one system
// call then proves that a run has left none. When its input ends, because the
// runner has been interrupted or killed, it ends the run and exits.
//
// Ctrl-Z does not reach a worker, so the run in progress goes on to its end. To
// stop it would make it miss deadlines of its own, and fail.
//
// The package serves afterclose's own modules, and may change in any release.
package trial

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/stress/internal/stall"
)

// ReportVariable names a file to which each probe inside a run adds its JSON report.
const ReportVariable = "AFTERCLOSE_STRESS_REPORTS"

// ShakeVariable gives a shaken run its seed. The probe's hooks read it.
const ShakeVariable = "AFTERCLOSE_SHAKE"

// A Plan says what a run is.
type Plan struct {
	Steps   []Step        // a run makes them all, even if one fails
	Scratch string        // where the runs' directories go
	Timeout time.Duration // for each step
	Pauses  bool          // pause the tree at times that the seed fixes
	Shaken  bool          // set ShakeVariable
	Probe   string        // an executable that only watches the others, and is not asked for a dump

	// Closely makes every run notable, and leaves it to the caller to learn whether any test ran.
	Closely bool
	// OwnNetwork gives each worker a loopback interface of its own, and no other. Only Linux can.
	OwnNetwork bool
}

// A Step is a command.
type Step struct {
	Name string // its package, if a run has several
	Path string
	Args []string // with its name
	Dir  string
	Env  []string

	// TestFlagsAt is where Args can take a flag of package testing's. It is 0 unless
	// the command is a Go test binary, or passes its arguments to one.
	TestFlagsAt int
}

// Wrap makes s run through another program, which takes args and then the command.
func (s *Step) Wrap(program string, args ...string) {
	s.Args = slices.Concat([]string{program}, args, []string{s.Path}, s.Args[1:])
	s.Path = program
	if s.isGoTest() {
		s.TestFlagsAt += 1 + len(args)
	}
}

func (s *Step) isGoTest() bool { return s.TestFlagsAt > 0 }

// An Order asks for some runs.
type Order struct {
	Seed   uint64 // of the first; the others count up
	Runs   int
	Within time.Duration // after this time no run starts, except the first
	Env    []string      // more variables for these runs, which win over a step's own
	Flags  []string      // more flags for a Go test, over which the step's own win

	Timeout time.Duration // unless 0, it takes the place of the plan's from now on
}

// A Batch is the answer to an Order. It ends early with the first run that needs
// a closer look. An answer for each run would cost a short command a few percent.
type Batch struct {
	Runs    int
	Notable *Run   // the last, if it failed or left something
	Skips   []Skip // those of the worker's first run
	Empty   bool   // it ended with a run that ran no test, and that is not counted
}

// A Run is how a run went.
type Run struct {
	Seed       uint64
	Start, End time.Time
	CPU        time.Duration // that the commands have used, with the children that they waited for
	Failures   []Failure
	Output     []byte // of the last step, if none failed
	Pauses     []stall.Stall
	Processes  [][]string // the commands that outlived a step, and were killed
	Files      []string   // the first few names that were left in the directory

	skips  []Skip
	tested bool // some step ran a test, or is a command of which nobody can tell
}

// A Failure is how a step failed.
type Failure struct {
	Step    string // its name
	Status  string // such as "exit status 1"
	Hung    bool
	Output  []byte
	Reports []byte // what was saved in the file of ReportVariable
}
