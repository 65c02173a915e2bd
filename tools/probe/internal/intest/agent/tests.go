package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Test is the engine's side of a testing.T or testing.F.
type Test struct {
	state  trace.Test
	actor  trace.Actor
	parent *Test // nil for the one that package testing runs all others under
	ended  bool  // it can wait for nothing more

	sight         sight
	spec          string // of Ginkgo's, that it is running
	lastHeld      *policy.Delay
	starves       bool
	delaysBefore  uint64 // Engine.delayed when it began
	subtests      int    // that are running
	removalFailed bool
	failure       *Failure
}

// A Failure is that of one test, and not of its subtests.
type Failure struct {
	Test      string
	Explained bool          // it came after a removal had failed
	Delayed   bool          // something had been delayed since the test began
	Delay     *policy.Delay // the longest that was noticeable, or else the last write that was held
	test      *trace.Test
}

type testState struct {
	pkg       string
	finished  bool             // they have all run
	ranAny    bool             // one has run to its end, and did not skip
	sharedDir bool             // a directory was made outside any test
	running   map[uint64]*Test // by goroutine
	heldUses  map[uint64]*useRecord
	lateUses  []*policy.LateUse
	lastLate  map[uint64]*policy.LateUse // by goroutine
	failures  []*Failure
	runs      runTable
}

type useRecord struct {
	policy.LateUse
	site     uint64
	fails    bool // it fails the test
	recorded bool
}

func newTestState() testState {
	return testState{
		running:  map[uint64]*Test{},
		heldUses: map[uint64]*useRecord{},
		lastLate: map[uint64]*policy.LateUse{},
		runs:     runTable{byName: map[string]*Run{}, byTest: map[uint64]*Run{}},
	}
}

func (e *Engine) testEvent(event *hookapi.Event) {
	test := (*Test)(event.Test)
	switch event.Kind {
	case hookapi.Tick:
		e.tick()
	case hookapi.BeginRun:
		e.tests.pkg = event.Path
	case hookapi.EndRun:
		e.tests.finished = true
		e.saveSoon()
	case hookapi.BeginTest:
		if test != nil {
			e.beginTest(test, (*Test)(event.Parent), event.Path)
		} else {
			e.tests.ranAny = true // a benchmark
		}
	case hookapi.LastCleanup:
		// A held goroutine may go on to write, and that can only be forced now.
		e.endUses(test, nil)
	case hookapi.Ending:
		if e.config.Limits.Spare { // this is the last moment at which a use does no harm
			e.endUses(test, nil)
		}
	case hookapi.Spec:
		if running := e.tests.running[e.self.Test]; running != nil {
			running.spec = event.Path
		}
	case hookapi.Spawned:
		e.spawned(event.Path)
	case hookapi.Reaped:
		e.reaped()
	case hookapi.EndTest:
		if test.parent != nil && event.Ran {
			e.tests.ranAny = true
		}
		e.endRun(test, time.Duration(event.Took))
		e.endTest(test)
	case hookapi.Log, hookapi.Fail:
		e.use(test, event.Kind == hookapi.Fail)
	case hookapi.Drain:
		e.beginDrain()
	case hookapi.Exit:
		e.submit(e.newCall(trace.Exit, ""))
	case hookapi.Quit:
		e.process.Passed = !event.Failed
		e.isWanted = event.Left
		e.quit()
	case hookapi.Crash:
		e.dying = true
		if e.drain != nil {
			delete(e.waiting, e.drain.exiting.Goroutine.Addr) // so that it is never released
		}
		e.crashed()
		e.quit()
	}
}

func (e *Engine) beginTest(test, parent *Test, name string) {
	e.tests.running[e.self.ID] = test
	e.tests.runs.byTest[e.self.ID] = e.runOf(name)
	if parent != nil {
		e.tests.runs.latest = e.runOf(name)
	}
	test.state.Name = name
	test.parent = parent
	test.actor = e.actor()
	test.delaysBefore = e.delayed()
	if parent != nil {
		parent.subtests++
	}
	if e.tests.sharedDir || (parent != nil && parent.starves) {
		e.starveFor(test)
	}
}

// starveShare is the fraction of the limit on a hold for which a goroutine is starved.
// Higher, it runs before its test has ended. Lower, a test that spins on a flag stalls for longer.
const starveShare = 4

// madeDirectory is called when a test or the program makes a directory. Before that
// there is no race for starving to show.
func (e *Engine) madeDirectory() {
	test := e.tests.running[e.self.Test]
	if test == nil {
		e.tests.sharedDir = e.tests.sharedDir || (e.self.Foreground && len(e.tests.running) == 0)
		return
	}
	test.sight.directory = true
	e.starveFor(test)
}

func (e *Engine) starveFor(test *Test) {
	if e.config.Limits.Mode == policy.Late && !test.starves {
		test.starves = true
		e.runtime.Starve(test.actor.Goroutine.ID, test.actor.Goroutine.Addr, int64(e.config.Limits.Hold/starveShare))
	}
}

// delayed rises whenever the engine delays anything.
func (e *Engine) delayed() uint64 { return e.delays + e.runtime.Starved() }

func (e *Engine) endTest(test *Test) {
	e.endUses(test, test.parent)
	test.state.Passed = !test.state.Failed
	delete(e.tests.running, test.actor.Goroutine.ID)
	if test.parent != nil {
		test.parent.subtests--
	}
	e.saveSoon()
}

// endUses records the uses that test has not waited for. They stay held for
// next, unless that is nil.
func (e *Engine) endUses(test, next *Test) {
	test.ended = true
	var successor trace.Actor
	if next != nil {
		successor = next.actor
	}
	c := &trace.Call{Actor: e.actor(), ID: e.self.Addr, At: e.now, Op: trace.End}
	e.waiting[c.ID] = true
	unawaited, actions := e.machine.End(c, &test.state, successor)
	for _, id := range unawaited {
		use := e.tests.heldUses[id]
		use.Failed = use.Failed || use.fails
		e.recordUse(use, test)
	}
	e.apply(actions)
}

// use handles a call that logs to a test, or fails it.
func (e *Engine) use(test *Test, fails bool) {
	c := e.newCall(trace.Use, "")
	method, nested := methodOf(c.Stack.Frames)
	if fails && e.tests.running[test.actor.Goroutine.ID] == test {
		e.fail(test, !nested)
	}
	if nested || c.Is(test.actor) || e.config.ignores(c) {
		return
	}
	use := &useRecord{LateUse: policy.LateUse{Actor: c.Actor, Name: test.state.Name, Method: method}}
	use.site = c.Site
	use.fails = fails || strings.HasPrefix(method, "Error") || strings.HasPrefix(method, "Fatal")
	use.CanPanic = use.fails
	holder := test
	if test.ended {
		e.recordUse(use, test)
		e.saveSoon()
		holder = e.heirOf(test)
	}
	switch {
	case holder == nil:
	case fails:
		// Its message has been held already.
	case e.config.Assist && e.diskBusy():
		// The syscall engine may be holding a write, and would take the test's
		// wait for this goroutine to be a wait for that.
	default:
		e.waiting[c.ID] = true
		e.tests.heldUses[c.ID] = use
		e.apply(e.machine.Use(c, holder.actor))
	}
}

// heirOf returns the test that would take the output of one that has ended, and so prevent
// the panic. It returns nil if there is none, or if no panic is to be forced.
func (e *Engine) heirOf(test *Test) *Test {
	// One that still runs is in its last cleanup, where a goroutine may go on to write.
	if e.config.Limits.Spare || e.tests.running[test.actor.Goroutine.ID] == test {
		return nil
	}
	for test != nil && test.ended {
		test = test.parent
	}
	return test
}

// methodOf returns the method of a test that a stack is in, and whether this is
// only a later step of that call.
func methodOf(frames []trace.Frame) (method string, nested bool) {
	for i, f := range frames {
		name, ok := strings.CutPrefix(f.Function, "testing.(*common).")
		if f.Function == "testing.(*outputWriter).Write" {
			name, ok = "Output", true
		}
		if !ok {
			break
		}
		nested = nested || (i == 1 && (method == "Output" || method == name))
		method = name
	}
	return method, nested
}

// recordUse notes that ended, which is the test that was used or one above it,
// has not waited for a use.
func (e *Engine) recordUse(use *useRecord, ended *Test) {
	top := ended
	for top.parent != nil && top.parent.parent != nil {
		top = top.parent
	}
	use.CanPanic = use.CanPanic || top.ended
	use.Failed = use.Failed || top.state.Failed
	last := e.tests.lastLate[use.Goroutine.ID]
	switch {
	case use.recorded:
	case last != nil && last.Name == use.Name:
		last.CanPanic = last.CanPanic || use.CanPanic // one goroutine is one cause
	case len(e.tests.lateUses) < policy.MaxResults:
		use.recorded = true
		e.runOf(use.Name).add(Lead{Site: use.site})
		e.tests.lastLate[use.Goroutine.ID] = &use.LateUse
		e.tests.lateUses = append(e.tests.lateUses, &use.LateUse)
	}
}

// fail notes that a test has failed: by itself, or else through a subtest.
func (e *Engine) fail(test *Test, itself bool) {
	test.state.Failed = true
	for above := test; above != nil; above = above.parent {
		e.runOf(above.state.Name).Failed = true
	}
	if itself && test.failure == nil && test.parent != nil && len(e.tests.failures) < policy.MaxResults {
		test.failure = &Failure{
			Test:      test.state.Name,
			Explained: test.removalFailed,
			Delayed:   e.delayed() != test.delaysBefore,
			Delay:     test.lastHeld,
			test:      &test.state,
		}
		e.tests.failures = append(e.tests.failures, test.failure)
	}
}

// crashed handles a panic that ends the process. Unless it is package testing's
// answer to a late use, any test that was running may be the cause.
func (e *Engine) crashed() {
	stack, _ := e.stack()
	isMethod := func(f trace.Frame) bool {
		method, _ := methodOf([]trace.Frame{f})
		return method != ""
	}
	use := e.tests.lastLate[e.self.ID]
	if use != nil && !e.self.Foreground && slices.ContainsFunc(stack.Frames, isMethod) {
		use.CanPanic = true
		use.Panicked = true
		return
	}
	for _, test := range e.tests.running {
		if test.subtests == 0 && (!e.self.Foreground || test.actor.Goroutine.ID == e.self.ID) {
			e.fail(test, true)
		}
	}
}
