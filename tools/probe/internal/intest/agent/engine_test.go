package agent

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

func TestWhichCallsWait(t *testing.T) {
	for _, tt := range []struct {
		name   string
		config Config
		id     uint64
		kind   hookapi.Kind
		path   string
		held   bool
	}{
		{"a goroutine's write", Config{}, workerID, hookapi.Create, "/temp/f", true},
		{"its MkdirAll", Config{}, workerID, hookapi.MkdirAll, "/temp/a/b/c", true},
		{"its write by a roundabout name", Config{}, workerID, hookapi.Create, "/temp/../temp/f", true},
		{"its read", Config{}, workerID, hookapi.Look, "/temp/f", false},
		{"its write elsewhere", Config{}, workerID, hookapi.Create, "/f", false},
		{"the test's write", Config{}, testID, hookapi.Create, "/temp/f", false},
		{"an ignored path", Config{IgnorePaths: []string{"**/f"}}, workerID, hookapi.Create, "/temp/f", false},
		{"an ignored function", Config{IgnoreFunctions: []string{"os.Chmod"}}, workerID, hookapi.Create, "/temp/f", false},
		{"one left to the syscall engine", Config{Assist: true}, workerID, hookapi.Create, "/temp/f", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFake(t, tt.config)
			f.mkdirTemp()
			f.callers = []uintptr{address(os.Chmod)}
			want(t, "held", f.send(tt.id, hookapi.Event{Kind: tt.kind, Path: f.base + tt.path}), tt.held)
			f.await(tt.id)
			want(t, "races", len(f.quit().Races), 0)
		})
	}
}

func TestHeldWriteBreaksRemoveAll(t *testing.T) {
	f := newFake(t, Config{})
	dir := f.mkdirTemp()
	must(t, os.Mkdir(dir+"/sub", 0o700))
	f.send(workerID, hookapi.Event{Kind: hookapi.Create, Path: dir + "/sub/f"})
	for _, event := range []hookapi.Event{
		{Kind: hookapi.RemoveAll, Path: dir},
		{Kind: hookapi.Remove, Path: dir},
		{Kind: hookapi.Descend, Path: "temp"},
		{Kind: hookapi.Descend, Path: "sub"},
	} {
		f.send(testID, event)
		f.await(testID)
		want(t, "the write is held", f.held[workerID], true)
	}
	want(t, "the rmdir waits", f.send(testID, hookapi.Event{Kind: hookapi.Emptied}), true)
	want(t, "the write is held", f.held[workerID], false)
	must(t, os.WriteFile(dir+"/sub/f", nil, 0o600))
	f.await(testID)
	f.send(testID, hookapi.Event{Kind: hookapi.Ascend})
	f.send(testID, hookapi.Event{Kind: hookapi.Ascend})
	f.send(testID, hookapi.Event{Kind: hookapi.RemovedAll, Failed: true})
	f.tell(testID, hookapi.Fail, f.test)
	f.tell(testID, hookapi.EndTest, f.test)

	// It is on the disk before the process ends, in case that is killed.
	o := f.saved()
	want(t, "package", o.Package, "example.com/hub")
	want(t, "removals", o.Removals, 1)
	want(t, "races", len(o.Races), 1)
	want(t, "the writer", o.Races[0].Write.Goroutine.ID, workerID)
	want(t, "the broken rmdir", o.Races[0].Broke.Path, dir+"/sub")
	failure := *o.Failures[0]
	want(t, "the last held write", failure.Delay.Call.Path, dir+"/sub/f")
	want(t, "the failure", failure, Failure{Test: "TestA", Explained: true, Delayed: true, Delay: failure.Delay})
}

func TestFilesThatAreOpenAtTheRemoval(t *testing.T) {
	f := newFake(t, Config{})
	dir := f.mkdirTemp()
	for i, name := range []string{"/closed", "/open", "/old"} {
		f.send(workerID, hookapi.Event{Kind: hookapi.Opened, Path: dir + name, Handle: uintptr(i + 1)})
	}
	f.send(workerID, hookapi.Event{Kind: hookapi.Closed, Handle: 1})
	f.send(testID, hookapi.Event{Kind: hookapi.Rename, Source: dir + "/old", Path: dir + "/renamed"})
	for _, name := range []string{"/closed", "/open", "/renamed"} {
		must(t, os.WriteFile(dir+name, nil, 0o600))
	}
	f.send(testID, hookapi.Event{Kind: hookapi.Remove, Path: dir})
	f.await(testID)
	must(t, os.RemoveAll(dir))
	var names string
	for _, file := range f.quit().OpenFiles {
		names += strings.TrimPrefix(file.Path, dir)
		want(t, "the holder", file.Holder.Goroutine.ID, workerID)
	}
	want(t, "open files", names, "/open/renamed")
}

func TestFileThatAFinalizerClosesCountsAsOpen(t *testing.T) {
	// Only the runtime can name its functions, so a real finalizer gives the stack.
	stack := make(chan []uintptr, 1)
	runtime.SetFinalizer(new([64]byte), func(*[64]byte) {
		pcs := make([]uintptr, 8)
		stack <- pcs[:runtime.Callers(0, pcs)]
	})
	runtime.GC()

	f := newFake(t, Config{})
	dir := f.mkdirTemp()
	must(t, os.WriteFile(dir+"/leaked", nil, 0o600))
	f.send(testID, hookapi.Event{Kind: hookapi.Opened, Path: dir + "/leaked", Handle: 1})
	f.callers = <-stack
	f.send(otherID, hookapi.Event{Kind: hookapi.Closed, Handle: 1})
	f.callers = nil
	f.send(testID, hookapi.Event{Kind: hookapi.Closed, Handle: 1}) // a later file at the same address
	f.send(testID, hookapi.Event{Kind: hookapi.Remove, Path: dir})
	f.await(testID)
	must(t, os.RemoveAll(dir))
	want(t, "open files", len(f.quit().OpenFiles), 1)
}

func TestStarvingBeginsWithATemporaryDirectory(t *testing.T) {
	for _, config := range []Config{{}, {Assist: true}} {
		f := newFake(t, config)
		want(t, "starved tests", len(f.starved), 0)
		f.mkdirTemp()
		f.begin(otherID, "TestA/sub", f.test)
		want(t, "the test's limit", f.starved[testID], 25*ms)
		want(t, "its subtest's", f.starved[otherID], 25*ms)
	}
	for _, mode := range []policy.Mode{policy.Late, policy.Early, policy.Gentle} {
		f := newFake(t, Config{Limits: policy.Limits{Mode: mode}})
		f.mkdirTemp()
		want(t, "it starves", len(f.starved) > 0, mode == policy.Late)
		want(t, "it hurries", f.hurried, mode == policy.Early)
	}
}

func TestAssistSaysWhereATimerWasArmed(t *testing.T) {
	f := newFake(t, Config{Assist: true})
	f.goroutines[workerID].Timed = true
	f.goroutines[workerID].PCs[0] = address(os.Chmod)
	for range 2 {
		f.send(workerID, hookapi.Event{Kind: hookapi.Create, Path: f.base + "/f"})
	}
	origins := f.quit().Origins
	want(t, "origins", len(origins), 1)
	want(t, "goroutines", len(origins[0].Goroutines), 1)
	want(t, "armed in", origins[0].Stack.Armed[0].Function, "os.Chmod")
}

func TestLogThatTheTestWaitsForIsNotLate(t *testing.T) {
	f := newFake(t, Config{})
	want(t, "the test's own is held", f.tell(testID, hookapi.Log, f.test), false)
	want(t, "a goroutine's is held", f.tell(workerID, hookapi.Log, f.test), true)
	f.await(workerID)
	f.send(testID, hookapi.Event{Kind: hookapi.EndTest, Test: unsafe.Pointer(f.test), Ran: true})
	o := f.quit()
	want(t, "late uses", len(o.Uses), 0)
	want(t, "tests ran", o.RanTests, true)
}

func TestUnawaitedLogIsHeldUntilItCanPanic(t *testing.T) {
	f := newFake(t, Config{})
	f.tell(workerID, hookapi.Log, f.test)
	f.tell(testID, hookapi.EndTest, f.test)
	want(t, "held after its test", f.held[workerID], true)
	f.tell(mainID, hookapi.EndTest, f.root)
	want(t, "held after all tests", f.held[workerID], false)
	f.tell(workerID, hookapi.Log, f.test)
	uses := f.quit().Uses
	want(t, "late uses", len(uses), 1)
	want(t, "the test", uses[0].Name, "TestA")
	want(t, "it can panic", uses[0].CanPanic, true)
}

func TestLogJustAfterItsTestIsHeldUntilItCanPanic(t *testing.T) {
	for _, spare := range []bool{false, true} {
		f := newFake(t, Config{Limits: policy.Limits{Spare: spare}})
		f.tell(testID, hookapi.EndTest, f.test)
		want(t, "it is held", f.tell(workerID, hookapi.Log, f.test), !spare)
		f.tell(mainID, hookapi.EndTest, f.root)
		want(t, "late uses", len(f.quit().Uses), 1)
	}
}

func TestLogInTheLastCleanupGoesOnToItsWrite(t *testing.T) {
	f := newFake(t, Config{})
	f.tell(testID, hookapi.LastCleanup, f.test)
	want(t, "it is held", f.tell(workerID, hookapi.Log, f.test), false)
}

func TestParentOfSkippedTestsHasNotRun(t *testing.T) {
	f := newFake(t, Config{})
	sub := f.begin(otherID, "TestA/sub", f.test)
	f.tell(otherID, hookapi.EndTest, sub)
	f.tell(testID, hookapi.EndTest, f.test)
	f.tell(mainID, hookapi.EndTest, f.root)
	want(t, "tests ran", f.quit().RanTests, false)
}

func TestCrashFailsTheInnermostTestAndHoldsTheExit(t *testing.T) {
	f := newFake(t, Config{})
	f.begin(otherID, "TestA/sub", f.test)
	f.send(workerID, hookapi.Event{Kind: hookapi.Crash})
	failures := f.saved().Failures
	want(t, "failures", len(failures), 1)
	want(t, "the test", failures[0].Test, "TestA/sub")
	want(t, "the exit waits", f.send(mainID, hookapi.Event{Kind: hookapi.Drain}), true)
}

func TestLengthOfDrain(t *testing.T) {
	for _, tt := range []struct {
		name   string
		worker hookapi.State
		timer  time.Duration
		want   time.Duration
	}{
		{"a blocked goroutine", hookapi.Blocked, 0, 0},
		{"a running one", hookapi.Running, 0, 25 * ms},
		{"a near timer", hookapi.Blocked, 190 * ms, 190 * ms},
		{"a far timer", hookapi.Blocked, 210 * ms, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFake(t, Config{})
			f.goroutines[workerID].State = tt.worker
			f.timers = []hookapi.Timer{{When: int64(f.now + tt.timer), Callback: address(os.Chmod)}}
			want(t, "an exit during the tests waits", f.send(mainID, hookapi.Event{Kind: hookapi.Drain}), false)
			f.send(mainID, hookapi.Event{Kind: hookapi.EndRun})
			want(t, "the exit waits", f.send(mainID, hookapi.Event{Kind: hookapi.Drain}), true)
			want(t, "its wait", f.await(mainID).Truncate(ms), tt.want)
		})
	}
}

func TestSurveyOfTheTest(t *testing.T) {
	for state, expected := range map[hookapi.State]policy.State{
		hookapi.Running: policy.Running, hookapi.InFileCall: policy.Running, hookapi.Locking: policy.Locking,
		hookapi.Receiving: policy.Blocked, hookapi.Ended: policy.Ended,
	} {
		f := newFake(t, Config{})
		f.goroutines[testID].State = state
		want(t, "state", f.survey().State, expected)
	}
	f := newFake(t, Config{})
	f.goroutines[testID].State = hookapi.Sleeping
	f.goroutines[testID].Wake = int64(f.now + ms)
	want(t, "state", f.survey().State, policy.Sleeping)
	want(t, "wake", f.survey().Wake, f.now+ms)
}

func TestSurveyOfTheRest(t *testing.T) {
	f := newFake(t, Config{})
	worker := f.goroutines[workerID]
	worker.State = hookapi.InSyscall
	want(t, "busy in a new system call", f.survey().Busy, true)
	f.now += 3 * ms
	want(t, "busy in a long one", f.survey().Busy, false)
	worker.Calls++
	want(t, "busy in the next", f.survey().Busy, true)
	worker.State = hookapi.AwaitingIO
	want(t, "busy while input may be on its way", f.survey().Busy, true)
	f.now += ms
	want(t, "busy once it would have come", f.survey().Busy, false)
	want(t, "alone", f.survey().Alone, false)

	f.begin(otherID, "TestB", f.root)
	worker.Test = otherID
	worker.State = hookapi.Running
	want(t, "busy with a parallel test's goroutine", f.survey().Busy, false)
	worker.State = hookapi.Ended
	want(t, "alone with the other tests", f.survey().Alone, true)
}

func TestKindsOfTimer(t *testing.T) {
	f := newFake(t, Config{})
	waiter := *f.goroutines[workerID]
	for _, tt := range []struct {
		name  string
		timer hookapi.Timer
		kind  policy.TimerKind
	}{
		{"time.Sleep", hookapi.Timer{Waiter: waiter, Sleep: true}, policy.Progress},
		{"a ticker", hookapi.Timer{Waiter: waiter, Periodic: true}, policy.Progress},
		{"time.After", hookapi.Timer{Waiter: waiter}, policy.Timeout},
		{"time.AfterFunc", hookapi.Timer{Callback: address(os.Chmod)}, policy.Progress},
		{"a connection's", hookapi.Timer{}, policy.Deadline},
	} {
		want(t, tt.name, f.engine.describeTimer(tt.timer).Kind, tt.kind)
	}
}

func TestMethodOf(t *testing.T) {
	for _, tt := range []struct {
		stack, method string
		nested        bool
	}{
		{"(*common).log (*common).Errorf hub.serve (*common).runCleanup", "Errorf", false},
		{"(*common).Fail (*common).Fail hub.TestA", "Fail", true},
		{"(*outputWriter).Write fmt.Fprintln", "Output", false},
		{"(*outputWriter).Write (*common).log (*common).Log", "Log", true},
		{"hub.serve", "", false},
	} {
		var frames []trace.Frame
		for _, name := range strings.Fields(strings.ReplaceAll(tt.stack, "(*", "testing.(*")) {
			frames = append(frames, trace.Frame{Function: name})
		}
		method, nested := methodOf(frames)
		want(t, tt.stack, method, tt.method)
		want(t, tt.stack, nested, tt.nested)
	}
}
