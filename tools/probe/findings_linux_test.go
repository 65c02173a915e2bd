package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func TestRaces(t *testing.T) {
	for _, want := range []struct {
		test     string
		file, op string          // "late" and "create" unless given
		outcome  finding.Outcome // Failed unless given
		writer   finding.Writer  // Goroutine unless given
		stack    string          // a function on it
		subtest  string
		count    int
	}{
		{test: "Create", stack: "save lateSave"},
		{test: "Mkdir", op: "mkdir", stack: "os.Mkdir"},
		{test: "Rename", op: "rename"},
		{test: "Link", op: "link"},
		{test: "Symlink", op: "symlink"},
		{test: "Fifo", op: "mknod"},
		{test: "Socket", op: "bind"},
		{test: "ThroughLink"},
		{test: "LoneMkdirAll", file: "001", op: "mkdir"},
		{test: "ScratchFile"},
		{test: "Timer", writer: finding.Timer, stack: "lateSave"},
		{test: "AwaitedBesideTimer", writer: finding.Timer, stack: "lateSave"},
		{test: "Sleeper", stack: "lateSave"},
		{test: "Ticker", stack: "lateSave"},
		{test: "LastOfMany", stack: "worker"},
		{test: "BesideAwaited", stack: "lateSave"},
		{test: "Parallel", subtest: "/careless"},
		{test: "EverySubtest", subtest: "/0", count: 3},
		{test: "CleanupOrder", outcome: finding.Succeeded, writer: finding.Self, stack: "lateSave"},
		{test: "DeferOrder", outcome: finding.Succeeded, writer: finding.Self, stack: "lateSave"},
		{test: "OwnCleanup"},
		{test: "Checked"},
		{test: "Ignored", outcome: finding.Dropped},
		{test: "Retried", outcome: finding.Retried},
		{test: "RemovedByRm"},
		{test: "Child", writer: finding.Child},
		{test: "Grandchild", writer: finding.Child},
		{test: "GoChild", file: "from-child", writer: finding.Child, stack: "save TestMain"},
	} {
		name := "TestRacy" + want.test
		t.Run(want.test, func(t *testing.T) {
			eachEngine(t, name, func(t *testing.T, tr *trial) {
				f := tr.run().only(finding.Race)
				outcome, severity, status := cmp.Or(want.outcome, finding.Failed), finding.Warning, 0
				if outcome == finding.Failed {
					severity, status = finding.Error, 1
				}
				got := fmt.Sprintln(f.Test, filepath.Base(f.Path), f.Op, f.Outcome, f.Writer, f.Severity, f.Count, tr.status)
				if want := fmt.Sprintln(name+want.subtest, cmp.Or(want.file, "late"), cmp.Or(want.op, "create"), outcome,
					cmp.Or(want.writer, finding.Goroutine), severity, max(want.count, 1), status); got != want {
					t.Errorf("got  %swant %s", got, want)
				}
				if !strings.Contains(functions(f.Stack), want.stack) {
					t.Errorf("stack is %s, want %s in it", functions(f.Stack), want.stack)
				}
				if f.Forced != (outcome == finding.Failed || outcome == finding.Dropped) {
					t.Errorf("forced is %v with outcome %s", f.Forced, outcome)
				}
				// With no help, a write can still come at the one moment at which it fails the test.
				if failed := strings.Contains(tr.stdout.String(), "--- FAIL"); failed != (tr.Status != 0) || (failed && status == 0) {
					t.Errorf("the test's own output does not fit its status %d", tr.Status)
				}
			})
		})
	}
}

func TestWriteThroughDescriptor(t *testing.T) {
	eachTrap(t, func(t *testing.T, flags []string) {
		tr := newTrial(t, flags, suite(t, "TestRacyAtDescriptor")).run()
		if len(tr.Findings) != 2 || !tr.Findings[0].Forced || tr.Findings[1].Kind != finding.OpenFile {
			t.Errorf("got %+v, want a forced race and the open directory", tr.Findings)
		}
	})
}

func TestDirectoryOfTestMain(t *testing.T) {
	tr := newTrial(t, patient, suite(t, "TestRacyShared"))
	tr.Env = append(tr.Env, "SUITE_SHARED=1")
	if f := tr.run().only(finding.Race); f.Outcome != finding.Failed {
		t.Errorf("outcome is %s", f.Outcome)
	}
}

func TestSoundProgramsAreLeftAlone(t *testing.T) {
	list := newTrial(t, nil, append(suite(t, ""), "-test.list", "^TestSound")).run()
	tests := strings.Fields(list.stdout.String())
	if len(tests) < 10 {
		t.Fatalf("found only %v", tests)
	}
	for _, test := range tests {
		t.Run(test, func(t *testing.T) {
			eachEngine(t, test, func(_ *testing.T, tr *trial) { tr.run().wantClean() })
		})
	}
}

func TestOpenFiles(t *testing.T) {
	for test, file := range map[string]string{"TestLeakyReader": "data", "TestLeakyDirectory": "001", "TestLeakyAmongMany": "data"} {
		t.Run(test, func(t *testing.T) {
			eachEngine(t, test, func(t *testing.T, tr *trial) {
				f := tr.run().only(finding.OpenFile)
				if filepath.Base(f.Path) != file || functions(f.Stack) != "leakOpen "+test || f.Test != test {
					t.Errorf("%s opened by %s in %s", f.Path, functions(f.Stack), f.Test)
				}
				if f.Severity != finding.Warning || tr.status != 0 {
					t.Errorf("severity %s and status %d, want a warning and 0", f.Severity, tr.status)
				}
			})
		})
	}
}

func TestDetachedGrandchildIsTracedToItsTest(t *testing.T) {
	eachTrap(t, func(t *testing.T, flags []string) {
		tr := newTrial(t, append(flags, "--kill-survivors"), suite(t, "TestLeakyProcess")).run()
		f := tr.only(finding.Survivor)
		if !slices.Equal(f.Command, []string{"sleep", "600"}) || f.Outcome != finding.Killed || f.Test != "TestLeakyProcess" {
			t.Errorf("%q of test %q is %s", f.Command, f.Test, f.Outcome)
		}
		if len(f.Ancestry) != 2 || functions(f.Ancestry[0].SpawnedAt) != "TestLeakyProcess" {
			t.Errorf("ancestry is %+v", f.Ancestry)
		}
		if _, err := os.Stat(fmt.Sprint("/proc/", f.PID, "/cwd")); err == nil {
			t.Error("the survivor still runs")
		}
	})
}

func TestFailureThatTheProbeMayHaveCaused(t *testing.T) {
	eachTrap(t, func(t *testing.T, flags []string) {
		for _, test := range []string{"TestSleepsForFlag", "TestSpinsForFlag"} {
			newTrial(t, flags, suite(t, test)).run().wantClean()
			tr := newTrial(t, append(flags, "--force", "late"), suite(t, test)).run()
			if tr.Verdict != finding.Inconclusive || tr.status != 1 || !strings.Contains(tr.stderr.String(), "the probe may have caused") {
				t.Errorf("%s: verdict %s and status %d", test, tr.Verdict, tr.status)
			}
		}
	})
}

func TestOrdinaryFailureIsNotTheProbesBusiness(t *testing.T) {
	if tr := newTrial(t, patient, suite(t, "TestFailsByItself")).run(); tr.Verdict != finding.Clean || tr.status != 1 || tr.stderr.Len() > 0 {
		t.Errorf("verdict %s and status %d", tr.Verdict, tr.status)
	}
}

func TestMutexThatHidesRaceIsNoted(t *testing.T) {
	tr := newTrial(t, patient, suite(t, "TestWritesUnderMutex")).run()
	if len(tr.Notes) != 1 || !strings.Contains(tr.Notes[0].Text, "mutex") || !strings.HasPrefix(functions(tr.Notes[0].Stack), "save") {
		t.Errorf("notes are %+v", tr.Notes)
	}
}

func TestOtherLanguages(t *testing.T) {
	scripts := fixture(t, "scripts")
	in := func(name string) string { return filepath.Join(scripts, name) }
	for _, tt := range []struct {
		name    string
		command []string
		script  string // that is to blame, if any
		forced  bool
	}{
		{"bash", []string{"bash", in("racy.sh"), "0.2"}, "late.sh", true},
		{"bash sound", []string{"bash", in("sound.sh")}, "", false},
		{"bats", []string{"bats", "-f", "racy", in("teardown.bats")}, "late.sh", true},
		{"bats with no sleep", []string{"bats", "-f", "hasty", in("teardown.bats")}, "late.sh", true},
		{"bats sound", []string{"bats", "-f", "sound", in("teardown.bats")}, "", false},
		{"node", []string{"node", in("teardown.js"), "unawaited"}, "teardown.js", true},
		{"node timer", []string{"node", in("teardown.js"), "timer"}, "teardown.js", false},
		{"node sound", []string{"node", in("teardown.js"), "sound"}, "", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			eachTrap(t, func(t *testing.T, flags []string) {
				tr := newTrial(t, flags, tt.command).run()
				if tt.script == "" {
					tr.wantClean()
					return
				}
				f := tr.only(finding.Race)
				blames := func(p finding.Process) bool { return filepath.Base(p.Script) == tt.script }
				if !slices.ContainsFunc(append(f.Ancestry, f.Process), blames) || f.Forced != tt.forced || f.PID == 0 {
					t.Errorf("got %+v", f)
				}
			})
		})
	}
}

func TestChildThatSleepsPastTheRemoval(t *testing.T) {
	// The removal does not wait two seconds, but the watch on survivors does.
	tr := newTrial(t, []string{"--settle", "1900ms"}, []string{"bash", fixture(t, "scripts/racy.sh"), "2"}).run()
	if f := tr.only(finding.Race); f.Forced || f.Severity != finding.Error || tr.status != 1 || tr.Status != 0 {
		t.Errorf("forced %v, severity %s, status %d", f.Forced, f.Severity, tr.status)
	}
}

func TestUnreadableRuntimeFallsBackToTheProcess(t *testing.T) {
	command := suite(t, "TestRacyChecked")
	data, err := os.ReadFile(command[0])
	if err != nil {
		t.Fatal(err)
	}
	// The program does not need this name in order to run, but the reader does.
	command[0] = filepath.Join(t.TempDir(), "damaged.test")
	if err := os.WriteFile(command[0], []byte(strings.ReplaceAll(string(data), "atomicstatus", "xxxxxxxxxxxx")), 0o700); err != nil {
		t.Fatal(err)
	}
	tr := newTrial(t, patient, command).run()
	if f := tr.only(finding.Race); f.Stack != nil || f.Command[0] != command[0] || !strings.Contains(tr.stderr.String(), "could not read the Go runtime") {
		t.Errorf("got %+v", f)
	}
}

func TestOddNamesAndLinkedTempDir(t *testing.T) {
	eachTrap(t, func(t *testing.T, flags []string) {
		tr := newTrial(t, flags, suite(t, "TestRacyOddName"))
		target := filepath.Join(t.TempDir(), "tmp é dir")
		if err := cmp.Or(os.Mkdir(target, 0o700), os.Symlink(target, filepath.Join(tr.Dir, "link"))); err != nil {
			t.Fatal(err)
		}
		tr.Env = append(tr.Env, "TMPDIR=link")
		if f := tr.run().only(finding.Race); !f.Forced || !strings.Contains(f.Path, "tmp é dir") {
			t.Errorf("got %+v", f)
		}
		if text := tr.stderr.String(); !strings.Contains(text, `LATE "001/a b\n\x1b[31m\xff"`) || strings.Contains(text, "\x1b") {
			t.Error("the name is not shown safely")
		}
	})
}

func TestIgnoredWritesAreNotForced(t *testing.T) {
	for _, tt := range []struct{ flag, rule, test string }{
		{"--ignore-path", "late", "TestRacyTimer"},
		{"--ignore-func", "lateSave", "TestRacyTimer"},
		{"--ignore-program", "sh", "TestRacyChild"},
		{"--ignore-func", "leakOpen", "TestLeakyReader"},
	} {
		t.Run(tt.flag+tt.rule, func(t *testing.T) {
			newTrial(t, append([]string{tt.flag, tt.rule}, patient...), suite(t, tt.test)).run().wantClean()
			if tr := newTrial(t, append([]string{tt.flag, "other"}, patient...), suite(t, tt.test)).run(); len(tr.Findings) != 1 {
				t.Error("another rule hid the finding too")
			}
		})
	}
}

func TestFailOn(t *testing.T) {
	for _, tt := range []struct {
		failOn, test string
		status       int
	}{
		{"warning", "TestRacyIgnored", 1},
		{"never", "TestRacyIgnored", 0},
		{"never", "TestRacyTimer", 0},
		{"never", "TestFailsByItself", 1}, // the test's own failure stands
	} {
		if tr := newTrial(t, append([]string{"--fail-on", tt.failOn}, patient...), suite(t, tt.test)).run(); tr.status != tt.status {
			t.Errorf("--fail-on %s of %s gave status %d", tt.failOn, tt.test, tr.status)
		}
	}
}
