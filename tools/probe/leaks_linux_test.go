package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// probeLeaks runs the probe in the module of leaks. The words before it set variables.
func probeLeaks(t *testing.T, env []string, args ...string) (status int, r *finding.Report) {
	t.Helper()
	saved := filepath.Join(t.TempDir(), "report.json")
	status, _ = inModule(t, "leaks", slices.Concat([]string{"env"}, env, []string{"probe", "--leaks", "--json", saved}, args)...)
	return status, readReport(t, saved)
}

// describeLeaks gives each finding as its tests, its sort, and the marks of the lines that started it.
func describeLeaks(t *testing.T, findings []finding.Finding) (all []string) {
	t.Helper()
	for _, f := range findings {
		tests := f.Tests
		if tests == nil {
			tests = []string{f.Test}
		}
		if f.Kind != finding.Leak || len(f.Stack) == 0 {
			t.Errorf("got %+v", f)
		}
		started := marks(t, slices.Concat(f.ArmedAt, f.StartedBy, f.With)...)
		all = append(all, strings.Join(slices.Concat(tests, []string{f.Op}, started), " "))
	}
	slices.Sort(all)
	return all
}

func TestLeaksNamesEachCauseAndNothingElse(t *testing.T) {
	want := []string{
		"TestCache TestCacheToo goroutine sweep watch",
		"TestContext goroutine context",
		"TestDial connection dial",
		"TestFetch goroutine fetch",
		"TestGuilty goroutine shared",
		"TestNotIgnored goroutine lock",
		"TestPacket listener packet",
		"TestPoll goroutine poll",
		"TestServe goroutine serve listen",
		"TestServer goroutine server",
		"TestSubscribe goroutine subscribe",
		"TestTimer goroutine timer",
	}
	status, r := probeLeaks(t, nil, "go", "test", "-vet=off", "-parallel=2", "./leaky", "./sound", "./ignored")
	if got := describeLeaks(t, r.Findings); status != 1 || r.Status != 0 || !slices.Equal(got, want) {
		t.Errorf("status %d, with\n%s", status, strings.Join(got, "\n"))
	}
}

func TestLeaksAreNoDataRace(t *testing.T) {
	_, r := probeLeaks(t, nil, "go", "test", "-vet=off", "-race", "-run", "TestCache$|TestServe$", "./leaky")
	if got := describeLeaks(t, r.Findings); r.Status != 0 || len(got) != 2 {
		t.Errorf("status %d, with %q", r.Status, got)
	}
}

func TestLeaksBlamesTheRightParallelTest(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "many.test")
	if status, _ := inModule(t, "leaks", "probe", "go", "test", "-vet=off", "-c", "-o", binary, "./many"); status != 0 {
		t.Fatal("it does not build")
	}
	for run := range 100 {
		leaker := fmt.Sprint(run * 7 % 50)
		_, r := probeLeaks(t, []string{"LEAKER=" + leaker}, binary, "-test.parallel=50")
		if got := describeLeaks(t, r.Findings); !slices.Equal(got, []string{"TestMany/" + leaker + " goroutine"}) {
			t.Fatalf("with %s, it blames %q", leaker, got)
		}
	}
}

func TestLeaksInABaseline(t *testing.T) {
	name := filepath.Join(t.TempDir(), "known")
	const flakeEntry = "flake example.com/leaks/leaky TestOther"
	must(t, os.WriteFile(name, []byte("afterclose baseline 1\n"+flakeEntry+"\n"), 0o666))
	test := func(pattern string) []string { return []string{"go", "test", "-vet=off", "-run", pattern, "./leaky"} }
	if status, _ := probeLeaks(t, nil, append([]string{"--baseline", name, "--update-baseline"}, test("TestCache$")...)...); status != 0 {
		t.Errorf("the update has status %d", status)
	}
	status, r := probeLeaks(t, nil, append([]string{"--baseline", name}, test("TestCacheToo|TestPacket")...)...)
	if got := describeLeaks(t, r.Findings); status != 1 || !slices.Equal(got, []string{"TestPacket listener packet"}) {
		t.Errorf("status %d, with %q", status, got)
	}
	// Neither a leak nor a flake is stale to a run that has not looked for it.
	if _, output := inModule(t, "leaks", append([]string{"probe", "--baseline", name}, test("TestClosed")...)...); strings.Contains(output, "matched nothing") {
		t.Error("it calls an entry stale")
	}
}

func TestLeaksOwnsUpToACrash(t *testing.T) {
	_, output := inModule(t, "shake", "probe", "--leaks", "go", "test", "-vet=off", "-run", "TestPanics$", "./broken")
	if !strings.Contains(output, "did not come to their end, so no leak of theirs could be seen") {
		t.Error("it says nothing of leaks")
	}
}
