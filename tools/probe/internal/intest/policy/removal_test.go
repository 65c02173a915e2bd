package policy_test

import (
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

func TestHeldWriteBreaksTheRemoval(t *testing.T) {
	for op := trace.Create; op <= trace.Bind; op++ {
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
		t.Errorf("pid %d did not wait for pid %d, want the script and its job",
			race.Removal.Owner.Process.PID, race.Head.PID)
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
	w := newWorld(t)
	w.mkTemp(w.test, top, trace.TestTemp)
	w.mkTemp(w.test, dir, trace.TestTemp)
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

func TestTestThatFailsWhileAWriteIsHeld(t *testing.T) {
	for _, tt := range []struct {
		name          string
		state         policy.Activity
		time          time.Duration
		failed        bool
		races, delays int
	}{
		{"it slept and failed", sleeping, 5 * ms, true, 0, 1},
		{"it slept and passed", sleeping, 5 * ms, false, 1, 1},
		{"it spun and failed", running, 25 * ms, true, 0, 1},
		{"it spun and passed", running, 25 * ms, false, 1, 0},
		{"it failed too soon for the hold to matter", running, 15 * ms, true, 1, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.TestTemp)
			w.run(until(tt.time, tt.state))
			w.call(w.worker, trace.Create, file)
			w.pass(tt.time)
			w.testFailed = tt.failed
			w.removeAll(w.cleanup(), top)
			result := w.stop()
			want(t, "races", len(result.Races), tt.races)
			want(t, "delays", len(result.Delays), tt.delays)
		})
	}
}

func TestFailureDoesNotExcuseAWriteAfterAWipe(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	const inner = dir + "/inner"
	child := w.start(w.test)
	w.mkTemp(w.test, inner, trace.UniqueTemp)
	w.removeAll(w.test, inner)
	w.run(until(25*ms, running))
	write := w.call(child, trace.Mkdir, inner)
	w.pass(25 * ms)
	w.testFailed = true
	w.removeAll(w.cleanup(), top)
	w.wantRace(write, dir)
}

func TestRemovalLeavesOtherDirectoriesAlone(t *testing.T) {
	for _, other := range []string{"/tmp/U", top + "2"} {
		w := newTest(t, trace.TestTemp)
		w.mkTemp(w.test, other, trace.TestTemp)
		w.show(busy)
		before := w.call(w.worker, trace.Create, other+"/f")
		w.beginRemoval(w.cleanup(), top)
		during := w.call(w.goroutine(3), trace.Create, other+"/g")
		w.wantDelay(before, 100*ms)
		w.wantDelay(during, 100*ms)
	}
}

func TestWhatIsNoRemoval(t *testing.T) {
	rmdir := func(w *world, name string, temp trace.Temp) {
		w.send(trace.Call{Actor: w.test, Op: trace.Rmdir, Path: name, Temp: temp})
	}
	for name, calls := range map[string]func(*world){
		"an unlink of the directory": func(w *world) { w.call(w.test, trace.Unlink, top) },
		"an rmdir within it":         func(w *world) { rmdir(w, dir, trace.NotTemp) },
		"an rmdir of a missing one":  func(w *world) { rmdir(w, "/tmp/none", trace.NamedTemp) },
		"an rmdir of one that has been moved": func(w *world) {
			clear(w.entries)
			rmdir(w, top, trace.UniqueTemp)
		},
		"a wipe of a t.TempDir": func(w *world) {
			w.mkTemp(w.test, "/tmp/U", trace.TestTemp)
			rmdir(w, "/tmp/U", trace.NamedTemp)
		},
		"an unlink through an os.Root": func(w *world) {
			w.do(w.test, trace.List, top)
			w.openDir = top
			w.call(w.test, trace.Unlink, file)
		},
		"an unlink after a listing": func(w *world) {
			child := w.start(w.test)
			w.do(child, trace.List, top)
			w.call(child, trace.Unlink, file)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTest(t, trace.UniqueTemp)
			calls(w)
			w.stop()
			want(t, "removals", len(w.inspected), 0)
		})
	}
}

func TestWhoShouldHaveWaited(t *testing.T) {
	w := newWorld(t)
	script := w.start(trace.Actor{})
	goChild := w.start(script)
	goChild.Goroutine.ID = 1
	for _, tt := range []struct{ remover, maker trace.Actor }{
		{w.start(script), script}, {script, script}, {goChild, goChild},
	} {
		// The directory was there before the command began.
		w := newWorld(t)
		w.entries[top] = true
		first := w.send(trace.Call{Actor: tt.remover, Op: trace.Rmdir, Path: top, Temp: trace.UniqueTemp})
		write := w.call(w.worker, trace.Create, top+"/f")
		w.await(first)
		want(t, "maker", w.wantRace(write, top).Removal.Maker, tt.maker)
	}
	w = newTest(t, trace.UniqueTemp)
	write := w.call(w.worker, trace.Create, file)
	closer := w.goroutine(3)
	w.removeAll(closer, top)
	want(t, "the closer owns it", w.wantRace(write, dir).Removal.Owner.Is(closer), true)
}

// An rmdir fails, something happens, and there is another rmdir.
func TestWhatEndsAnAttempt(t *testing.T) {
	test := func(w *world) trace.Actor { return w.test }
	worker := func(w *world) trace.Actor { return w.worker }
	child := func(w *world) trace.Actor { return w.start(w.test) }
	pool := func(w *world) trace.Actor { return trace.Actor{Process: child(w).Process, Thread: 1} }
	writes := func(w *world, a trace.Actor) { w.call(a, trace.Create, file) }
	otherWrites := func(w *world, _ trace.Actor) { w.call(w.goroutine(3), trace.Create, file) }
	otherRemoval := func(w *world, _ trace.Actor) {
		w.mkTemp(w.test, "/tmp/U", trace.UniqueTemp)
		w.removeAll(w.test, "/tmp/U")
	}
	for _, tt := range []struct {
		name    string
		remover func(*world) trace.Actor
		after   time.Duration
		event   func(w *world, remover trace.Actor)
		ends    bool
	}{
		{"the goroutine writes", worker, 0, writes, true},
		{"the main thread writes", child, 0, writes, true},
		{"the pool thread writes", pool, 0, writes, false},
		{"another writes soon", test, 900 * ms, otherWrites, false},
		{"another writes much later", test, 1100 * ms, otherWrites, true},
		{"another removal ends soon", test, 900 * ms, otherRemoval, false},
		{"another removal ends much later", test, 1100 * ms, otherRemoval, true},
		{"the remover exits", child, 0, func(w *world, a trace.Actor) { w.call(a, trace.Exit, "") }, true},
		{"another exits", child, 0, func(w *world, _ trace.Actor) { w.call(child(w), trace.Exit, "") }, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newTest(t, trace.UniqueTemp)
			remover := tt.remover(w)
			w.do(remover, trace.Rmdir, top)
			w.pass(tt.after)
			tt.event(w, remover)
			w.inspected = nil
			w.do(remover, trace.Rmdir, top)
			want(t, "the second is a new removal", len(w.inspected) == 1, tt.ends)
		})
	}
}

func TestHowLongAFailedRemoverIsWaitedFor(t *testing.T) {
	for _, tt := range []struct {
		broken   bool
		activity policy.Activity
		want     time.Duration
	}{{false, idle, 0}, {false, running, time.Second}, {true, running, 50 * ms}} {
		w := newTest(t, trace.UniqueTemp)
		if tt.broken {
			w.call(w.worker, trace.Create, file)
			w.removeAll(w.test, top)
		} else {
			w.do(w.test, trace.Rmdir, top)
		}
		w.show(tt.activity)
		write := w.call(w.worker, trace.Create, dir+"/next")
		w.tick(w.now + forever)
		w.wantHeld(write, true)
		w.wantDelay(write, tt.want)
	}
}

func TestSecondRmIsARetry(t *testing.T) {
	w := newScript(t, trace.UniqueTemp)
	write := w.call(w.worker, trace.Create, file)
	for _, succeeds := range []bool{false, true} {
		rm := w.start(w.test)
		want(t, "success", w.removeAll(rm, top), succeeds)
		w.do(rm, trace.Exit, "")
	}
	want(t, "retried", w.wantRace(write, dir).Retried, true)
	want(t, "removals", len(w.inspected), 1)
}

func TestBystanderDoesNotTakeTheRemovalOver(t *testing.T) {
	for name, bystander := range map[string]func(*world){
		"a goroutine":                func(w *world) { w.do(w.goroutine(3), trace.Unlink, top+"/x") },
		"a process":                  func(w *world) { w.do(w.start(w.test), trace.Rmdir, top+"/x") },
		"an unlink of the directory": func(w *world) { w.do(w.start(w.test), trace.Unlink, top) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newScript(t, trace.UniqueTemp)
			write := w.call(w.worker, trace.Create, file)
			w.do(w.thread(1), trace.Rmdir, top)
			bystander(w)
			w.do(w.thread(2), trace.Rmdir, dir)
			w.wantRace(write, dir)
		})
	}
}

func TestRmdirTakesTheRemovalOver(t *testing.T) {
	w := newScript(t, trace.UniqueTemp)
	write := w.call(w.worker, trace.Create, top+"/f")
	rm := w.start(w.test)
	w.do(rm, trace.Rmdir, top)
	w.do(rm, trace.Rmdir, dir)
	w.do(w.start(w.test), trace.Rmdir, top)
	w.wantRace(write, top)
}

func TestOutermostRemovalGetsTheWrite(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	const inner = dir + "/inner"
	w.mkTemp(w.test, inner, trace.UniqueTemp)
	w.do(w.test, trace.Create, inner+"/old")
	w.do(w.goroutine(3), trace.Rmdir, inner)
	first := w.beginRemoval(w.test, top)
	write := w.call(w.worker, trace.Create, inner+"/f")
	w.finishRemoval(w.test, first)
	want(t, "directory", w.wantRace(write, inner).Removal.Dir, top)
}

func TestExitEndsAPausedRemoval(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	first := w.beginRemoval(w.worker, top)
	want(t, "Idle()", w.machine.Idle(), false)
	w.call(w.test, trace.Exit, "")
	w.await(first)
	want(t, "removals", len(w.inspected), 0)
}

func TestDirectoryThatIsMovedAwayCountsAsRemoved(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	first := w.beginRemoval(w.cleanup(), top)
	delete(w.entries, dir)
	delete(w.entries, top)
	write := w.call(w.worker, trace.Mkdir, top)
	w.wantHeld(write, true)
	w.await(first)
	w.wantRace(write, "")
}

func TestWriteJustBeforeTheLastRmdirIsHeld(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.removeAll(w.cleanup(), top)
	w.entries[top] = true // the kernel has not got to it yet
	w.wantHeld(w.call(w.worker, trace.Create, top+"/f"), true)
}

func TestHoldEndsOnceTheDirectoryHasGone(t *testing.T) {
	w := newScript(t, trace.UniqueTemp)
	w.do(w.test, trace.Rmdir, top)
	write := w.call(w.worker, trace.Create, file)
	w.do(w.start(w.test), trace.Rmdir, dir)
	w.show(busy)
	w.do(w.test, trace.Rmdir, top)
	w.wantDelay(write, 0)
	w.wantRace(write, "")
}

func TestRemovalWithARaceIsClosedByTheNext(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	w.mkTemp(w.test, "/tmp/U", trace.TestTemp)
	first := w.beginRemoval(w.cleanup(), top)
	w.call(w.worker, trace.Create, top+"/none/f")
	w.finishRemoval(w.cleanup(), first)
	want(t, "Idle()", w.machine.Idle(), false)
	w.removeAll(w.cleanup(), "/tmp/U")
	want(t, "Idle()", w.machine.Idle(), true)
}

func TestMereTryTakesBackOnlyItsOwnRaces(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	w.mkTemp(w.test, "/tmp/U", trace.TestTemp)
	w.removeAll(w.cleanup(), "/tmp/U")
	late := w.call(w.worker, trace.Mkdir, "/tmp/U")
	const cache = dir + "/cache"
	w.mkTemp(w.test, cache, trace.NamedTemp)
	w.removeAll(w.cleanup(), cache)

	w.do(w.test, trace.Rmdir, top)
	w.call(w.worker, trace.Create, top+"/none/f")
	w.do(w.goroutine(3), trace.Mkdir, cache)
	want(t, "Races()", w.machine.Races(), 1)
	w.wantRace(late, "")
}

func TestStopDuringARemoval(t *testing.T) {
	for _, writes := range []bool{false, true} {
		w := newScript(t, trace.UniqueTemp)
		delete(w.entries, dir)
		w.call(w.test, trace.Rmdir, top)
		if writes {
			w.call(w.worker, trace.Create, top+"/f")
		}
		w.stop()
	}
}
