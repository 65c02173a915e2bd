package policy_test

import (
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

func TestWhichWritesAreHeldDuringARemoval(t *testing.T) {
	for _, tt := range []struct {
		name  string
		write func(*world) *call
		held  bool
	}{
		{"the event loop's", func(w *world) *call { return w.call(w.test, trace.Create, file) }, false},
		{"a pool thread's", func(w *world) *call { return w.call(w.thread(2), trace.Create, file) }, true},
		{"a parallel test's", func(w *world) *call { return w.call(w.parallelTest(), trace.Create, file) }, true},
		{"a child's", func(w *world) *call { return w.call(w.worker, trace.Create, file) }, true},
		{"into a missing directory", func(w *world) *call { return w.call(w.worker, trace.Create, file+"/f") }, false},
		{"a mkdir of the directory", func(w *world) *call { return w.call(w.worker, trace.Mkdir, top) }, false},
		{"a mkdir of one within it", func(w *world) *call { return w.call(w.worker, trace.Mkdir, dir) }, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newScript(t, trace.UniqueTemp)
			w.do(w.thread(1), trace.List, top)
			w.openDir = top
			w.wantHeld(w.call(w.thread(1), trace.Unlink, dir+"/old"), true)
			w.wantHeld(tt.write(w), tt.held)
		})
	}
}

func TestLengthOfPauseForAForcedWrite(t *testing.T) {
	for made, d := range map[bool]time.Duration{true: 20 * ms, false: time.Second} {
		w := newTest(t, trace.UniqueTemp)
		w.call(w.worker, trace.Create, file)
		w.do(w.test, trace.Rmdir, top)
		w.show(busy)
		rmdir := w.call(w.test, trace.Rmdir, dir)
		if !made {
			delete(w.entries, file) // the writer has had no core yet
		}
		w.wantDelay(rmdir, d)
	}
}

func TestMkdirDuringAForcedWrite(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	w.do(w.test, trace.Mkdir, top+"/002")
	w.call(w.worker, trace.Create, file)
	w.do(w.test, trace.Rmdir, top)
	rmdir := w.call(w.test, trace.Rmdir, dir)
	w.wantHeld(w.call(w.worker, trace.Mkdir, dir), false)
	other := w.call(w.worker, trace.Mkdir, top+"/002")
	w.await(rmdir)
	w.wantHeld(other, true)
}

func TestWriteIsKeptForTheRmdirThatCounts(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	write := w.call(w.worker, trace.Create, top+"/f")
	w.removeAll(w.cleanup(), top)
	w.wantRace(write, top)

	// In an empty directory, one write is spent on the first attempt.
	w = newTest(t, trace.TestTemp)
	delete(w.entries, dir)
	w.call(w.worker, trace.Create, top+"/f")
	write = w.call(w.worker, trace.Create, top+"/g")
	w.removeAll(w.cleanup(), top)
	w.wantRace(write, top)
}

func TestWriterMayNotUndoAForcedWrite(t *testing.T) {
	w := newTest(t, trace.TestTemp)
	delete(w.entries, dir)
	write := w.call(w.worker, trace.Create, top+"/f")
	w.await(w.beginRemoval(w.cleanup(), top))
	undo := w.call(w.goroutine(3), trace.Unlink, top+"/f")
	w.wantHeld(w.call(w.goroutine(4), trace.Unlink, top+"/other"), false)
	w.wantHeld(w.call(w.start(w.test), trace.Unlink, top+"/f"), false)
	w.wantHeld(w.call(w.cleanup(), trace.Rmdir, top), false)
	w.wantHeld(undo, true)
	w.wantRace(write, "")
}

func TestHowOftenARemoverIsMadeToFail(t *testing.T) {
	for _, tt := range []struct {
		name     string
		remover  func(*world) trace.Actor
		failures int
	}{
		{"Go", func(w *world) trace.Actor { return w.goroutine(1) }, 1},
		{"Node", func(w *world) trace.Actor { return w.test }, 2},
		{"a script that runs rm again", func(w *world) trace.Actor { return w.start(w.test) }, 1},
	} {
		w := newScript(t, trace.UniqueTemp)
		failures := 0
		for range 5 {
			delete(w.entries, dir)
			w.call(w.worker, trace.Mkdir, dir)
			if w.do(tt.remover(w), trace.Rmdir, top).succeeded {
				break
			}
			failures++
		}
		want(t, tt.name, failures, tt.failures)
	}
}

func TestWriterInALoopIsNotForcedForEver(t *testing.T) {
	for _, tt := range []struct {
		op     trace.Op
		name   string
		times  int
		forced bool
	}{
		{trace.Create, top + "/none/f", 63, true},
		{trace.Create, top + "/none/f", 65, false},
		{trace.Mkdir, top, 64, true}, // these do nothing, and do not count
	} {
		w := newTest(t, trace.TestTemp)
		first := w.beginRemoval(w.cleanup(), top)
		for range tt.times {
			w.call(w.worker, tt.op, tt.name)
		}
		w.call(w.worker, trace.Create, file)
		want(t, "success", w.finishRemoval(w.cleanup(), first), !tt.forced)
	}
}

func TestUnheldWriteIsBlamedForTheRightRmdir(t *testing.T) {
	w := newScript(t, trace.UniqueTemp)
	w.do(w.test, trace.Mkdir, top+"/002")
	w.do(w.test, trace.Create, file)
	w.do(w.thread(1), trace.Rmdir, top)
	write := w.call(w.test, trace.Create, file)
	w.do(w.thread(1), trace.Rmdir, top+"/002")
	w.do(w.thread(1), trace.Rmdir, dir)
	w.wantRace(write, dir)
}

func TestWriteThatBreaksTheRemovalOfTestMain(t *testing.T) {
	const inner = dir + "/inner"
	for in, blamed := range map[trace.Context]string{trace.Cleanup: inner, 0: top} {
		w := newTest(t, trace.UniqueTemp)
		w.mkTemp(w.test, inner, trace.UniqueTemp)
		if in == trace.Cleanup {
			// The writer has broken the test's own removal too, which was retried.
			w.do(w.test, trace.Mkdir, inner+"/sub")
			w.call(w.worker, trace.Create, inner+"/sub/f")
			w.removeAll(within(w.test, in), inner)
		}
		w.removeAll(within(w.test, in), inner)
		first := w.beginRemoval(w.test, top)
		write := w.call(w.worker, trace.Mkdir, inner)
		w.finishRemoval(w.test, first)
		race := w.wantRace(write, dir)
		want(t, "directory", race.Removal.Dir, blamed)
		want(t, "retried", race.Retried, false)
	}
}

func TestWriteOutlastsTheRmdirOfAnotherDirectory(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	w.do(w.test, trace.Mkdir, top+"/002")
	write := w.call(w.worker, trace.Create, top+"/002/f")
	w.do(w.test, trace.Rmdir, top)
	w.do(w.test, trace.Rmdir, dir)
	w.wantHeld(write, true)
}

func TestEmptyingADirectoryDoesNotRemoveIt(t *testing.T) {
	w := newTest(t, trace.UniqueTemp)
	w.do(w.test, trace.Rmdir, top)
	w.do(w.test, trace.Rmdir, dir)
	w.do(w.test, trace.Rmdir, top+"/none")
	w.do(w.worker, trace.Create, top+"/f")
	w.wantNoRace()
}

func TestRemoverThatWaitsForAForcedWriteHasNotGivenUp(t *testing.T) {
	w := newScript(t, trace.UniqueTemp)
	w.call(w.worker, trace.Create, file)
	w.removeAll(w.test, top)
	w.do(w.test, trace.Unlink, file)
	w.call(w.worker, trace.Create, file)
	other := w.call(w.start(w.test), trace.Create, top+"/f")
	w.show(busy)
	w.call(w.test, trace.Rmdir, dir)
	delete(w.entries, file) // the writer has had no core yet
	w.pass(100 * ms)
	w.wantHeld(other, true)
}

// Node's fs.promises.rm tries an rmdir, lists the directory, empties it, and tries again, each on a thread of its pool.
func TestEventLoopsTimerIsAwaitedAtTheLastRmdir(t *testing.T) {
	w := newScript(t, trace.UniqueTemp)
	w.do(w.test, trace.Create, file)
	w.run(oneTimer(soon))
	want(t, "the first try's delay", w.do(w.thread(1), trace.Rmdir, dir).delay, 0)
	want(t, "the unlink's delay", w.do(w.thread(2), trace.Unlink, file).delay, 0)
	last := w.call(w.thread(1), trace.Rmdir, dir)
	w.pass(soon / 2)
	w.do(w.test, trace.Create, dir+"/late")
	want(t, "the last rmdir succeeded", w.await(last).succeeded, false)
}

func TestOtherRemovalsSettleAtTheirFirstCall(t *testing.T) {
	for name, remover := range map[string]func(*world) trace.Actor{
		"the event loop itself":     func(w *world) trace.Actor { return w.test },
		"a goroutine":               func(w *world) trace.Actor { return w.goroutine(3) },
		"another process's thread":  func(w *world) trace.Actor { return trace.Actor{Process: w.worker.Process, Thread: 1} },
		"a pool, where it's spared": nil,
	} {
		w := newScript(t, trace.UniqueTemp)
		if remover == nil {
			w.machine = policy.New(policy.Limits{Hold: holdLimit, Settle: settleLimit, Spare: true}, w)
			clear(w.entries)
			w.entries["/tmp"] = true
			w.mkTemp(w.test, top, trace.UniqueTemp)
			w.do(w.test, trace.Mkdir, dir)
			remover = func(w *world) trace.Actor { return w.thread(1) }
		}
		w.run(oneTimer(soon))
		want(t, name+" waited", w.do(remover(w), trace.Rmdir, top).delay >= soon, true)
	}
}
