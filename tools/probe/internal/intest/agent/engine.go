// Package agent is the hooks engine: the part of the probe that runs inside a
// Go test. It turns the events of package hookapi into calls for package policy,
// answers the policy's questions about the process, and saves an [Outcome] for
// the probe to grade.
//
// It is compiled into package testing, within the bounds that package inject
// describes.
package agent

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// An Engine watches the process that it is in.
type Engine struct {
	config  Config
	runtime hookapi.Runtime
	machine *policy.Machine
	process *trace.Process
	stopped bool
	dying   bool // of a panic

	binary    *Binary
	isWanted  bool   // it is, whatever the leads
	stoppedAt string // the file that the guard has kept from being changed

	// Of the event in hand.
	now  time.Duration
	self hookapi.Goroutine

	waiting   map[uint64]bool // the calls not yet released; a call's ID is its goroutine's address
	delays    uint64          // how many calls have had to wait
	lastEvent time.Duration   // of the program's own
	nextTick  time.Duration   // no sooner than this, so that surveys cannot starve the tests

	stacks stackCache
	files  fileState
	tests  testState
	survey surveyState
	drain  *drainState
	saver  saver
}

// New returns an Engine for this process.
func New(config Config, rt hookapi.Runtime) *Engine {
	e := &Engine{config: config, runtime: rt, waiting: map[uint64]bool{}, files: newFileState(), tests: newTestState()}
	// The outcome goes to the disk, where an argument that holds a secret must not.
	e.process = &trace.Process{PID: os.Getpid(), Serial: 1, Args: []string{os.Args[0]}}
	e.process.Dir, _ = os.Getwd() // without it, trimmed file names stay as they are
	e.machine = policy.New(config.Limits, e)
	e.binary = e.keepBinary() // before a test can change the arguments or the environment
	if config.Journal != "" {
		e.files.guard = NewGuard(config.Journal)
	}
	if config.Limits.Mode == policy.Early {
		rt.Hurry()
	}
	return e
}

// Handle takes one event. It is called on the goroutine that the event is about,
// and never on two at once. If the engine fails, it says so and stands aside.
func (e *Engine) Handle(event hookapi.Event) (reply hookapi.Reply) {
	if e.stopped {
		// An exit must not overtake a panic that has been reported.
		return hookapi.Reply{Wait: e.dying && event.Kind == hookapi.Drain}
	}
	defer func() {
		cause := recover()
		if cause != nil {
			e.standAside(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
		}
	}()
	e.now = time.Duration(e.runtime.Now())
	e.self = e.runtime.Self()
	if event.Kind != hookapi.Tick {
		e.lastEvent = e.now
	}
	if event.Kind < hookapi.BeginRun {
		e.fileEvent(&event)
	} else {
		e.testEvent(&event)
	}
	reply.Wait = e.waiting[e.self.Addr]
	if reply.Wait && (event.Kind <= hookapi.Remove || event.Kind == hookapi.Log) {
		e.delays++
	}
	if due, ok := e.due(); ok {
		reply.Due = int64(max(due, e.nextTick))
	}
	reply.Holding = !e.machine.Idle()
	return reply
}

func (e *Engine) due() (due time.Duration, ok bool) {
	due, ok = e.machine.Due()
	if e.drain != nil && (!ok || e.drain.poll < due) {
		return e.drain.poll, true
	}
	if !ok && e.mayHang() {
		return e.lastEvent + e.config.Patience, true
	}
	return due, ok
}

// mayHang reports whether a delay can have left a test of this process waiting for ever. A helper may well idle.
func (e *Engine) mayHang() bool {
	return e.config.Patience > 0 && !e.config.Nested && len(e.tests.running) > 1 && len(e.waiting) == 0
}

// abort ends a hidden run's process, and fails the tests that are running.
func (e *Engine) abort() {
	e.crashed()
	e.quit()
	os.Exit(1)
}

func (e *Engine) tick() {
	if e.mayHang() && e.now-e.lastEvent >= e.config.Patience {
		e.abort()
	}
	e.apply(e.machine.Tick(e.now))
	if e.drain != nil && e.drain.poll <= e.now {
		e.reviewDrain()
	}
	// The tests get at least half as long as this has taken.
	after := time.Duration(e.runtime.Now())
	e.nextTick = after + (after-e.now)/2
}

// newCall describes what the goroutine in hand is about to do.
func (e *Engine) newCall(op trace.Op, path string) *trace.Call {
	c := &trace.Call{Actor: e.actor(), ID: e.self.Addr, At: e.now, Op: op, Path: path}
	c.Stack, c.Site = e.stack()
	return c
}

func (e *Engine) actor() trace.Actor {
	a := trace.Actor{Process: e.process, Foreground: e.self.Foreground}
	a.Goroutine = trace.Goroutine{ID: e.self.ID, Addr: e.self.Addr}
	if test := e.tests.running[e.self.ID]; test != nil {
		a.Test = &test.state
	}
	if test := e.tests.running[e.self.Test]; test != nil {
		a.For = &test.state
		a.Spec = test.spec
	}
	return a
}

// submit makes the goroutine in hand wait until the policy releases c.
func (e *Engine) submit(c *trace.Call) {
	e.waiting[c.ID] = true
	e.apply(e.machine.Call(c))
}

func (e *Engine) apply(actions []policy.Action) {
	for _, action := range actions {
		if action.Inspect != nil {
			e.inspect(action.Inspect)
		} else {
			e.release(action.Release)
		}
	}
}

func (e *Engine) release(id uint64) {
	delete(e.waiting, id)
	delete(e.tests.heldUses, id)
	if id != e.self.Addr {
		e.runtime.Release(id)
		e.survey.lastActive = e.now
		e.lastEvent = e.now
	}
}

// stop lets everything go on, for good.
func (e *Engine) stop() {
	e.stopped = true
	for id := range e.waiting {
		e.release(id)
	}
}

func (e *Engine) standAside(cause string) {
	e.stop()
	e.saver.write(e.config.Dir, &Outcome{Process: e.process, Fault: cause})
}
