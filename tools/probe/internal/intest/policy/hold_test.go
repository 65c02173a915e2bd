package policy_test

import (
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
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
		{"a goroutine's in its own directory within the test's", func(w *world) *call {
			w.mkTemp(w.worker, dir+"/own", trace.UniqueTemp)
			return w.call(w.worker, trace.Create, dir+"/own/f")
		}, true},
		{"a pool thread's in what it made", func(w *world) *call {
			w.mkTemp(w.thread(1), "/tmp/own", trace.UniqueTemp)
			return w.call(w.thread(1), trace.Create, "/tmp/own/f")
		}, true},
		{"a mkdir of the directory itself", func(w *world) *call { return w.call(w.worker, trace.Mkdir, top) }, false},
		{"in a directory that was there already", func(w *world) *call {
			w.entries["/tmp/cache"] = true
			w.mkTemp(w.test, "/tmp/cache", trace.NamedTemp)
			return w.call(w.worker, trace.Create, "/tmp/cache/f")
		}, false},
		{"a goroutine's while the test waits for a child", func(w *world) *call {
			w.show(policy.Activity{State: policy.WaitingChild})
			return w.call(w.worker, trace.Create, file)
		}, true},
		{"an orphan's", func(w *world) *call {
			w.process.Ended = true
			return w.call(w.start(w.test), trace.Create, file)
		}, true},
		{"beside the directory", func(w *world) *call { return w.call(w.worker, trace.Create, top+"2") }, false},
		{"into a missing directory", func(w *world) *call { return w.call(w.worker, trace.Create, file+"/f") }, false},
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
		{name: "another goroutine", writer: func(w *world, _ *policy.Timer) trace.Actor {
			a := w.goroutine(3)
			a.Stack.Origin = []trace.Frame{{Function: "hub.Start"}}
			return a
		}},
		{name: "another script", writer: func(w *world, timer *policy.Timer) trace.Actor {
			timer.Process = w.start(w.test).Process
			return w.start(w.test)
		}},
		{name: "woken before its timer", writer: func(w *world, timer *policy.Timer) trace.Actor {
			timer.ID = 3
			timer.Due += 10 * ms
			return w.goroutine(3)
		}},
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
			limit := w.timer(policy.Timeout, forever)
			limit.Foreground = true
			w.show(policy.Activity{Timers: []policy.Timer{poll, limit}})
			newer := w.call(writer, trace.Create, dir+"/newer")
			for !older.released && !newer.released && w.tick(w.now+forever) {
			}
			w.wantHeld(newer, tt.last)
			w.wantHeld(older, !tt.last)
			w.await(newer)
		})
	}
}

func TestLengthOfHold(t *testing.T) {
	near := policy.Timer{Due: 40 * ms}
	timeout := policy.Timer{Kind: policy.Timeout, Due: 60 * ms}
	polls := func(period time.Duration) program {
		return func(_ *world, age time.Duration) policy.Activity {
			return policy.Activity{State: policy.Sleeping, Wake: age.Truncate(period) + period}
		}
	}
	drifts := func(w *world, age time.Duration) policy.Activity {
		a := until(40*ms, sleeping)(w, age)
		a.Wake += age / 100
		return a
	}
	for _, tt := range []struct {
		name    string
		program program
		want    time.Duration
	}{
		{"idle", always(idle), 0},
		{"the owner runs", always(running), time.Second},
		{"something else runs", always(busy), 100 * ms},
		{"a script's command runs", always(policy.Activity{State: policy.WaitingChild, Busy: true}), time.Second},
		{"a script's command is blocked", always(policy.Activity{State: policy.WaitingChild}), 0},
		{"a short sleep", until(40*ms, sleeping), 40 * ms},
		{"a long sleep", until(110*ms, sleeping), 0},
		{"a sleep whose end drifts", drifts, 40 * ms},
		{"a quick poll", polls(ms), 20 * ms},
		{"a slow poll", polls(15 * ms), 30 * ms},
		{"a near timer", oneTimer(40 * ms), 40 * ms},
		{"a far timer", oneTimer(110 * ms), 0},
		{"a ticker", ticker(10 * ms), 30 * ms},
		{"a stopped process's timer", always(idle, near), 100 * ms},
		{"a timer and a mutex", always(policy.Activity{State: policy.Locking}, near), 0},
		{"a timer and no owner", always(policy.Activity{State: policy.Ended}, near), 0},
		{"a timer and work", always(busy, near), 100 * ms},
		{"a timer too close to a timeout", always(idle, near, timeout), 0},
		{"a timeout and work", always(busy, timeout), 30 * ms},
		{"a timeout and a running owner", always(running, timeout), time.Second},
		{"a timeout and a sleep", until(40*ms, sleeping, timeout), 40 * ms},
		{"a deadline", always(running, policy.Timer{Kind: policy.Deadline, Due: 60 * ms}), 30 * ms},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			w.run(tt.program)
			w.wantDelay(w.call(w.worker, trace.Create, file), tt.want)
		})
	}
}

func TestWritersWatchdogIsNotWaitedFor(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	child := w.start(w.test)
	watchdog := policy.Timer{Due: 40 * ms, Process: w.start(child).Process}
	w.run(until(40*ms, idle, watchdog))
	w.wantDelay(w.call(child, trace.Create, file), 0)
	w.run(until(40*ms, idle, watchdog))
	w.wantDelay(w.call(w.worker, trace.Create, file), 40*ms)
	w.run(oneTimer(40 * ms))
	w.wantDelay(w.call(child, trace.Create, file), 40*ms)
}

func TestFruitlessHoldsGetShorter(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.show(busy)
	for _, d := range []time.Duration{100 * ms, 25 * ms, 6250 * us, 1562 * us, 1562 * us} {
		w.wantDelay(w.call(w.worker, trace.Create, file), d)
	}
	other := w.goroutine(3)
	w.wantDelay(w.call(other, trace.Create, file), 100*ms)
	for _, d := range []time.Duration{40 * ms, 0} {
		w.run(oneTimer(40 * ms))
		w.wantDelay(w.call(other, trace.Create, file), d)
	}
}

func TestBurstOfWrites(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	for i := range 65 {
		w.wantHeld(w.call(w.worker, trace.Create, file), i < 64)
	}
	w = newTest(t, trace.TestTemp)
	w.show(running)
	var writes []*call
	for i := range 1089 {
		writes = append(writes, w.call(w.worker, trace.Create, file))
		w.wantHeld(writes[i], i < 1088)
	}
	w.show(busy)
	w.pass(100 * us)
	w.wantHeld(writes[63], true)
	w.wantHeld(writes[64], false)
}

func TestGapsBetweenSurveys(t *testing.T) {
	for name, begin := range map[string]func(*world) *call{
		"hold":   func(w *world) *call { return w.call(w.worker, trace.Create, file) },
		"settle": func(w *world) *call { return w.beginRemoval(w.cleanup(), top) },
	} {
		w := newTest(t, trace.TestTemp)
		gapAfter := func(d time.Duration) time.Duration {
			w.now += d
			w.apply(w.machine.Tick(w.now))
			due, _ := w.machine.Due()
			return due - w.now
		}
		w.show(running)
		begin(w)
		want(t, name+" at first", gapAfter(0), 30*us)
		want(t, name+" after 8ms", gapAfter(8*ms), 1030*us)
		want(t, name+" after 200ms", gapAfter(192*ms), 5*ms)
		w.show(idle)
		want(t, name+" once idle", gapAfter(5*ms), 30*us)
	}
}

func TestKilledWriterCostsNoSurvey(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	write := w.call(w.start(w.test), trace.Create, file)
	write.killed = true
	w.await(write)
	want(t, "surveyed", w.surveyed, trace.Actor{})
}

func TestOnlyNoticeableDelaysAreNoted(t *testing.T) {
	for _, tt := range []struct {
		program program
		delays  int
	}{{always(idle), 0}, {always(busy), 1}, {until(40*ms, sleeping), 1}} {
		w := newTest(t, trace.TestTemp)
		w.run(tt.program)
		w.do(w.worker, trace.Create, file)
		want(t, "delays", len(w.stop().Delays), tt.delays)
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

func TestExitWaitsForItsOwnHeldWrites(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	child := w.start(w.test)
	others := w.call(w.worker, trace.Create, file)
	own := w.call(trace.Actor{Process: child.Process, Thread: 1}, trace.Create, dir+"/own")
	w.show(busy)
	exit := w.call(child, trace.Exit, "")
	w.wantHeld(own, false)
	w.wantHeld(others, true)
	others.killed = true
	w.wantDelay(exit, 100*ms)
	want(t, "surveyed", w.surveyed, child)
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

func TestOtherHoldsDoNotGoFirst(t *testing.T) {
	const runner = "/tmp/runner"
	for name, hold := range map[string]func(*world) *call{
		"another writer's": func(w *world) *call { return w.call(w.goroutine(3), trace.Create, runner+"/log") },
		"the owner's, which races": func(w *world) *call {
			w.call(w.start(trace.Actor{}), trace.Rmdir, runner)
			return w.call(w.thread(1), trace.Create, runner+"/log")
		},
		"the owner's in its own directory": func(w *world) *call { return w.call(w.thread(1), trace.Create, top+"/g") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.mkTemp(w.thread(1), top, trace.UniqueTemp)
			w.mkTemp(w.start(trace.Actor{}), runner, trace.UniqueTemp)
			w.show(busy)
			w.call(w.worker, trace.Create, top+"/f")
			held := hold(w)
			w.pass(10 * ms)
			w.wantHeld(held, true)
		})
	}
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

func TestWriteStaysHeldWhileItsScriptRemovesAnotherDirectory(t *testing.T) {
	for _, tt := range []struct {
		name    string
		remover func(*world) trace.Actor
		held    bool
	}{
		{"the script", func(w *world) trace.Actor { return w.test }, true},
		{"a goroutine", func(w *world) trace.Actor { return w.goroutine(1) }, false},
		{"another script", func(w *world) trace.Actor { return w.start(trace.Actor{}) }, false},
	} {
		w := newScript(t, trace.UniqueTemp)
		remover := tt.remover(w)
		w.mkTemp(remover, "/tmp/other", trace.UniqueTemp)
		w.run(oneTimer(settleLimit / 2))
		w.call(remover, trace.Rmdir, "/tmp/other")
		write := w.call(w.worker, trace.Create, file)
		w.pass(soon)
		want(t, "held beside "+tt.name, !write.released, tt.held)
	}
}
