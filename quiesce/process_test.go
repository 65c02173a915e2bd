package quiesce_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

// forever is a grace period that a test must not need.
const forever = time.Hour

func start(t *testing.T, o *quiesce.Owner, cmd *exec.Cmd, grace time.Duration) *quiesce.Process {
	t.Helper()
	p, err := o.Start(cmd, grace)
	must(t, err)
	return p
}

func wantStatus(t *testing.T, err error, status int) {
	t.Helper()
	var exit *exec.ExitError
	if !errors.As(err, &exit) || exit.ExitCode() != status || errors.Is(err, quiesce.ErrKilled) {
		t.Errorf("got %v, want status %d", err, status)
	}
}

func TestWaitGivesTheCommandsResult(t *testing.T) {
	o, _ := quiescetest.New(t)
	must(t, start(t, o, actor(""), forever).Wait())
	p := start(t, o, actor("fail"), forever)
	wantStatus(t, p.Wait(), 3)
	wantStatus(t, p.Wait(), 3)
	wantStatus(t, p.Close(), 3)
	must(t, o.Context().Err())
}

func TestUncollectedFailureGoesToTheOwner(t *testing.T) {
	o, cmd := quiesce.New(t.Context()), actor("fail")
	out := outputOf(t, cmd)
	start(t, o, cmd, forever)
	out.rest()
	wantStatus(t, o.Close(), 3)
}

func TestOutputCanBeReadAfterTheExit(t *testing.T) {
	o, _ := quiescetest.New(t)
	cmd := actor("ready")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = nil
	stderr, err := cmd.StderrPipe()
	must(t, err)
	p := start(t, o, cmd, forever)
	must(t, only(io.ReadAll(stderr)))
	if data, err := io.ReadAll(stdout); len(data) == 0 || err != nil {
		t.Errorf("read %q, %v", data, err)
	}
	must(t, p.Wait())
}

func TestExitWithinTheGraceIsClean(t *testing.T) {
	o, cmd := quiesce.New(t.Context()), actor("deaf ready input")
	out := outputOf(t, cmd)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	start(t, o, cmd, forever)
	out.line()
	o.Stop()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := o.Shutdown(ctx); err == nil || !strings.Contains(err.Error(), "process tree of") || !strings.Contains(err.Error(), "process_test.go:") {
		t.Errorf("while it lives, got %v", err)
	}
	must(t, stdin.Close())
	must(t, o.Close())
}

func TestDeafTreeIsKilled(t *testing.T) {
	dir, o, cmd := t.TempDir(), quiesce.New(t.Context()), actor("deaf ready spawn deaf ready spawn deaf ready idle")
	cmd.Dir = dir
	out := outputOf(t, cmd)
	start(t, o, cmd, 10*time.Millisecond)
	pids := []string{out.line(), out.line(), out.line()}
	var err error
	quiescetest.Check(t, dir, func() error { err = o.Close(); return nil })
	wantIs(t, err, quiesce.ErrKilled)
	for _, pid := range pids {
		if !strings.Contains(err.Error(), "(pid "+pid+")") {
			t.Errorf("pid %s is not in: %v", pid, err)
		}
	}
}

func TestOrphanThatHoldsOutputCannotHangWait(t *testing.T) {
	o, dir := quiescetest.New(t)
	cmd := actor("abandon deaf ready idle")
	r, w := io.Pipe()
	cmd.Dir, cmd.Stdout, cmd.WaitDelay = dir, w, forever
	stdin, err := cmd.StdinPipe()
	must(t, err)
	p := start(t, o, cmd, 0)
	must(t, only(bufio.NewReader(r).ReadString('\n')))
	must(t, stdin.Close())
	if wantIs(t, p.Wait(), quiesce.ErrKilled); !cmd.ProcessState.Success() {
		t.Errorf("the command itself: %v", cmd.ProcessState)
	}
}

func TestFailedStartLeavesNothing(t *testing.T) {
	o, dir := quiescetest.New(t)
	closed, used := child(t, o), actor("")
	must(t, closed.Close())
	must(t, used.Run())
	wantIs(t, only(o.Start(exec.Command(filepath.Join(dir, "missing.exe")), 0)), os.ErrNotExist)
	if only(o.Start(used, 0)) == nil {
		t.Error("a command was started twice")
	}

	cmd := actor("idle")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	wantIs(t, only(closed.Start(cmd, 0)), quiesce.ErrClosed)
	if wantIs(t, only(stdout.Read(make([]byte, 1))), os.ErrClosed); cmd.Process != nil {
		t.Error("a refused command was started")
	}
}

func TestProcessInBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, cmd := quiesce.New(t.Context()), actor("deaf ready idle")
		out := outputOf(t, cmd)
		start(t, o, cmd, 10*time.Millisecond)
		out.line()
		wantIs(t, o.Close(), quiesce.ErrKilled)
	})
}

func TestTieWithoutLauncher(t *testing.T) {
	cmd := actor("tie")
	cmd.Env = append(cmd.Env, "QUIESCE_LIFELINE=1 1", "QUIESCE_STOP=gone") // as if inherited from further up
	if out, err := cmd.Output(); strings.TrimSpace(string(out)) != "untied" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func killLauncher(cmd *exec.Cmd) { _, _ = cmd.Process.Kill(), cmd.Wait() }

func TestLauncherKilledBeforeTheChildsFirstLine(t *testing.T) {
	dir := t.TempDir()
	gate, err := barrier.ArmIn(dir, "gate")
	must(t, err)
	launcher := actor("own gate tie ready idle")
	launcher.Env = append(launcher.Env, barrier.Variable+"="+dir)
	out := outputOf(t, launcher)
	must(t, launcher.Start())
	must(t, gate.Wait(t.Context()))
	killLauncher(launcher)
	if runtime.GOOS != "windows" { // where its job kills it, a moment after its launcher
		must(t, gate.Release())
	}
	if rest := out.rest(); rest != "" {
		t.Errorf("the child went on, and said %q", rest)
	}
}
