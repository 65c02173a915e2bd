package policy_test

import (
	"slices"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

func (w *world) use(by, test trace.Actor) *call {
	w.t.Helper()
	w.lastID++
	c := &call{Call: trace.Call{Actor: by, ID: w.lastID, At: w.now, Op: trace.Use, Site: 1}}
	w.held[c.ID] = c
	w.apply(w.machine.Use(&c.Call, test))
	return c
}

func (w *world) end(test, next trace.Actor, want ...uint64) {
	w.t.Helper()
	unawaited, actions := w.machine.End(w.now, test.Test, next)
	if w.apply(actions); !slices.Equal(unawaited, want) {
		w.t.Errorf("the calls %v are unawaited, want %v", unawaited, want)
	}
}

func TestAwaitedUseGoesOn(t *testing.T) {
	w := newWorld(t)
	w.test.Test = new(trace.Test)
	w.wantHeld(w.use(w.test, w.test), false)
	use := w.use(w.worker, w.test)
	if w.wantHeld(use, true); w.await(use).delay > soon {
		t.Errorf("it was held for %v", use.delay)
	}
	w.end(w.test, trace.Actor{})
	w.wantNoRace()
}

func TestUnawaitedUseIsHeldUntilTheLastTestEnds(t *testing.T) {
	w := newWorld(t)
	parent := w.goroutine(3)
	w.test.Test, parent.Test = new(trace.Test), new(trace.Test)
	w.show(policy.Activity{State: policy.Running})
	use := w.use(w.worker, w.test)
	w.end(w.test, parent, use.ID)
	w.pass(soon)
	w.wantHeld(use, true)
	w.end(parent, trace.Actor{}, use.ID)
	w.wantHeld(use, false)
}

func TestGentleHoldsAreOverBeforeATestCanTell(t *testing.T) {
	for name, activity := range map[string]func(*world) policy.Activity{
		"sleeps": func(w *world) policy.Activity { return policy.Activity{State: policy.Sleeping, Wake: w.now + soon} },
		"spins":  func(*world) policy.Activity { return policy.Activity{State: policy.Running} },
		"timer": func(w *world) policy.Activity {
			return policy.Activity{Timers: []policy.Timer{w.timer(policy.Progress, 2*soon)}}
		},
	} {
		w := newWorld(t)
		w.machine = policy.New(policy.Limits{Hold: holdLimit, Settle: settleLimit, Gentle: true}, w)
		w.mkTemp(w.test, top, trace.TestTemp)
		w.show(activity(w))
		if write := w.do(w.worker, trace.Create, top+"/file"); write.delay == 0 || write.delay >= soon {
			t.Errorf("%s: the write was held for %v", name, write.delay)
		}
	}
}

func TestLeakedTickerSoonCostsNothing(t *testing.T) {
	const period, directories = soon, 20
	w := newWorld(t)
	w.activity = func() policy.Activity {
		next := w.now.Truncate(period) + period
		return policy.Activity{Timers: []policy.Timer{{Due: next, Process: w.process, ID: uint64(next), Site: 1}}}
	}
	var last *call
	for range directories {
		w.mkTemp(w.test, top, trace.TestTemp)
		last = w.await(w.beginRemoval(w.cleanup(), top))
	}
	if last.delay > period/20 {
		t.Errorf("the last removal still waited %v", last.delay)
	}
}
