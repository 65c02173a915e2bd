package census

// This file follows the tests and their sockets.

import (
	"os"
	"strings"
	"time"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// A Taker takes the census of the process that it is in.
type Taker struct {
	dir     string
	runtime hookapi.Runtime
	census  Census

	tests    map[uint64]*testRun // by goroutine
	running  map[unsafe.Pointer]*testRun
	runs     map[string][]*testRun // by name
	sockets  map[uintptr]*socket   // those that are open
	finished bool                  // the tests have all run
	dropped  []*socket             // those that only the collector has closed
	settling settling
}

// A testRun is one run of a test or a subtest.
type testRun struct {
	name         string
	pass         int
	began, ended time.Duration
	failed       bool
}

func (t *testRun) top() string {
	name, _, _ := strings.Cut(t.name, "/")
	return name
}

// answers reports whether what a test has left counts. One that fails can skip the calls that would clear up.
func (t *testRun) answers() bool { return t != nil && t.ended != 0 && !t.failed }

type socket struct {
	sort    Sort
	network string
	test    *testRun
	stack   [hookapi.StackDepth]uintptr
}

// New returns a Taker that saves its census in a folder.
func New(manner Manner, dir string, rt hookapi.Runtime) *Taker {
	t := &Taker{
		dir: dir, runtime: rt,
		tests: map[uint64]*testRun{}, running: map[unsafe.Pointer]*testRun{},
		runs: map[string][]*testRun{}, sockets: map[uintptr]*socket{},
	}
	t.census.Manner = manner
	t.census.RuntimeFile = agent.RuntimeFile()
	t.census.Dir, _ = os.Getwd() // without it, trimmed file names stay as they are
	return t
}

// Beside returns an engine that does what another does, and takes the census too.
func (t *Taker) Beside(engine func(hookapi.Event) hookapi.Reply) func(hookapi.Event) hookapi.Reply {
	return func(event hookapi.Event) hookapi.Reply {
		event.Left = len(t.census.Left) > 0
		reply := engine(event)
		if event.Kind != hookapi.Count {
			t.note(event)
		} else if t.finished {
			wait, collect := t.settle()
			reply.Delay = int64(wait)
			reply.Collect = collect
			if wait == 0 {
				t.save()
			}
		}
		return reply
	}
}

func (t *Taker) now() time.Duration { return time.Duration(t.runtime.Now()) }

func (t *Taker) note(event hookapi.Event) {
	switch event.Kind {
	case hookapi.BeginRun:
		t.census.Package = event.Path
	case hookapi.EndRun:
		t.finished = true
	case hookapi.BeginTest:
		// The root of all tests has no name, and goes on to run the examples and the rest of TestMain.
		// A synctest bubble has the name of its test, and checks its own goroutines.
		if parent := t.running[event.Parent]; event.Path != "" && (parent == nil || parent.name != event.Path) {
			test := &testRun{name: event.Path, pass: len(t.runs[event.Path]) + 1, began: t.now()}
			t.runs[event.Path] = append(t.runs[event.Path], test)
			t.tests[t.runtime.Self().ID] = test
			t.running[event.Test] = test
		}
	case hookapi.Fail:
		if test := t.running[event.Test]; test != nil {
			test.failed = true
		}
	case hookapi.EndTest:
		if test := t.running[event.Test]; test != nil {
			test.ended = t.now()
			delete(t.running, event.Test)
		}
	case hookapi.Listening:
		t.opened(event, Listener)
	case hookapi.Connected:
		t.opened(event, Connection)
	case hookapi.Disconnected:
		if s := t.sockets[event.Handle]; s != nil && event.Failed && len(t.dropped) < MaxLeft {
			t.dropped = append(t.dropped, s)
		}
		delete(t.sockets, event.Handle)
	}
}

func (t *Taker) opened(event hookapi.Event, sort Sort) {
	if test := t.tests[t.runtime.Self().Test]; test != nil {
		s := &socket{sort: sort, network: event.Path, test: test}
		t.runtime.Callers(s.stack[:])
		t.sockets[event.Handle] = s
	}
}
