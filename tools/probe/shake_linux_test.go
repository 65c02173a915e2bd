package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

func shakeIn(t *testing.T, module string, args ...string) (r flake.Shaken) {
	t.Helper()
	saved := filepath.Join(t.TempDir(), "shake.json")
	status, _ := inModule(t, module, append([]string{"env", "API_TOKEN=hunter2hunter2", "probe", "shake", "--json", saved}, args...)...)
	data, err := os.ReadFile(saved)
	must(t, err)
	must(t, json.Unmarshal(data, &r))
	if (status == 1) != r.HasFault() || status > 1 || strings.Contains(string(data), "hunter2") {
		t.Fatalf("status %d with %s", status, data)
	}
	return r
}

func testsOf(flakes []flake.Flake) (tests []string) {
	for _, f := range flakes {
		tests = append(tests, f.Test)
	}
	slices.Sort(tests)
	return tests
}

// blames reports whether a flake names the line that has a mark.
func blames(t *testing.T, f flake.Flake, mark string) bool {
	t.Helper()
	blamed := f.Choices
	for _, p := range f.Pauses {
		blamed = slices.Concat(blamed, p.Stack, p.Window)
	}
	return slices.Contains(marks(t, blamed...), mark) && f.MarginMS() == 0
}

func TestShakeFindsEachSortOfFlake(t *testing.T) {
	r := shakeIn(t, "shake", "--runs", "60", "go", "test", "./flaky")
	if got := testsOf(r.Flakes); !slices.Equal(got, []string{"TestLostSignal", "TestMissingWait", "TestNeedsSetUp", "TestQuiet", "TestStarves"}) {
		t.Errorf("it found %v", got)
	}
	for _, f := range r.Flakes {
		isRight := map[string]bool{
			"TestLostSignal":  blames(t, f, "hang") && f.Failure.Kind == "hang",
			"TestMissingWait": blames(t, f, "missing"),
			"TestStarves":     blames(t, f, "arm"),
			"TestNeedsSetUp":  f.Cause == flake.Order && slices.Equal(f.Needs, []string{"TestSetUp"}),
			"TestQuiet":       f.Cause == flake.Order && slices.Equal(f.After, []string{"TestVerbose"}),
		}
		if !isRight[f.Test] || f.Package != "example.com/shake/flaky" {
			t.Errorf("got %+v", f)
		}
		if f.Cause == flake.Order {
			if status, _ := inModule(t, "shake", "bash", "-c", f.Replay); status != 1 {
				t.Errorf("%s has status %d", f.Replay, status)
			}
		}
	}
}

func TestShakeGoesOnAfterWhatFailsPlainly(t *testing.T) {
	r := shakeIn(t, "shake", "go", "test", "./broken")
	failed := []string{"TestExits", "TestFails", "TestHangs", "TestPanics", "TestPanicsElsewhere"}
	if !slices.Equal(testsOf(r.Failed), failed) || !slices.Equal(testsOf(r.Flakes), []string{"TestQuiet"}) {
		t.Errorf("%v failed, and %v are flaky", testsOf(r.Failed), testsOf(r.Flakes))
	}
}

func TestShakeFindsNothingInSoundTests(t *testing.T) {
	r := shakeIn(t, "shake", "--leaks", "go", "test", "./sound")
	if c := r.Covered; r.HasFault() || c.Tests != 4 || c.Runs != 20 || c.Places < 10 || c.Tried < 10 || !strings.Contains(strings.Join(r.Notes, ""), "TestInlined was not shaken") {
		t.Errorf("got %+v", r)
	}
}

func TestShakeFindsALeakOfOneOrder(t *testing.T) {
	r := shakeIn(t, "leaks", "--leaks", "--runs", "60", "go", "test", "./racy")
	// On a busy machine the plain run can have that order.
	if len(r.Findings) == 1 && r.Findings[0].Kind == finding.Leak && len(r.Flakes) == 0 {
		return
	}
	if len(r.Flakes) != 1 || r.Flakes[0].Failure.Kind != "leak" || !blames(t, r.Flakes[0], "late") {
		t.Fatalf("got %+v", r)
	}
	if status, output := inModule(t, "leaks", "bash", "-c", r.Flakes[0].Replay); status != 1 || !strings.Contains(output, "LEAK goroutine") {
		t.Errorf("the replay has status %d", status)
	}
}

func TestShakeWithABaseline(t *testing.T) {
	name := filepath.Join(t.TempDir(), "known")
	if r := shakeIn(t, "shake", "--baseline", name, "--update-baseline", "go", "test", "-run", "Quiet|Verbose", "./flaky"); r.HasFault() {
		t.Errorf("the update leaves %+v", r)
	}
	r := shakeIn(t, "shake", "--baseline", name, "go", "test", "-run", "Quiet|Verbose|SetUp", "./flaky")
	if got := testsOf(r.Flakes); !slices.Equal(got, []string{"TestNeedsSetUp"}) {
		t.Errorf("it reports %v", got)
	}
}

func TestShakeIsALoadOfStress(t *testing.T) {
	stress := func(test string) (int, string) {
		return inModule(t, "shake", "probe", "stress", "--load=shaken", "--procs=1", "--seed=1", "--runs=60", "go", "test", "-run", test, "./flaky", "./sound")
	}
	// On one processor it never fails by itself.
	if status, output := stress("TestMissingWait"); status != 1 || !strings.Contains(output, "it has not counted") {
		t.Errorf("the flaky test has status %d", status)
	}
	if status, _ := stress("TestSum"); status != 0 {
		t.Errorf("the sound test has status %d", status)
	}
}
