package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// inShapes runs a command in the module of flaky tests.
func inShapes(t *testing.T, args ...string) (status int, output string) {
	t.Helper()
	return inModule(t, "why", args...)
}

// inModule runs a command in a module of testdata.
func inModule(t *testing.T, module string, args ...string) (status int, output string) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = copyOf(t, module), environ("GOROOT=")
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	// Bazel would take a replay's "test timed out" for one of this package's own.
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s: status %d\n%s", cmd, cmd.ProcessState.ExitCode(), out)
		}
	})
	return cmd.ProcessState.ExitCode(), string(out)
}

// copyOf is needed since Bazel's runfiles are links, and lie in another place for each run.
func copyOf(t *testing.T, module string) string {
	t.Helper()
	dir := filepath.Join(binaries, module+" é")
	if _, err := os.Stat(dir); err != nil {
		must(t, exec.Command("cp", "-RL", fixture(t, module), dir).Run())
	}
	return dir
}

func readFlake(t *testing.T, file string) (r flake.Report) {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	must(t, json.Unmarshal(data, &r))
	return r
}

func askWhy(t *testing.T, args ...string) flake.Report {
	t.Helper()
	saved := filepath.Join(t.TempDir(), "why.json")
	status, _ := inShapes(t, append([]string{"probe", "why", "--json", saved}, args...)...)
	r := readFlake(t, saved)
	if (status == 1) != r.Failed() || status > 1 {
		t.Fatalf("status %d with the cause %s", status, r.Cause)
	}
	return r
}

func writeLog(t *testing.T, text string) string {
	t.Helper()
	log := filepath.Join(t.TempDir(), "ci.log")
	must(t, os.WriteFile(log, []byte(text+"\nFAIL\texample.com/why/shapes\t0.01s\n"), 0o666))
	return log
}

// marks returns the words in the comments at the lines of some frames.
func marks(t *testing.T, frames ...finding.Frame) (words []string) {
	t.Helper()
	for _, f := range frames {
		text, err := os.ReadFile(f.File)
		must(t, err)
		if _, word, ok := strings.Cut(strings.Split(string(text), "\n")[f.Line-1], " // "); ok {
			words = append(words, word)
		}
	}
	return words
}

// lineOf returns the place in the module that has a mark.
func lineOf(t *testing.T, file, mark string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(copyOf(t, "why"), file))
	must(t, err)
	before, _, ok := strings.Cut(string(text), " // "+mark+"\n")
	if !ok {
		t.Fatalf("%s has no mark %q", file, mark)
	}
	return fmt.Sprint(file, ":", 1+strings.Count(before, "\n"))
}

func TestWhyExplainsEachShape(t *testing.T) {
	const timedOut = "panic: test timed out after 10m0s\n\trunning tests:\n\t\tTestHang (10m0s)"
	for _, tt := range []struct {
		run, log string
		mark     string
		shape    flake.Shape
		after    string
		says     string
	}{
		{run: "TestMissingWait", mark: "missing", shape: flake.MissingWait, says: "counted 0, want 1"},
		{run: "TestSleep", mark: "go", shape: flake.Margin, says: "not counted in time"},
		{run: "TestDeferred", mark: "deferred", shape: flake.MissingWait, says: "not counted"},
		{run: "TestSelect", mark: "stop", shape: flake.ReadyArms, says: "the sum is 0"},
		{run: "TestLateLog", mark: "late", shape: flake.Outlives, says: "Log in goroutine after TestLateLog"},
		{run: "TestPort", mark: "port", shape: flake.Outlives, after: "TestPortFirst", says: "cannot listen"},
		{run: "TestOrder", shape: flake.SharedState, after: "TestOrderVerbose", says: "it is verbose"},
		{log: timedOut, mark: "hang", shape: flake.Hang, says: "test timed out"},
	} {
		t.Run(string(tt.shape)+"/"+tt.mark, func(t *testing.T) {
			question := []string{"go", "test", "-run", tt.run, "./shapes"}
			if tt.log != "" {
				question = []string{"--log", writeLog(t, tt.log)}
			}
			r := askWhy(t, question...)
			var blamed []finding.Frame
			for _, p := range r.Pauses {
				blamed = slices.Concat(blamed, p.Stack, p.StartedBy, p.Window)
			}
			named := tt.mark == "" || slices.Contains(marks(t, append(blamed, r.Choices...)...), tt.mark)
			if !named || r.Shape != tt.shape || strings.Join(r.After, " ") != tt.after {
				t.Errorf("got %+v", r.Flake)
			}
			if status, output := inShapes(t, "bash", "-c", r.Replay); status != 1 || !strings.Contains(output, tt.says) {
				t.Errorf("the replay has status %d", status)
			}
		})
	}
}

func TestWhyNamesBothGoroutines(t *testing.T) {
	assertion := strings.TrimPrefix(lineOf(t, "shapes/shapes_test.go", "assertion"), "shapes/")
	r := askWhy(t, "--log", writeLog(t, "--- FAIL: TestMissingWait (0.00s)\n    "+assertion+": counted 3, want 1"))
	if r.Cause != flake.Paused || len(r.Pauses) != 1 || len(r.Meanwhile) == 0 || r.Test != "TestMissingWait" || r.Notes != nil {
		t.Fatalf("got %+v", r)
	}
	p := r.Pauses[0]
	got := marks(t, p.Stack[0], p.StartedBy[0], r.Meanwhile[0].Reached)
	if !slices.Equal(got, []string{"missing", "creator", "assertion"}) || p.MS != 0 || r.With.Failures < 10 || r.Without.Runs < 10 {
		t.Errorf("the lines are %v in %+v", got, r.Flake)
	}
}

func TestWhyGoesOnToDependencies(t *testing.T) {
	r := askWhy(t, "--log", writeLog(t, "--- FAIL: TestDependency (0.00s)"), "go", "test", "./shapes")
	if len(r.Pauses) != 1 || !slices.Equal(marks(t, r.Pauses[0].Stack[0]), []string{"dependency"}) {
		t.Fatalf("got %+v", r.Flake)
	}
	if status, output := inShapes(t, "bash", "-c", r.Replay); status != 1 || !strings.Contains(output, "not flushed") {
		t.Errorf("the replay has status %d", status)
	}
}

func TestWhyFindsNothingInASoundTest(t *testing.T) {
	r := askWhy(t, "--budget", "5s", "go", "test", "-run", "TestSound", "./shapes")
	if c := r.Covered; r.Cause != flake.None || r.Replay != "" || c.Places < 5 || c.Aside < 5 {
		t.Errorf("got %+v", r)
	}
}

// A pause that lasts until the exit is cut short there, so its length costs nothing.
func replayMissingWait(t *testing.T, goCommand string, flags ...string) {
	t.Helper()
	spec := lineOf(t, "shapes/shapes.go", "missing") + ",for=1m"
	status, output := inShapes(t, slices.Concat([]string{"probe", "--pause", spec, goCommand, "test", "-run", "TestMissingWait|TestSound"}, flags, []string{"./shapes"})...)
	assertion := filepath.Base(lineOf(t, "shapes/shapes_test.go", "assertion"))
	if status != 1 || !strings.Contains(output, assertion+": counted 0") || strings.Contains(output, "TestSound") || strings.Contains(output, "DATA RACE") {
		t.Errorf("status %d", status)
	}
}

func TestReplayWithEachSortOfBuild(t *testing.T) {
	for _, flag := range []string{"-race", "-covermode=atomic", "-gcflags=-N -l"} {
		t.Run(flag, func(t *testing.T) { replayMissingWait(t, "go", flag) })
	}
}

func TestReplayMakesAChildSlow(t *testing.T) {
	const delay = 300 * time.Millisecond
	_, output := inShapes(t, "probe", "--pause", "start:shapes.test,for=300ms", "--pause", "exit:shapes.test,for=300ms",
		"go", "test", "-run", "TestChild", "-v", "./shapes")
	_, times, _ := strings.Cut(output, "\nstart ")
	var start, exit string
	_, err := fmt.Sscanf(times, "%s exit %s", &start, &exit)
	must(t, err)
	started, _ := time.ParseDuration(start)
	exited, _ := time.ParseDuration(exit)
	if started < delay || exited < delay || !strings.Contains(output, "\nok") {
		t.Errorf("it took %v to start and %v to exit", started, exited)
	}
}

func TestReplayFixesASelect(t *testing.T) {
	for mark, want := range map[string]int{"stop": 50, "items": 0} {
		_, output := inShapes(t, "probe", "--choose", lineOf(t, "shapes/shapes.go", mark), "go", "test", "-run", "TestSelect", "-count=50", "./shapes")
		if got := strings.Count(output, "--- FAIL"); got != want {
			t.Errorf("with the arm %q, %d of 50 failed", mark, got)
		}
	}
}

func TestWhyReportsWhatItHasAfterAnInterrupt(t *testing.T) {
	dir, tmp := t.TempDir(), t.TempDir()
	runs := filepath.Join(dir, "runs")
	must(t, syscall.Mkfifo(runs, 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module m\ngo 1.24\n"), 0o666))
	const source = `package m
import ("os"; "testing")
func TestRun(*testing.T) { f, _ := os.OpenFile("runs", os.O_RDWR, 0); f.WriteString("x") }`
	must(t, os.WriteFile(filepath.Join(dir, "m_test.go"), []byte(source), 0o666))
	heard, err := os.OpenFile(runs, os.O_RDWR, 0)
	must(t, err)
	defer heard.Close() //nolint:errcheck // only read

	cmd := exec.Command("probe", "why", "--budget=1h", "--json", "why.json", "go", "test")
	cmd.Dir, cmd.Env = dir, environ("TMPDIR="+tmp)
	must(t, cmd.Start())
	for range 3 {
		_, err := heard.Read(make([]byte, 1))
		must(t, err)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	r := readFlake(t, filepath.Join(dir, "why.json"))
	left, _ := os.ReadDir(tmp)
	if cmd.ProcessState.ExitCode() != 130 || r.Covered.Runs < 2 || !r.Covered.Interrupted || len(left) > 0 {
		t.Errorf("%v with %+v, and it left %v", cmd.ProcessState, r.Covered, left)
	}
}
