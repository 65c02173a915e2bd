package helpers

import (
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// A Position is a place in the log. What has a lower one happened first.
type Position int64

// Never is the position of what has not happened.
const Never Position = math.MaxInt64

// A Log is what a run's helpers have told. Each list is in the order of the log.
type Log struct {
	Processes map[int][]*Process // by pid
	Tests     []*Test
	Writes    []*Write
	Removals  []*Removal
	Opens     []*Opened
	Pending   []*Pending
	Children  map[int][]*Child // by pid
	Places    []*Place
	Unique    map[string]bool // the directories with random names
	Faults    []string
}

// A Process is one that has a helper.
type Process struct {
	finding.Process
	Language finding.Language
	Parent   int
	Subshell Stack    // its first command, if it is one
	Pos      Position // of its first event
	Tests    []*Test
	Removals []*Removal
	Children []*Child
	Runs     []*Act // the lines that may have started a process, and waited for it
}

// A Test is one run of a test, with its hooks.
type Test struct {
	File, Name string
	Process    *Process
	Keep       string // its directory, if the runner gives it one
	Began, End Moment
	Failed     bool
	Failure    string // only if Orders.Survey is set
}

// A Moment is when something happened.
type Moment struct {
	Pos Position
	At  time.Time
}

// EndedBefore is false for a nil Test.
func (t *Test) EndedBefore(pos Position) bool { return t != nil && t.End.Pos < pos }

// Package names the test's file as the user would.
func (t *Test) Package() string {
	here, _ := os.Getwd()                      // without it, Rel fails
	resolved, _ := filepath.EvalSymlinks(here) // likewise
	for _, dir := range []string{here, resolved} {
		if relative, err := filepath.Rel(dir, t.File); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
	}
	return t.File
}

// An Act is something that a program did, and who did it.
type Act struct {
	Moment
	ID      int // among its process's events
	Process *Process
	Test    *Test // that it works for, or nil
	Hook    bool  // the test is being set up or torn down
	Stack   Stack
	Origin  Origin
}

// An Origin is where background work was set off. Its How is "" for a test's own flow, and for most promises.
type Origin struct {
	How   finding.Writer
	Stack *Stack
	Since int // the ID of the latest event by then
}

// A Write adds a name to a directory.
type Write struct {
	Act
	Op, Path   string
	Background bool     // another thread makes the call
	Done       Position // or Never, if that was not logged
	Failed     bool
	Awaited    bool   // the program had nothing else to do when it ended, or has joined its thread
	Awaiters   *Stack // the functions that awaited its promise, if it had one
}

// A Removal is that of a directory.
type Removal struct {
	Act
	Path      string
	Recursive bool
	Missing   []*Write // they were under way, and had yet to make their files
	Held      []*Opened
	Done      Position
	Failed    bool
}

// Opened says who has opened a file.
type Opened struct {
	Act
	Path string
	Held bool // it is still open, and a removal comes next
}

// Pending is work that had not ended at a removal, or at a test's end. Its Stack is where it was set off.
type Pending struct {
	Act
	Due time.Duration // from then, if it is a timer
}

// A Child is a process that a program has started.
type Child struct {
	Act
	PID     int
	Killed  *Act
	Waited  Position
	Handled Position
	Unheard bool // the program may not have known of its end, so Waited may be luck
}

// A Place is a line at which a helper can make a pause.
type Place struct {
	Act
	Pause // whose MS is 0 unless it was made
}

// ProcessAt returns the process that had a pid at some position, or nil.
func (l *Log) ProcessAt(pid int, pos Position) *Process {
	return latest(l.Processes[pid], pos, func(p *Process) Position { return p.Pos })
}

// ChildAt is like ProcessAt, for what a parent has told of a pid.
func (l *Log) ChildAt(pid int, pos Position) *Child {
	return latest(l.Children[pid], pos, func(c *Child) Position { return c.Pos })
}

// latest returns the last of some holders of a pid up to pos, or else the first: a process acts before it is logged.
func latest[T Process | Child](list []*T, pos Position, at func(*T) Position) (found *T) {
	for i, item := range list {
		if i == 0 || at(item) <= pos {
			found = item
		}
	}
	return found
}
