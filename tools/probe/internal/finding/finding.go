// Package finding holds what a probe found, and writes it as text or JSON. It
// knows nothing of how a finding was made, so every engine can share it.
package finding

import (
	"cmp"
	"fmt"
	"os"
	"slices"
)

// Schema is the version of the JSON format.
const Schema = 1

// A Report is the outcome of one run.
type Report struct {
	Schema      int       `json:"schema"`
	Verdict     Verdict   `json:"verdict"`
	Command     []string  `json:"command"`
	Status      int       `json:"status"` // the command's, as a shell shows it
	Engine      string    `json:"engine"`
	Trap        string    `json:"trap,omitempty"`
	Directories int       `json:"directories"` // how many removals were watched
	Findings    []Finding `json:"findings"`
	Doubts      []Doubt   `json:"doubts,omitempty"`    // these make a run without findings inconclusive
	Notes       []Doubt   `json:"notes,omitempty"`     // these do not
	Unwatched   []string  `json:"unwatched,omitempty"` // what the engine cannot see
	SecondRun   []Rerun   `json:"second_run,omitempty"`

	Interrupted bool `json:"-"` // a signal cut the run short
	Leads       `json:"-"`
}

// A Rerun is a test that was run again out of sight, with longer delays. One
// with no name is the examples and TestMain of its package, or else the whole command.
type Rerun struct {
	Package string `json:"package,omitempty"`
	Test    string `json:"test"`
	Result  Result `json:"result"`
}

// A Result is how a Rerun ended.
type Result string

const (
	Passed        Result = "passed"
	ShowedFinding Result = "finding"
	FailedAgain   Result = "failed" // with no finding, and so because of the delays
)

// NoteRerun says how a test's latest hidden run ended.
func (r *Report) NoteRerun(id TestID, result Result) {
	i, found := slices.BinarySearchFunc(r.SecondRun, id, func(rerun Rerun, id TestID) int {
		return cmp.Or(cmp.Compare(rerun.Package, id.Package), cmp.Compare(rerun.Test, id.Name))
	})
	if !found {
		r.SecondRun = slices.Insert(r.SecondRun, i, Rerun{Package: id.Package, Test: id.Name})
	}
	r.SecondRun[i].Result = result
}

// A Verdict sums up a Report.
type Verdict string

const (
	Clean        Verdict = "clean"
	Findings     Verdict = "findings"
	Inconclusive Verdict = "inconclusive"
)

// A Kind is a kind of finding.
type Kind string

const (
	Race     Kind = "race"      // a write that a removal did not wait for
	Survivor Kind = "process"   // a process that outlived the command
	OpenFile Kind = "file"      // a file still open at a removal
	LateUse  Kind = "goroutine" // a goroutine that used its test after the end
	Leak     Kind = "leak"      // a goroutine or a socket that a test started, and that nothing ends
)

// The Op of a Leak says what is left.
const (
	LeakedGoroutine  = "goroutine"
	LeakedListener   = "listener"
	LeakedConnection = "connection"
)

// Severity says whether a test can fail on this system because of a finding.
type Severity string

const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// An Outcome is what became of a race's removal, a leaked file or a surviving process.
type Outcome string

const (
	Failed    Outcome = "failed"    // the remover got its error, and the test failed
	Dropped   Outcome = "dropped"   // the remover got its error, and ignored it
	Retried   Outcome = "retried"   // the remover got an error, tried again and succeeded
	Succeeded Outcome = "succeeded" // the remover got no error
	Kept      Outcome = "kept"      // the runner removes nothing at the end of a test, which the write followed

	Collected Outcome = "collected" // the leaked file was closed by the garbage collector, in time by luck

	Running Outcome = "running" // the process was left running
	Exited  Outcome = "exited"  // it ended by itself, after the command
	Killed  Outcome = "killed"  // the probe ended it, as asked
)

// A Writer is what sort of thing made a late write. It decides the advice.
type Writer string

const (
	Goroutine Writer = "goroutine"
	Timer     Writer = "timer"   // the callback of a timer, such as time.AfterFunc's
	Self      Writer = "test"    // the test itself, after the removal
	Child     Writer = "process" // another process
	Task      Writer = "task"    // part of the test's process, where that is not Go
	Thread    Writer = "thread"  // a thread of Python's
)

// A Finding is one cause, however often it showed.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Forced   bool     `json:"forced"`
	Outcome  Outcome  `json:"outcome,omitempty"`
	Count    int      `json:"count"`              // of the directories, files or processes that it affected
	Language Language `json:"language,omitempty"` // of the test, if a helper has named the culprit
	Package  string   `json:"package,omitempty"`  // or else the test's file
	Test     string   `json:"test,omitempty"`
	Tests    []string `json:"tests,omitempty"` // all that it showed in, sorted, if there are several
	Dir      string   `json:"dir,omitempty"`   // the temporary directory
	Path     string   `json:"path,omitempty"`
	Op       string   `json:"op,omitempty"`
	State    string   `json:"state,omitempty"` // of a Leak: what a goroutine waits for, or a socket's network
	Writer   Writer   `json:"writer,omitempty"`
	AfterMS  float64  `json:"after_ms,omitempty"` // from the start of the removal to the write
	Culprit
	With      []Frame   `json:"with,omitempty"`       // the lines that started the other leaks of this cause
	KilledAt  []Frame   `json:"killed_at,omitempty"`  // where a writer was told to end, with no wait
	Children  []Process `json:"children,omitempty"`   // a survivor's living descendants
	SecondRun bool      `json:"second_run,omitempty"` // it is from a hidden run, not the first
	Replay    string    `json:"replay,omitempty"`     // a command that forces it in plain sight

	Cause    string `json:"-"` // findings of one kind with the same Cause are merged
	Evidence `json:"-"`
}

// A Culprit is a process and, for Go, a goroutine in it.
type Culprit struct {
	Process
	Goroutine uint64    `json:"goroutine,omitempty"`
	Stack     []Frame   `json:"stack,omitempty"`      // the user's frames, innermost first
	StartedBy []Frame   `json:"started_by,omitempty"` // the go statement
	ArmedAt   []Frame   `json:"armed_at,omitempty"`   // the timer that started it
	Ancestry  []Process `json:"ancestry,omitempty"`   // the parent first
}

// unnamed reports whether only the effect was seen, and not who caused it.
func (c *Culprit) unnamed() bool { return c.PID == 0 && c.Goroutine == 0 && c.Command == nil }

// Stacks returns all the places that lead to the culprit, its own first and then those
// that started it. Their frames are c's, and no copies.
func (c *Culprit) Stacks() [][]Frame {
	stacks := [][]Frame{c.Stack, c.ArmedAt, c.StartedBy, c.SpawnedAt}
	for _, p := range c.Ancestry {
		stacks = append(stacks, p.SpawnedAt)
	}
	return stacks
}

// FramesToChange returns all of a finding's frames, the likeliest place for the fix first.
// That is mostly where something was started that nothing waits for.
func (f *Finding) FramesToChange() []Frame {
	started := slices.Concat(f.ArmedAt, f.StartedBy)
	spawned := slices.Clone(f.SpawnedAt)
	for _, parent := range f.Ancestry {
		spawned = append(spawned, parent.SpawnedAt...)
	}
	switch {
	case f.Kind == OpenFile, f.Writer == Self:
		return slices.Concat(f.Stack, started, spawned)
	case f.Kind == Survivor, f.Writer == Child:
		return slices.Concat(spawned, f.KilledAt, started, f.Stack)
	}
	return slices.Concat(started, f.Stack, spawned)
}

// CanBeForced reports whether a delay could make f fail its test.
func (f *Finding) CanBeForced() bool {
	return (f.Kind == Race && f.Outcome != Kept && f.KilledAt == nil) || f.Kind == LateUse
}

// A Process is a program, and the place in the code that started it.
type Process struct {
	PID       int      `json:"pid,omitempty"`
	Command   []string `json:"command,omitempty"`
	Script    string   `json:"script,omitempty"`
	SpawnedAt []Frame  `json:"spawned_at,omitempty"`
}

// A Frame is a place in the code.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// A Doubt is something that the probe could not check, or may have caused.
type Doubt struct {
	Text string `json:"text"`
	Test string `json:"test,omitempty"`
	Culprit

	Unwatched bool `json:"-"` // it says what went unwatched, and so holds whichever run it is from
	Delay     bool `json:"-"` // it says what was delayed before Test failed in a hidden run
	Locked    bool `json:"-"` // it says that a mutex kept the write at Stack from being checked
	Outside   bool `json:"-"` // it says what cannot be told from outside the tests, and a helper can
	Shown     bool `json:"-"` // as a note, it is printed even if the run is clean
}

// maxDoubts of each sort are more than anyone reads.
const maxDoubts = 20

// AddOnce adds a doubt or a note to a list, unless that is full or says the same already.
func AddOnce(list *[]Doubt, d Doubt) {
	if len(*list) < maxDoubts && !slices.ContainsFunc(*list, d.repeats) {
		*list = append(*list, d)
	}
}

func (d *Doubt) repeats(other Doubt) bool {
	// Each run has a directory of its own, so the texts of two runs differ.
	sameWrite := d.Locked && other.Locked && slices.Equal(d.Stack, other.Stack)
	return sameWrite || d.Text == other.Text
}

// Interrupt says that a signal has cut the run short.
func (r *Report) Interrupt(sig os.Signal) {
	r.Interrupted = true
	text := fmt.Sprintf("the run was cut short (%v), and this report covers only what came before", sig)
	r.Doubts = append(r.Doubts, Doubt{Text: text})
}

// Has reports whether there is a finding of this severity or worse.
func (r *Report) Has(s Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error || s == Warning })
}
