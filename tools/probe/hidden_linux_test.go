package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// suiteTrial is a trial of go test on one test of testdata/suite, with nothing chosen.
func suiteTrial(t *testing.T, test string, flags ...string) *trial {
	t.Helper()
	tr := goTrial(t, "auto", test)
	tr.Args = append(append([]string{"probe"}, flags...), tr.Args[1:]...)
	tr.Dir = fixture(t, "suite")
	return tr
}

func TestWhatTheHooksCannotSeeIsTrappedInAHiddenRun(t *testing.T) {
	for _, test := range []string{"TestRacyChild", "TestRacyGrandchild", "TestRacyGoChild", "TestRacyRemovedByRm", "TestRacyAtDescriptor"} {
		t.Run(test, func(t *testing.T) {
			tr := suiteTrial(t, test).run().wantNoFailureShown()
			if len(tr.Findings) == 0 || !tr.Findings[0].Forced || tr.Findings[0].Test != test || tr.Trap != "" {
				t.Errorf("under the trap %q, got %+v", tr.Trap, tr.Findings)
			}
		})
	}
}

// Only the quickest test of a program is run again for that reason alone.
func TestOrphanMakesItsTestASuspect(t *testing.T) {
	tr := suiteTrial(t, "(TestSoundAwaitedScript|TestOrphanAfterAWhile)").run()
	if f := tr.only(finding.Race); f.Test != "TestOrphanAfterAWhile" {
		t.Errorf("got %+v", f)
	}
}

func TestSurvivorOfUntrappedRunIsTracedToItsTest(t *testing.T) {
	f := suiteTrial(t, "TestLeakyProcess", "--kill-survivors").run().only(finding.Survivor)
	if f.Test != "TestLeakyProcess" || f.Outcome != finding.Killed || len(f.Ancestry) == 0 || functions(f.Ancestry[0].SpawnedAt) != f.Test {
		t.Errorf("got %+v", f)
	}
}

func TestReplayShowsTheFailure(t *testing.T) {
	tr := goTrial(t, "auto", "TestRacyTimer").run()
	replay := exec.Command("bash", "-c", tr.only(finding.Race).Replay)
	replay.Dir = tr.Dir
	replay.Env = tr.Env
	if output, err := replay.CombinedOutput(); err == nil || !strings.Contains(string(output), "--- FAIL: TestRacyTimer") {
		t.Errorf("%v: %v\n%s", replay, err, output)
	}
}

func TestTelemetryOfTheGoCommandCanBeLate(t *testing.T) {
	tr := suiteTrial(t, "TestRunsGoInFreshHome")
	// The variable keeps a go command that another has started from having such a child.
	tr.Env = append(tr.Env, "GO_TELEMETRY_CHILD=")
	if f := tr.run().only(finding.Race); !strings.Contains(strings.Join(f.Command, " "), "telemetry") {
		t.Errorf("got %+v", f)
	}
}

func TestCorrectScriptsThatRelyOnTime(t *testing.T) {
	for name, script := range map[string]string{
		"sleep": `d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; (: >"$d/f"; echo >done$$) & sleep 1; [ -e done$$ ] || exit 1; wait`,
		"watchdog": `sh -c 'sleep 2; kill $PPID' & dog=$!; d=$(mktemp -d); : >"$d/f"; rm -r "$d"
			kill -STOP $dog; pkill -P $dog; kill -KILL $dog; wait 2>/dev/null`,
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, patient, []string{"bash", "-c", "exec 2>/dev/null; " + script}).run()
			if tr.status != 0 || tr.Verdict != finding.Clean {
				t.Errorf("status %d and verdict %s", tr.status, tr.Verdict)
			}
		})
	}
}

func TestHiddenRunOfAScriptChangesNoFileOfTheUsers(t *testing.T) {
	const script = `echo ran >>count; : >log$$; d=$(mktemp -d); : >"$d/a"; (sleep 0.2; : >"$d/b") & rm -r "$d" && wait`
	newTrial(t, patient, []string{"bash", "-c", script}).run().wantOneRunCounted()
}

func TestHiddenRunAltersNoFileByName(t *testing.T) {
	const perl = `truncate "size", (-s "size") - 1; chmod((stat "mode")[2] + 1, "mode"); utime 0, (stat "time")[9] + 1, "time"`
	const script = `perl -e '` + perl + `'; d=$(mktemp -d); : >"$d/a"; (sleep 0.2; : >"$d/b") & rm -r "$d" && wait`
	for name, tr := range map[string]*trial{
		"hooks": hookedTrial(t, "hooked", "TestAltersFiles"), "traps": newTrial(t, patient, []string{"bash", "-c", script}),
	} {
		for _, file := range []string{"size", "mode", "time"} {
			path := filepath.Join(tr.Dir, file)
			if err := errors.Join(os.WriteFile(path, []byte("abc"), 0o600), os.Chtimes(path, time.Time{}, time.Unix(100, 0))); err != nil {
				t.Fatal(err)
			}
		}
		tr.run().only(finding.Race)
		size, _ := os.Stat(filepath.Join(tr.Dir, "size"))
		mode, _ := os.Stat(filepath.Join(tr.Dir, "mode"))
		when, _ := os.Stat(filepath.Join(tr.Dir, "time"))
		if size.Size() != 2 || mode.Mode() != 0o601 || when.ModTime().Unix() != 101 {
			t.Errorf("%s: got %d bytes, %v and %d", name, size.Size(), mode.Mode(), when.ModTime().Unix())
		}
	}
}

// A call that is let go just after its process was killed can still be made, so there are several tries.
func TestStoppedProcessDoesNotMakeItsCall(t *testing.T) {
	const changes = `for i in 1 2 3 4 5 6 7 8; do perl -e 'truncate $ARGV[0], (-s $ARGV[0]) - 1' "$0/$i"; done`
	const script = changes + `; d=$(mktemp -d); : >"$d/a"; (sleep 0.2; : >"$d/b") & rm -r "$d" && wait`
	for _, trap := range []string{"seccomp", "ptrace"} {
		outside := t.TempDir()
		for _, name := range strings.Fields("1 2 3 4 5 6 7 8") {
			if err := os.WriteFile(filepath.Join(outside, name), []byte("abc"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		tr := newTrial(t, append([]string{"--trap", trap}, patient...), []string{"bash", "-c", script, outside}).run()
		if !strings.Contains(tr.stderr.String(), "a hidden run was stopped") {
			t.Errorf("%s: no run was stopped", trap)
		}
		files, _ := filepath.Glob(filepath.Join(outside, "*"))
		for _, file := range files {
			if text, err := os.ReadFile(file); string(text) != "ab" {
				t.Errorf("%s: the user's file holds %q, %v", trap, text, err)
			}
		}
	}
}

func TestSignalDuringHiddenRun(t *testing.T) {
	// Only a hidden run finds the mark. It opens the pipe, and then waits for ever.
	const script = `d=$(mktemp -d); (sleep 0.2; :) & rm -r "$d"; wait
		if [ -e mark ]; then mkdir scratch; echo >pipe; sleep 1000; fi; : >mark`
	tr := newTrial(t, patient, []string{"bash", "-c", script})
	must(t, syscall.Mkfifo(filepath.Join(tr.Dir, "pipe"), 0o600))
	tr.start()
	_, err := os.ReadFile(filepath.Join(tr.Dir, "pipe"))
	must(t, errors.Join(err, tr.Process.Signal(syscall.SIGTERM)))
	tr.wait()
	_, err = os.Stat(filepath.Join(tr.Dir, "scratch"))
	if tr.status != 128+int(syscall.SIGTERM) || tr.Status != 0 || tr.Verdict != finding.Inconclusive || err == nil {
		t.Errorf("status %d and verdict %s; its directory: %v", tr.status, tr.Verdict, err)
	}
}

func TestChildOfAGoProgramIsNotInterrupted(t *testing.T) {
	for name, tr := range map[string]*trial{
		"go test": suiteTrial(t, "TestRunsInterrupted"),
		"binary":  newTrial(t, nil, suite(t, "TestRunsInterrupted")),
	} {
		if tr.run().status != 0 {
			t.Errorf("%s: status %d", name, tr.status)
		}
	}
}

func TestSetuidProgramKeepsItsPrivilege(t *testing.T) {
	const nobody = 65534
	dir, err := os.MkdirTemp("/tmp", "setuid")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	probe, _ := exec.LookPath("probe")
	id, _ := exec.LookPath("id")
	must(t, exec.Command("cp", "-L", probe, id, dir).Run())
	must(t, errors.Join(os.Chmod(dir, 0o777), os.Chmod(dir+"/probe", 0o755), os.Chmod(dir+"/id", 0o755|os.ModeSetuid)))
	var user *syscall.SysProcAttr
	if os.Getuid() == 0 {
		user = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	plain := exec.Command(dir+"/id", "-u")
	plain.SysProcAttr = user
	want, err := plain.Output()
	must(t, err)
	for _, trap := range []string{"auto", "seccomp"} {
		saved := filepath.Join(dir, trap+".json")
		tr := newTrial(t, []string{"--trap", trap, "--json", saved}, []string{"env", "./id", "-u"})
		tr.Path, tr.Dir, tr.saved, tr.Env, tr.SysProcAttr = dir+"/probe", dir, saved, append(tr.Env, "TMPDIR="+dir), user
		tr.run()
		kept := tr.stdout.String() == string(want) && len(tr.Notes) == 1
		if told := strings.Contains(tr.stderr.String(), "without its privilege"); told != (trap == "seccomp") || (!told && !kept) {
			t.Errorf("under --trap %s, it printed %q and not %q, with the notes %v", trap, &tr.stdout, want, tr.Notes)
		}
	}
}

// The fixture has a module of its own that runs specs as Ginkgo does.
func TestSpecIsNamed(t *testing.T) {
	for _, flags := range [][]string{nil, {"--force", "late"}} {
		tr := suiteTrial(t, "TestShelf", flags...)
		tr.Dir = fixture(t, "specs")
		if f := tr.run().only(finding.Race); f.Test != "TestShelf/a shelf saves its index" {
			t.Errorf("with %v, the test is %q", flags, f.Test)
		}
	}
}
