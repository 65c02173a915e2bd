package pause

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// An Engine carries out a plan in the process that it is in.
type Engine struct {
	session Session
	runtime hookapi.Runtime
	record  Record
	started int64
	temp    string

	// Of the event in hand.
	now   time.Duration
	self  hookapi.Goroutine
	reply hookapi.Reply

	rules    map[string][]*ruleState // by site
	sites    map[string]*siteState
	programs map[uintptr]string // by pid
	tests    map[uintptr]string // the top-level ones that are running, by their handle
	stacks   stackReader
	queue    queue
	deadlock deadlockWatch
	running  runningNow

	// In a suite.
	topTests        map[uint64]string // for the goroutine of each test and subtest
	lonely, crowded map[string]bool
	resting         []*hookapi.Place // they are off until a top-level test begins or ends
	turn            int              // how often one has

	firstTest   time.Duration
	overtakings int
	failed      bool
	ending      bool // nothing more is paused
	dying       bool // of a panic
}

// New returns an Engine for this process.
func New(session Session, rt hookapi.Runtime) *Engine {
	e := &Engine{
		session: session, runtime: rt, started: rt.Now(),
		temp:  filepath.Clean(os.TempDir()) + string(filepath.Separator),
		rules: map[string][]*ruleState{}, sites: map[string]*siteState{},
		programs: map[uintptr]string{}, tests: map[uintptr]string{}, topTests: map[uint64]string{},
		lonely: map[string]bool{}, crowded: map[string]bool{},
		stacks: stackReader{callers: rt.Callers, outermost: map[uintptr]string{}},
	}
	e.running.visit = e.noteRunning
	for _, test := range session.Plan.Lonely {
		e.lonely[test] = true
	}
	for _, rule := range session.Plan.Rules {
		e.rules[rule.Site] = append(e.rules[rule.Site], &ruleState{rule: rule})
	}
	return e
}

// Handle takes one event. It is called on the goroutine that the event is about, and never on two at once.
func (e *Engine) Handle(event hookapi.Event) hookapi.Reply {
	e.now = time.Duration(e.runtime.Now() - e.started)
	e.self = e.runtime.Self()
	e.reply = hookapi.Reply{}
	switch event.Kind {
	case hookapi.Tick:
		e.tick()
		e.watchForDeadlock()
	case hookapi.Reach, hookapi.Start:
		e.reach(event)
	case hookapi.Contest:
		e.contest(event)
	case hookapi.ChildStart:
		e.slowChild(StartPrefix + programName(event.Path))
	case hookapi.ChildBorn:
		e.programs[event.Handle] = programName(event.Path)
	case hookapi.ChildSignal:
		if program, isChild := e.programs[event.Handle]; isChild {
			e.slowChild(ExitPrefix + program)
		}
	case hookapi.Drain:
		e.drain()
	case hookapi.Crash:
		e.dying = true
		e.record.PanickedIn = e.topTests[e.self.Test]
		e.finish()
		e.awaitChildren()
	case hookapi.Quit:
		e.finish()
	case hookapi.Parallel:
		e.noteCrowd()
	case hookapi.Listen:
		e.record.UsesPort = true
	case hookapi.Create, hookapi.Mkdir, hookapi.Rename, hookapi.Bind, hookapi.Change:
		e.record.UsesFiles = e.record.UsesFiles || (event.Dir == 0 && e.isShared(event.Path))
	default:
		if !e.session.InChild { // a helper's tests are not those of the run
			e.testEvent(event)
		}
	}
	e.reply.Busy = len(e.queue.aside) > 0
	if due, ok := e.queue.due(); ok {
		e.reply.Due = e.started + int64(due)
	} else if e.deadlock.next != 0 {
		e.reply.Due = e.started + int64(e.deadlock.next)
	}
	return e.reply
}

// isShared reports whether another run could write the same file. Each has a temporary directory of its own.
func (e *Engine) isShared(name string) bool {
	path, err := filepath.Abs(name)
	isDevice := strings.HasPrefix(path, "/dev/") || strings.EqualFold(name, os.DevNull)
	return err != nil || (!isDevice && !strings.HasPrefix(path, e.temp))
}

// maxFailedAt is room for some dozens of failed assertions. Only the first is compared.
const maxFailedAt = 500

func (e *Engine) testEvent(event hookapi.Event) {
	r := &e.record
	switch event.Kind {
	case hookapi.Listed:
		r.Listed = strings.Fields(event.Path)
		e.firstTest = e.now
		if e.session.Plan.Deadlocks {
			e.deadlock = deadlockWatch{next: e.now + deadlockGap, cCalls: runtime.NumCgoCall()}
		}
	case hookapi.EndRun:
		r.TestTime = e.now - e.firstTest
		r.Ended = true
	case hookapi.Example:
		const handle = 0 // only one runs at a time
		delete(e.tests, handle)
		if event.Path != "" {
			r.Begun = append(r.Begun, event.Path)
			r.Ran = true // it cannot skip
			e.tests[handle] = event.Path
			e.nextTurn(event.Path)
		}
	case hookapi.BeginTest:
		top, _, isSubtest := strings.Cut(event.Path, "/")
		e.topTests[e.self.ID] = top
		// The root of all tests has no name.
		if top != "" && !isSubtest {
			r.Begun = append(r.Begun, top)
			e.tests[uintptr(event.Test)] = top
			e.nextTurn(top)
		}
	case hookapi.EndTest:
		r.Ran = r.Ran || event.Ran
		// Parallel tests have all begun before the first goes on, and the next one goes on now.
		if top, isTop := e.tests[uintptr(event.Test)]; isTop && len(e.tests) > 1 {
			e.nextTurn(top)
		}
		delete(e.tests, uintptr(event.Test))
	case hookapi.Fail:
		e.failed = true
		if top, isTop := e.tests[uintptr(event.Test)]; isTop && !slices.Contains(r.Failed, top) {
			r.Failed = append(r.Failed, top)
		}
		if len(r.FailedAt) < maxFailedAt {
			for _, frame := range agent.Symbolize(e.stacks.read()) {
				r.FailedAt = append(r.FailedAt, filepath.Base(frame.File)+":"+strconv.Itoa(frame.Line))
			}
		}
	}
}

func (e *Engine) finish() {
	e.ending = true
	r := &e.record
	r.Whole = !e.session.InChild
	if r.TestTime == 0 && r.Whole {
		r.TestTime = e.now - e.firstTest
	}
	r.Running = nil
	for _, test := range e.tests {
		r.Running = append(r.Running, test)
	}
	slices.Sort(r.Running)
	r.save(e.session.Dir)
}
