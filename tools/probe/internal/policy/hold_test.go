package policy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

func TestWhichWritesAreHeld(t *testing.T) {
	for _, tt := range []struct {
		name  string
		write func(*world) *call
		held  bool
	}{
		{"the owner's", func(w *world) *call { return w.call(w.test, trace.Create, file) }, false},
		{"a subtest's", func(w *world) *call {
			subtest := w.goroutine(3)
			subtest.Foreground = true
			return w.call(subtest, trace.Create, file)
		}, false},
		{"a goroutine's", func(w *world) *call { return w.call(w.worker, trace.Create, file) }, true},
		{"a goroutine's in its own directory", func(w *world) *call {
			w.mkTemp(w.worker, "/tmp/own", trace.UniqueTemp)
			return w.call(w.worker, trace.Create, "/tmp/own/f")
		}, false},
		{"beside the directory", func(w *world) *call { return w.call(w.worker, trace.Create, top+"2") }, false},
		{"into a missing directory", func(w *world) *call { return w.call(w.worker, trace.Create, dir+"/none/f") }, false},
		{"a child's", func(w *world) *call { return w.call(w.start(w.test), trace.Create, file) }, true},
		{"a child's that the test waits for", func(w *world) *call {
			w.show(policy.Activity{State: policy.WaitingChild})
			return w.call(w.start(w.test), trace.Create, file)
		}, false},
		{"a script's in what mktemp made for it", func(w *world) *call {
			script := w.start(trace.Actor{})
			mktemp := w.start(script)
			w.mkTemp(mktemp, "/tmp/made", trace.UniqueTemp)
			mktemp.Process.Ended = true
			return w.call(script, trace.Create, "/tmp/made/f")
		}, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			w.wantHeld(tt.write(w), tt.held)
			if idle := w.machine.Idle(); idle == tt.held {
				t.Errorf("Idle() = %t", idle)
			}
		})
	}
}

func TestWatches(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	for name, want := range map[string]bool{top: true, file: true, top + "2": false, "/tmp": false, "/": false} {
		if got := w.machine.Watches(name); got != want {
			t.Errorf("Watches(%q) = %t, want %t", name, got, want)
		}
	}
}

func TestHoldEndsWhenIdleTwiceInARow(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	write := w.call(w.worker, trace.Create, file)
	for _, busy := range []bool{false, true, false, true, false} {
		w.show(policy.Activity{Busy: busy})
		w.tick(w.now + forever)
		w.wantHeld(write, true)
	}
	w.tick(w.now + forever)
	w.wantHeld(write, false)
	if !w.removeAll(w.cleanup(), top) {
		t.Error("the removal failed")
	}
	w.wantNoRace()
}

func TestIdleProgramGetsOnlyTheNewestWrite(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	older := w.call(w.worker, trace.Create, file)
	w.do(w.goroutine(3), trace.Create, dir+"/newer")
	w.wantHeld(older, true)
}

// The test was already waiting when the timer fired, so it is taken to wait for the older write.
func TestTimersWriteGoesLast(t *testing.T) {
	const nap = holdLimit / 2
	for _, tt := range []struct {
		name    string
		writer  func(*world, *policy.Timer) trace.Actor
		polling bool
		last    bool
	}{
		{name: "callback", last: true, writer: func(w *world, _ *policy.Timer) trace.Actor {
			a := w.goroutine(3)
			a.Stack.Origin = []trace.Frame{{Function: trace.TimerStart}}
			return a
		}},
		{name: "sleeping goroutine", last: true, writer: func(w *world, timer *policy.Timer) trace.Actor {
			timer.ID = 3
			return w.goroutine(3)
		}},
		{name: "sleeping script", last: true, writer: func(w *world, timer *policy.Timer) trace.Actor {
			script := w.start(w.test)
			timer.Process = w.start(script).Process
			return script
		}},
		{name: "another goroutine", writer: func(w *world, _ *policy.Timer) trace.Actor { return w.goroutine(3) }},
		{name: "the test polls", polling: true, writer: func(w *world, timer *policy.Timer) trace.Actor {
			timer.ID = 3
			return w.goroutine(3)
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			timer := w.timer(policy.Progress, nap)
			writer := tt.writer(w, &timer)
			w.show(policy.Activity{Timers: []policy.Timer{timer}})
			older := w.call(w.worker, trace.Create, file)
			w.pass(nap)
			poll := w.timer(policy.Progress, forever)
			poll.Foreground = tt.polling
			w.show(policy.Activity{Timers: []policy.Timer{poll}})
			newer := w.call(writer, trace.Create, dir+"/newer")
			for !older.released && !newer.released && w.tick(w.now+forever) {
			}
			w.wantHeld(newer, tt.last)
			w.wantHeld(older, !tt.last)
		})
	}
}

func TestLengthOfHold(t *testing.T) {
	const ms = time.Millisecond
	for _, tt := range []struct {
		name        string
		state       policy.State
		busy        bool
		wake        time.Duration // of a sleep or a timer, after which the program is idle
		timer       []policy.TimerKind
		least, most time.Duration
	}{
		{name: "idle", most: soon},
		{name: "owner runs", state: policy.Running, least: 2 * holdLimit, most: forever},
		{name: "something else runs", busy: true, least: holdLimit, most: holdLimit + soon},
		{name: "short sleep", state: policy.Sleeping, wake: 40 * ms, least: 40 * ms, most: 40*ms + soon},
		{name: "long sleep", state: policy.Sleeping, wake: 5 * holdLimit, most: soon},
		{name: "near timer", timer: []policy.TimerKind{policy.Progress}, wake: 40 * ms, least: 40 * ms, most: 40*ms + soon},
		{name: "far timer", timer: []policy.TimerKind{policy.Progress}, wake: 5 * holdLimit, most: soon},
		{name: "idle with a timeout", timer: []policy.TimerKind{policy.Timeout}, wake: 60 * ms, most: soon},
		{name: "half of a timeout", busy: true, timer: []policy.TimerKind{policy.Timeout}, wake: 60 * ms, least: 30 * ms, most: 30*ms + soon},
		{name: "half of a deadline", state: policy.Running, timer: []policy.TimerKind{policy.Deadline}, wake: 60 * ms, least: 30 * ms, most: 30*ms + soon},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			a := policy.Activity{State: tt.state, Busy: tt.busy, Wake: w.now + tt.wake}
			for _, kind := range tt.timer {
				a.Timers = append(a.Timers, w.timer(kind, tt.wake))
			}
			if w.show(a); tt.wake > 0 {
				w.showUntil(a.Wake, a)
			}
			if got := w.do(w.worker, trace.Create, file).delay; got < tt.least || got > tt.most {
				t.Errorf("held for %v, want %v to %v", got, tt.least, tt.most)
			}
		})
	}
}

func TestPollingTestGetsItsWriteEarly(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	const period = time.Millisecond
	w.activity = func() policy.Activity {
		return policy.Activity{State: policy.Sleeping, Wake: w.now.Truncate(period) + period}
	}
	if got := w.do(w.worker, trace.Create, file).delay; got < period || got > holdLimit/2 {
		t.Errorf("held for %v, want %v to %v", got, period, holdLimit/2)
	}
}

func TestFruitlessHoldsGetShorter(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.show(policy.Activity{Busy: true})
	first := w.do(w.worker, trace.Create, file).delay
	if second := w.do(w.worker, trace.Create, file).delay; second > first/2 {
		t.Errorf("held for %v and then for %v", first, second)
	}
	if other := w.do(w.goroutine(3), trace.Create, file).delay; other < holdLimit {
		t.Errorf("a write from other code was held for only %v", other)
	}
}

func TestMutexIsNotedOnce(t *testing.T) {
	for state, want := range map[policy.State]int{policy.Locking: 1, policy.Blocked: 0} {
		w := newTest(t, trace.TestTemp)
		w.show(policy.Activity{State: state})
		w.do(w.worker, trace.Create, file)
		w.do(w.worker, trace.Create, file)
		if got := len(w.stop().Hidden); got != want {
			t.Errorf("state %d: got %d hidden writes, want %d", state, got, want)
		}
	}
}

func TestReadAfterSleepSeesTheWrite(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	const nap = holdLimit / 2
	w.showUntil(w.now+nap, policy.Activity{State: policy.Sleeping, Wake: w.now + nap})
	write := w.call(w.worker, trace.Create, file)
	w.pass(nap)
	w.wantHeld(write, true)
	read := w.call(w.test, trace.Look, file)
	w.wantHeld(write, false)
	if !w.await(read).succeeded {
		t.Error("the test did not find the file")
	}
	if delays := w.stop().Delays; len(delays) != 1 || delays[0].Call.ID != write.ID || delays[0].For != nap {
		t.Errorf("got delays %+v, want the write's, of %v", delays, nap)
	}
}

func TestExitWaitsForItsOwnHeldWrites(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	write := w.call(w.worker, trace.Create, file)
	exit := w.call(w.test, trace.Exit, "")
	w.wantHeld(write, false)
	w.wantHeld(exit, true)
	w.await(exit)
	w.wantNoRace()
}

func TestOwnerHeldElsewhereGoesFirst(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.mkTemp(w.start(trace.Actor{}), "/tmp/runner", trace.UniqueTemp)
	write := w.call(w.worker, trace.Create, file)
	owners := w.call(w.test, trace.Create, "/tmp/runner/log")
	w.wantHeld(owners, true)
	w.await(owners)
	w.wantHeld(write, true)
}

func TestMaxHeld(t *testing.T) {
	w := newWorld(t)
	for i := range policy.MaxHeld + 1 {
		name := fmt.Sprint("/tmp/", i)
		w.mkTemp(w.test, name, trace.TestTemp)
		w.wantHeld(w.call(w.goroutine(uint64(i+2)), trace.Create, name+"/f"), i < policy.MaxHeld)
	}
	w.wantNoRace()
}

func TestStop(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.mkTemp(w.test, "/tmp/other", trace.TestTemp)
	w.wantHeld(w.call(w.worker, trace.Create, file), true)
	w.wantHeld(w.call(w.goroutine(3), trace.Create, "/tmp/other/f"), true)
	w.show(policy.Activity{Busy: true})
	w.wantHeld(w.beginRemoval(w.cleanup(), top), true)
	w.stop()
	w.wantHeld(w.call(w.worker, trace.Create, "/tmp/other/g"), false)
}
