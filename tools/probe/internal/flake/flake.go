// Package flake holds what probe why and probe shake found, and writes it as text. It knows
// nothing of how the search is made. docs/formats.md describes the JSON.
package flake

import (
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// Kind is that of a saved [Report].
const Kind = "why"

// A Report is the outcome of one search.
type Report struct {
	Schema int    `json:"schema"`
	Kind   string `json:"kind"`
	Flake
	Command []string `json:"command"`       // that was searched
	Log     string   `json:"log,omitempty"` // the file that the failure was read from
	Covered Coverage `json:"covered"`
	Notes   []string `json:"notes,omitempty"`
}

// A Cause is what makes a test fail.
type Cause string

const (
	Paused      Cause = "pause"       // one or two pauses, or the choice of a select
	Order       Cause = "order"       // the tests that ran before it
	Other       Cause = "other"       // it fails by itself, and neither timing nor order changes that
	Unconfirmed Cause = "unconfirmed" // the failure came, but nothing was shown to cause it or not to
	Plain       Cause = "plain"       // it fails with no pause, and was not searched
	None        Cause = "none"        // the failure did not come
)

// A Flake is a failure, and what causes it.
type Flake struct {
	Cause    Cause            `json:"cause"`
	Language finding.Language `json:"language,omitempty"` // unless it is Go, or not known
	Package  string           `json:"package,omitempty"`
	Test     string           `json:"test,omitempty"`
	Failure  *Failure         `json:"failure,omitempty"` // for None, the one that was looked for, if any
	Replay   string           `json:"replay,omitempty"`
	Pauses   []Pause          `json:"pauses"`
	After    []string         `json:"after"` // the fewest tests that must run before it, or beside it

	Needs     []string        `json:"needs,omitempty"`     // for Order, in place of After: it fails unless these run first
	Choices   []finding.Frame `json:"choices,omitempty"`   // the arms that a select must take, when several are ready
	OneCPU    bool            `json:"one_cpu,omitempty"`   // the replay runs on one processor
	Meanwhile []Progress      `json:"meanwhile,omitempty"` // what overtook the first pause
	Shape     Shape           `json:"shape,omitempty"`

	With    Tally `json:"with"`    // the runs with the cause
	Without Tally `json:"without"` // the control
}

// A Failure is how a test failed.
type Failure struct {
	Kind string `json:"kind"` // error, panic, hang, race, exit or leak
	Text string `json:"text"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// A Pause is where a goroutine or a child process has to be late.
type Pause struct {
	MS        float64         `json:"ms"`    // the shortest that gives the failure, or 0 if it has no set length
	Stack     []finding.Frame `json:"stack"` // innermost first
	StartedBy []finding.Frame `json:"started_by"`
	At        Moment          `json:"at"`
	Program   string          `json:"program,omitempty"`  // at a moment of a child's; at ChildWrite, the file
	Hit       int             `json:"hit,omitempty"`      // only the so-manieth time that it comes there
	InTest    bool            `json:"in_test,omitempty"`  // the goroutine is the test's own
	InChild   bool            `json:"in_child,omitempty"` // it is in a process that the test has started
	Window    []finding.Frame `json:"window,omitempty"`   // the first and the last of several places that do the same
}

// A Moment says what a Pause comes before.
type Moment string

const (
	Statement      Moment = "statement" // the one at the top of the stack
	GoroutineStart Moment = "start"     // the stack is the function that it is about to run
	ChildStart     Moment = "child-start"
	ChildExit      Moment = "child-exit" // with these two, the stack is where it is started or signalled

	// These are for a command that is no go test. With a child, the stack is where it is started.
	ChildSignal Moment = "child-signal" // it takes a signal
	ChildEnd    Moment = "child-end"    // it has done its last, and its parent is yet to hear of that
	ChildWrite  Moment = "child-write"
	FileCall    Moment = "file-call" // that Node makes in the background, or a thread of Python's
	ThreadStart Moment = "thread-start"
)

// Progress is how far another goroutine got during a pause.
type Progress struct {
	Goroutine string        `json:"goroutine"` // its outermost function
	InTest    bool          `json:"in_test,omitempty"`
	Reached   finding.Frame `json:"reached"`
}

// A Shape is a sort of fault. It decides the advice, and names a heading of docs/fixing.md.
type Shape string

const (
	MissingWait  Shape = "missing-waits"
	SlowStart    Shape = "slow-starts"
	Margin       Shape = "sleeps-and-deadlines"
	CheckThenAct Shape = "check-then-act"
	Hang         Shape = "hangs"
	Outlives     Shape = "goroutines"
	ReadyArms    Shape = "selects"
	SlowChild    Shape = "slow-children"
	Leak         Shape = "leaks"
	SharedState  Shape = "order-of-tests"

	NodeChild   Shape = "node-slow-children"
	NodeWait    Shape = "node-missing-waits"
	PythonChild Shape = "python-slow-children"
	PythonWait  Shape = "python-missing-waits"
	ShellChild  Shape = "bats-slow-jobs"
)

// A Tally counts runs, and those among them that had the failure.
type Tally struct {
	Runs     int `json:"runs"`
	Failures int `json:"failures"`
}

// Coverage says what a search has tried.
type Coverage struct {
	Runs         int      `json:"runs"`
	Seconds      float64  `json:"seconds"`                 // without the builds
	FirstSeconds float64  `json:"first_seconds,omitempty"` // until the failure first came
	Orders       int      `json:"orders"`                  // of the tests
	Places       int      `json:"places"`                  // that the tests came to
	Aside        int      `json:"aside"`                   // of those, how many had a pause that takes no time
	Timed        int      `json:"timed"`                   // how many had a timed pause
	LongestMS    float64  `json:"longest_ms"`              // of the timed pauses
	Pairs        int      `json:"pairs"`                   // runs with timed pauses in several goroutines
	LeftOut      []string `json:"left_out,omitempty"`      // the steps that the budget or an interrupt cut short
	Interrupted  bool     `json:"interrupted,omitempty"`
	Outside      bool     `json:"outside,omitempty"` // the command is no go test, so each pause took time
}

// Add counts another search in.
func (c *Coverage) Add(other Coverage) {
	c.Runs += other.Runs
	c.Seconds += other.Seconds
	c.Orders += other.Orders
	c.Places += other.Places
	c.Aside += other.Aside
	c.Timed += other.Timed
	c.LongestMS = max(c.LongestMS, other.LongestMS)
	c.Pairs += other.Pairs
	c.Interrupted = c.Interrupted || other.Interrupted
	for _, step := range other.LeftOut {
		if !slices.Contains(c.LeftOut, step) {
			c.LeftOut = append(c.LeftOut, step)
		}
	}
}

// Failed reports whether there is a failure to show.
func (f *Flake) Failed() bool { return f.Cause != None }

// Frames returns the places that a flake names, the likeliest for the fix first.
func (f *Flake) Frames() (frames []finding.Frame) {
	for _, p := range f.Pauses {
		frames = slices.Concat(frames, p.Stack, p.StartedBy)
	}
	frames = append(frames, f.Choices...)
	if f.Failure != nil && f.Failure.File != "" {
		frames = append(frames, finding.Frame{Function: f.Test, File: f.Failure.File, Line: f.Failure.Line})
	}
	return frames
}
