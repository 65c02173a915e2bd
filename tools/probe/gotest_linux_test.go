package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// goTrial is a trial of go test on one test of testdata/hooked.
func goTrial(t *testing.T, engine, test string, flags ...string) *trial {
	t.Helper()
	tr := newTrial(t, append([]string{"--engine", engine}, patient...), slices.Concat([]string{"go", "test", "-vet=off", "-run", "^" + test + "$"}, flags))
	tr.Dir = fixture(t, "hooked")
	return tr
}

func bothEngines(t *testing.T, test func(t *testing.T, engine string)) {
	for _, engine := range []string{"auto", "hooks"} {
		t.Run(engine, func(t *testing.T) { test(t, engine) })
	}
}

func TestAutoAddsTheHooksToTheSyscallEngine(t *testing.T) {
	for test, origin := range map[string]string{
		"TestRacyMutex": "TestRacyMutex", "TestRacyMutexWoken": "TestRacyMutexWoken", "TestRacyTimer": "arm TestRacyTimer", "TestRacyGroup": "TestRacyGroup",
	} {
		t.Run(test, func(t *testing.T) {
			tr := goTrial(t, "auto", test).run()
			f := tr.only(finding.Race)
			if !f.Forced || f.Count != 1 || functions(slices.Concat(f.StartedBy, f.ArmedAt)) != origin {
				t.Errorf("got %+v", f)
			}
			if tr.Engine != "syscall+hooks" || tr.Unwatched != nil || tr.Command[2] != "-vet=off" {
				t.Errorf("got %+v", tr.Report)
			}
		})
	}
	for test, want := range lateUses {
		t.Run(test, func(t *testing.T) { checkLateUse(t, goTrial(t, "auto", test), want) })
	}
}

func TestAutoDoesWithoutTraps(t *testing.T) {
	tr := suiteTrial(t, "TestRacyCreate", "--force", "late")
	forbidder, err := exec.LookPath("forbid")
	if err != nil {
		t.Fatal(err)
	}
	tr.Path, tr.Args = forbidder, append([]string{"forbid", "seccomp,ptrace"}, tr.Args...)
	if f := tr.run().only(finding.Race); !f.Forced || tr.Engine != "hooks" || !strings.Contains(tr.stderr.String(), "only the hooks were used") {
		t.Errorf("engine %s found %+v", tr.Engine, f)
	}
}

func TestFlagsPassThrough(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		dir := filepath.Join(t.TempDir(), "a b")
		wrapper, calls, profile := filepath.Join(dir, "wrapper"), filepath.Join(dir, "calls"), filepath.Join(dir, "cover")
		must(t, os.Mkdir(dir, 0o700))
		must(t, os.WriteFile(wrapper, []byte("#!/bin/sh\necho \"$1 ${2##*/}\" >>\"${0%/*}/calls\"\nshift\nexec \"$@\"\n"), 0o700))
		tr := goTrial(t, engine, "TestRacyMutex", "-json", "-tags=one,two", "-coverprofile", profile, "-trimpath=false",
			"-toolexec", "'"+wrapper+"' tool", "-exec", "'"+wrapper+"' exec", ".", "-args", "-test.short")
		if f := tr.run().only(finding.Race); !f.Forced {
			t.Errorf("got %+v", f)
		}
		for line := range strings.Lines(tr.stdout.String()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%q is not JSON", line)
			}
		}
		seen, err := os.ReadFile(calls)
		must(t, err)
		for _, want := range []string{"tool compile\n", "tool link\n", "exec hooked.test\n"} {
			if !strings.Contains(string(seen), want) {
				t.Errorf("the user's wrapper saw %q, without %q", seen, want)
			}
		}
		_, err = os.Stat(profile)
		must(t, err)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHooksReachGoTestInScript(t *testing.T) {
	script := filepath.Join(t.TempDir(), "named_like_a_test")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\ngo test -vet=off -run '^TestRacyTimer$'\n"), 0o700))
	run := func(flags ...string) *trial {
		tr := newTrial(t, slices.Concat([]string{"--engine", "hooks"}, flags, patient), []string{script})
		tr.Dir = fixture(t, "hooked")
		return tr.run()
	}
	if f := run("--force", "late").only(finding.Race); !f.Forced {
		t.Errorf("got %+v", f)
	}
	if tr := run(); tr.Verdict != finding.Inconclusive || !strings.Contains(tr.stderr.String(), "--force late") {
		t.Errorf("the verdict is %s", tr.Verdict)
	}
}

// The hold is longer than any test may take, so each run ends only if the wait is seen.
func TestHooksReleaseWhatIsAwaited(t *testing.T) {
	eachTest(t, hooked(t, "hooked"), "TestAwaits", func(t *testing.T, name string) {
		hookedTrial(t, "hooked", name, "--hold", "1h").run().wantClean()
	})
}

func TestTestsThatEscapeTheHooksAreNotCalledClean(t *testing.T) {
	tr := goTrial(t, "hooks", "TestSoundMutex", "-exec", "env -i").run()
	if tr.Verdict != finding.Inconclusive || tr.status != 0 || !strings.Contains(tr.stderr.String(), "no test ran with the hooks") {
		t.Errorf("verdict %s and status %d", tr.Verdict, tr.status)
	}
	goTrial(t, "hooks", "TestSoundMutex", "-c", "-o", filepath.Join(t.TempDir(), "built")).run().wantClean()
}
