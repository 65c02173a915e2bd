package policy_test

import (
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

func TestHeldWriteBreaksTheRemoval(t *testing.T) {
	for _, op := range []trace.Op{trace.Create, trace.Mkdir, trace.Rename, trace.Link, trace.Symlink, trace.Mknod, trace.Bind} {
		t.Run(op.String(), func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			w.do(w.test, trace.Create, dir+"/old")
			c := trace.Call{Actor: w.worker, Op: op, Path: file}
			if op == trace.Rename {
				c.Source = dir + "/old"
			}
			write := w.send(c)
			if w.removeAll(w.cleanup(), top) {
				t.Error("the removal succeeded")
			}
			race := w.wantRace(write, dir)
			if race.Retried || race.Removal.Dir != top || !race.Removal.Owner.Is(w.test) || race.Head != w.process {
				t.Errorf("got %+v of %+v", race, race.Removal)
			}
			if !slices.Equal(w.inspected, []string{top}) {
				t.Errorf("inspected %q, want %s once", w.inspected, top)
			}
		})
	}
}

func TestRetriedRemovalIsBrokenOnlyOnce(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	write := w.call(w.worker, trace.Create, file)
	if w.removeAll(w.test, top) {
		t.Fatal("the first attempt succeeded")
	}
	w.call(w.worker, trace.Create, file+"2")
	if !w.removeAll(w.test, top) {
		t.Fatal("the second attempt failed")
	}
	if !w.wantRace(write, dir).Retried {
		t.Error("the race is not marked as retried")
	}
}

func TestRemovalFromWithin(t *testing.T) {
	w := newWorld(t)
	script := w.start(trace.Actor{})
	w.mkTemp(script, top, trace.UniqueTemp)
	w.do(script, trace.Mkdir, dir)
	job := w.start(script)
	write := w.call(w.start(job), trace.Create, file)
	rm := w.start(script)
	w.do(rm, trace.List, top)
	w.openDir = top
	if w.removeTree(rm, top) {
		t.Error("the removal succeeded")
	}
	if race := w.wantRace(write, dir); race.Head != job.Process || !race.Removal.Owner.Is(script) {
		t.Errorf("pid %d did not wait for pid %d, want the script and its job", race.Removal.Owner.Process.PID, race.Head.PID)
	}
}

func TestKilledWriterIsNoRace(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	write := w.call(w.start(w.test), trace.Create, file)
	w.wantHeld(write, true)
	write.killed = true
	if !w.removeAll(w.cleanup(), top) {
		t.Error("the removal failed")
	}
	w.wantNoRace()
}

func TestTestMayWipeItsOwnDirectory(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.call(w.worker, trace.Create, file)
	if !w.removeAll(w.test, top) {
		t.Error("the removal failed")
	}
	w.wantNoRace()
}

func TestLoneRmdirThatFailsIsNoRemoval(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	w.do(w.test, trace.Rmdir, top)
	w.do(w.worker, trace.Create, file)
	w.wantNoRace()
}

func TestFailureForWantOfAHeldWriteIsNoRace(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	const nap = holdLimit / 2
	w.showUntil(w.now+nap, policy.Activity{State: policy.Sleeping, Wake: w.now + nap})
	w.call(w.worker, trace.Create, file)
	w.pass(nap)
	w.testFailed = true
	w.removeAll(w.cleanup(), top)
	w.wantNoRace()
	if delays := w.machine.Result().Delays; len(delays) != 1 {
		t.Errorf("got %d delays, want 1", len(delays))
	}
}

func TestSettleWaitsForATimerThatWrites(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	const after = settleLimit / 2
	w.showUntil(w.now+after, policy.Activity{Timers: []policy.Timer{w.timer(policy.Progress, after)}})
	first := w.beginRemoval(w.cleanup(), top)
	w.pass(after)
	w.wantHeld(first, true)
	write := w.call(w.worker, trace.Create, file)
	if w.finishRemoval(w.cleanup(), first) {
		t.Error("the removal succeeded")
	}
	if got := w.wantRace(write, dir).After; got < after {
		t.Errorf("After = %v, want at least %v", got, after)
	}
}

func TestLengthOfSettle(t *testing.T) {
	const near = settleLimit / 10
	for _, tt := range []struct {
		name        string
		busy        bool
		timers      []policy.Timer // Due counts from the removal
		least, most time.Duration
	}{
		{name: "idle", most: soon},
		{name: "near timer", timers: []policy.Timer{{Due: near}}, least: near, most: near + 2*soon},
		{name: "far timer", timers: []policy.Timer{{Due: 2 * settleLimit}}, most: soon},
		{name: "deadline", timers: []policy.Timer{{Kind: policy.Deadline, Due: near}}, most: soon},
		{name: "a test's sleep", timers: []policy.Timer{{Due: near, Foreground: true}}, most: soon},
		{name: "endless work", busy: true, least: near, most: 2 * settleLimit},
		{
			name: "half of a test's timeout", busy: true, timers: []policy.Timer{{Kind: policy.Timeout, Due: near, Foreground: true}},
			least: near / 2, most: near/2 + soon,
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			a, end := policy.Activity{Busy: tt.busy}, w.now+forever
			for _, timer := range tt.timers {
				timer.Due, timer.Process = w.now+timer.Due, w.process
				a.Timers, end = append(a.Timers, timer), timer.Due
			}
			w.showUntil(end, a)
			if got := w.await(w.beginRemoval(w.cleanup(), top)).delay; got < tt.least || got > tt.most {
				t.Errorf("settled for %v, want %v to %v", got, tt.least, tt.most)
			}
		})
	}
}

func TestWriteAfterTheRemoval(t *testing.T) {
	for _, tt := range []struct {
		name    string
		temp    trace.Temp
		removal trace.Context
		own     bool // the test writes, and not a goroutine
		race    bool
	}{
		{"goroutine after t.TempDir", trace.TestTemp, trace.Cleanup, false, true},
		{"test after t.TempDir", trace.TestTemp, trace.Cleanup, true, true},
		{"goroutine after a deferred removal", trace.UniqueTemp, trace.Deferred, false, true},
		{"test uses a wiped directory again", trace.UniqueTemp, 0, true, false},
		{"goroutine uses a fixed name again", trace.NamedTemp, trace.Cleanup, false, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, tt.temp)
			if !w.removeAll(within(w.test, tt.removal), top) {
				t.Fatal("the removal failed")
			}
			writer := w.worker
			if tt.own {
				writer = w.test
			}
			write := w.call(writer, trace.Mkdir, top)
			w.wantHeld(write, false)
			w.call(writer, trace.Mkdir, dir)
			w.call(w.test, trace.Exit, "")
			if tt.race {
				w.wantRace(write, "")
			} else {
				w.wantNoRace()
			}
		})
	}
}

func TestReusedDirectoryIsWatchedAgain(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	w.removeAll(w.test, top)
	w.do(w.test, trace.Mkdir, top)
	w.do(w.test, trace.Mkdir, dir)
	write := w.call(w.worker, trace.Create, file)
	w.removeAll(w.test, top)
	w.wantRace(write, dir)
}

func TestChildThatWritesAfterAWipe(t *testing.T) {
	for _, tt := range []struct {
		name                        string
		startedLater, awaited, race bool
	}{
		{name: "left behind", race: true},
		{name: "waited for", awaited: true},
		{name: "started afterwards", startedLater: true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.UniqueTemp)
			child := w.start(w.test)
			w.removeAll(w.test, top)
			if tt.startedLater {
				child = w.start(w.test)
			}
			write := w.call(child, trace.Mkdir, top)
			if tt.awaited {
				w.await(write)
			}
			if w.do(w.test, trace.Exit, ""); tt.race {
				w.wantRace(write, "")
			} else {
				w.wantNoRace()
			}
		})
	}
}
