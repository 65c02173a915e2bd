package linux

import (
	"errors"
	"slices"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/goproc"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// Survey implements policy.World.
func (w *watcher) Survey(subject trace.Actor) policy.Activity {
	activity := policy.Activity{State: policy.Ended, Alone: true}
	top := w.procs.of(subject.Process)
	if top == nil {
		return activity
	}
	tests := w.surveyProcess(top, &subject, &activity)
	if activity.State == policy.Running {
		return activity // nothing that its children do could change a decision
	}
	activity.Busy = activity.Busy || w.childExiting(top)
	for _, p := range w.procs.family(top) {
		if head := p.Below(&top.Process); head != nil && !tests.related(head.StartedBy.Goroutine.ID) {
			continue
		}
		activity.Alone = false
		first := len(activity.Timers)
		w.surveyProcess(p, nil, &activity)
		if p.program() != "sleep" || len(activity.Timers) == first {
			continue
		}
		// When sleep ends, it is its parent that goes on.
		if parent := p.Parent(); parent == nil || parent.Ended {
			activity.Timers = activity.Timers[:first]
		} else if parent == &top.Process {
			activity.Timers[first].Foreground = true
		}
	}
	return activity
}

// childExiting reports whether a descendant of top has called exit and still
// needs a processor to finish, after which its parent will wake.
func (w *watcher) childExiting(top *process) (found bool) {
	for tid, p := range w.exiting {
		if !p.lives() {
			delete(w.exiting, tid)
		} else if !w.held.has(tid) && p.Below(&top.Process) != nil {
			found = true
		}
	}
	return found
}

// surveyProcess adds one process to a survey. If the subject lives in it, it
// returns which of its goroutines work for the subject's test.
func (w *watcher) surveyProcess(p *process, subject *trace.Actor, activity *policy.Activity) lineage {
	if rt := w.procs.runtime(p); rt != nil {
		goroutines, err := rt.Goroutines()
		if err == nil {
			return w.surveyGo(p, goroutines, subject, activity)
		}
		activity.Busy = activity.Busy || p.changing(err)
	}
	threads := proc.Threads(p.PID)
	activity.Alone = activity.Alone && len(threads) <= 1
	for _, tid := range threads {
		t := w.thread(p, tid)
		if subject != nil && tid == p.PID && !p.image.isGo && !p.Ended {
			activity.State = t.state
			activity.Wake = t.timer.Due
		} else if t.state == policy.Running {
			activity.Busy = true
			// The threads of a runtime, such as its compiler's, are busy for reasons of their own.
			if subject == nil {
				activity.Stirring = p.site
			}
		}
		// The timeouts of a Go runtime's threads say nothing of its goroutines.
		if t.timed && !p.image.isGo && (p.lastTimer == 0 || t.timer.Due <= p.lastTimer) {
			activity.Timers = append(activity.Timers, t.timer)
		}
	}
	if subject != nil && p.image.isGo && !p.Ended && p.lives() {
		activity.State = policy.Blocked
	}
	return lineage{}
}

// changing reports whether a read failed because p runs, which must not pass for idleness.
func (p *process) changing(err error) bool { return errors.Is(err, goproc.ErrUnreadable) && p.lives() }

// surveyGo is surveyProcess for a process whose goroutines could be read.
func (w *watcher) surveyGo(
	p *process, goroutines []goproc.Goroutine, subject *trace.Actor, activity *policy.Activity,
) lineage {
	var self goproc.Goroutine
	if subject != nil {
		self.ID = subject.Goroutine.ID
		if !subject.IsGo() && !p.Ended {
			activity.State = policy.Blocked
		}
	}
	tests := newLineage(goroutines, self.ID)
	wait := goproc.WaitOther
	othersRun := false     // a goroutine of another test is not parked
	hasBackground := false // there is a goroutine or a callback that may work for the subject's test
	for _, g := range goroutines {
		switch {
		case g.System:
		case g.ID == self.ID:
			activity.State, wait = w.stateOf(p, g)
		case !tests.related(g.ID):
			othersRun = othersRun || g.Status != goproc.Parked
		default:
			background := !g.Test || subject == nil
			hasBackground = hasBackground || background
			running := w.isRunning(p, g)
			activity.Busy = activity.Busy || running
			if running && background {
				activity.Stirring = trace.Mix(p.image.seed, g.CreatedAt)
			}
		}
	}
	timers, err := p.runtime.Timers() // without them the holds are merely shorter
	activity.Busy = activity.Busy || p.changing(err)
	now := w.clock.now()
	for _, t := range timers {
		if !tests.related(t.Goroutine) {
			continue
		}
		timer := w.goTimer(p, t, tests.byID[t.Goroutine])
		timer.Foreground = timer.Foreground && subject != nil
		if t.Goroutine == self.ID && (wait == goproc.WaitSleep || wait == goproc.WaitReceive) {
			activity.State = policy.Sleeping
			activity.Wake = timer.Due
		}
		activity.Busy = activity.Busy || timer.Due <= now
		activity.Timers = append(activity.Timers, timer)
		hasBackground = hasBackground || t.Kind == goproc.TimerFunc
	}
	activity.Alone = activity.Alone && !hasBackground
	// A goroutine whose input has arrived looks parked until some thread has
	// been given a processor to notice.
	if hasBackground && !othersRun && !activity.Busy && activity.State != policy.Running {
		activity.Busy = slices.ContainsFunc(proc.Threads(p.PID), func(tid int) bool {
			return !w.held.has(tid) && runnable(p.PID, tid)
		})
	}
	return tests
}

// isRunning reports whether g runs, in Go or in a system call that does not block.
func (w *watcher) isRunning(p *process, g goproc.Goroutine) bool {
	return g.Status == goproc.Running || (g.Status == goproc.InSyscall && w.thread(p, g.Thread).state == policy.Running)
}

func (w *watcher) stateOf(p *process, g goproc.Goroutine) (policy.State, goproc.Wait) {
	switch {
	case g.Status == goproc.InSyscall && w.held.has(g.Thread):
		return policy.Blocked, goproc.WaitOther
	case w.isRunning(p, g):
		return policy.Running, goproc.WaitOther
	}
	switch wait := p.runtime.WaitOf(g); wait {
	case goproc.WaitLock:
		return policy.Locking, wait
	case goproc.WaitProcess:
		return policy.WaitingChild, wait
	case goproc.WaitSleep:
		return policy.Running, wait // unless its timer is found, which has otherwise just fired
	default:
		return policy.Blocked, wait
	}
}

// goTimer describes a timer, given the goroutine that waits for it, if any.
func (w *watcher) goTimer(p *process, t goproc.Timer, waiter goproc.Goroutine) policy.Timer {
	timer := policy.Timer{Due: time.Duration(t.When), Process: &p.Process, Foreground: waiter.Test}
	switch t.Kind {
	case goproc.TimerOnce:
		timer.Kind = policy.Timeout
	case goproc.TimerDeadline:
		timer.Kind = policy.Deadline
	}
	if waiter.ID != 0 {
		timer.ID = waiter.ID
		timer.Site = trace.Mix(trace.Mix(p.image.seed, waiter.CreatedAt), waiter.Entry)
	} else {
		// A timer's memory may be reused, so its time is part of its identity.
		timer.ID = trace.Mix(t.Addr, uint64(t.When))
		timer.Site = trace.Mix(p.image.seed, t.Callback)
	}
	return timer
}

// A lineage tells which goroutines belong to another test than the subject's,
// so that parallel tests do not wait for each other.
type lineage struct {
	byID map[uint64]goproc.Goroutine
	own  uint64 // the goroutine of the subject's test, or 0 if that is unknown
}

func newLineage(goroutines []goproc.Goroutine, subject uint64) lineage {
	l := lineage{byID: make(map[uint64]goproc.Goroutine, len(goroutines))}
	for _, g := range goroutines {
		l.byID[g.ID] = g
	}
	l.own = l.testOf(subject)
	return l
}

// maxAncestors bounds a walk through memory that may have changed as it was read.
const maxAncestors = 64

// testOf returns the nearest test goroutine among id and its living ancestors, or 0.
func (l lineage) testOf(id uint64) uint64 {
	for range maxAncestors {
		g, ok := l.byID[id]
		if !ok || g.Test {
			return g.ID
		}
		id = g.Parent
	}
	return 0
}

// related reports whether a goroutine may work for the subject's test: it is
// not known to belong to a test other than that one, its parents or its subtests.
func (l lineage) related(id uint64) bool {
	test := l.testOf(id)
	return l.own == 0 || test == 0 || l.descends(test, l.own) || l.descends(l.own, test)
}

func (l lineage) descends(test, ancestor uint64) bool {
	for range maxAncestors {
		if test == ancestor || test == 0 {
			break
		}
		test = l.testOf(l.byID[test].Parent)
	}
	return test == ancestor
}
