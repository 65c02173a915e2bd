package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func (tr *trial) wantNoFailureShown() *trial {
	tr.t.Helper()
	if tr.Status != 0 || strings.Contains(tr.stdout.String(), "FAIL") {
		tr.t.Errorf("the run that the user sees ended with status %d", tr.Status)
	}
	return tr
}

func TestWhichTestsAreRunAgain(t *testing.T) {
	tests := "(TestSoundSleepsThenAsserts|TestSoundOnlyMakesDirectory|TestRacyTimer)"
	tr := hookedTrial(t, "hooked", tests).run().wantNoFailureShown()
	var got []string
	for _, rerun := range tr.SecondRun {
		got = append(got, rerun.Test+" "+string(rerun.Result))
	}
	if want := []string{"TestRacyTimer finding", "TestSoundSleepsThenAsserts passed"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if f := tr.only(finding.Race); !f.Forced || !f.SecondRun || f.Package != "example.com/hooked" || tr.status != 1 {
		t.Errorf("status %d with %+v", tr.status, f)
	}
}

func TestNoteNamesTheWriteThatATestReliesOn(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestSoundSleepsThenAsserts").run()
	tr.wantClean()
	if len(tr.Notes) != 1 || tr.Notes[0].Test != "TestSoundSleepsThenAsserts" || !strings.HasPrefix(functions(tr.Notes[0].Stack), "save") {
		t.Errorf("the notes are %+v", tr.Notes)
	}
}

func TestNoteOnATestThatAnyDelayFailsIsPrinted(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestCountsAfterStop").run().wantNoFailureShown()
	if text := tr.stderr.String(); tr.status != 0 || strings.Count(text, "NOTE") != 1 || !strings.Contains(text, "started by") {
		t.Errorf("status %d, and no note with a culprit", tr.status)
	}
}

func TestRaceIsFoundInTestThatReliesOnASleep(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestSleepsForFlagAndRaces").run().wantNoFailureShown()
	if f := tr.only(finding.Race); !f.Forced || f.Writer != finding.Timer || !strings.Contains(f.Replay, "--force early") {
		t.Errorf("got %+v", f)
	}
}

func TestPanicInHiddenRunCostsNoOtherTestItsTurn(t *testing.T) {
	tr := hookedTrial(t, "hooked", "(TestSoundWatchdogThatPanics|TestSharesCauseA)").run().wantNoFailureShown()
	if f := tr.only(finding.Race); f.Test != "TestSharesCauseA" || len(tr.Doubts) > 0 {
		t.Errorf("got %+v and the doubts %v", f, tr.Doubts)
	}
}

func TestHiddenRunThatHangsIsEnded(t *testing.T) {
	hookedTrial(t, "hooked", "TestHangsWhenDelayed", "--settle", "1s").run().wantClean()
}

func TestEarlyModeFindsWhatStarvingHides(t *testing.T) {
	// With one processor, nothing but the mode decides who goes first.
	early := hookedTrial(t, "hooked", "TestChecksFirst")
	late := hookedTrial(t, "hooked", "TestChecksFirst", "--force", "late")
	for _, tr := range []*trial{early, late} {
		tr.Env = append(tr.Env, "GOMAXPROCS=1")
	}
	late.run().wantClean()
	if f := early.run().only(finding.Race); !f.Forced || !strings.Contains(f.Replay, "--force early") {
		t.Errorf("got %+v", f)
	}
}

func TestEarlyModeIsTriedForAWorkerThatHasGoneAlready(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestChecksFirstAndGoes")
	tr.Env = append(tr.Env, "GOMAXPROCS=1")
	tr.run().only(finding.Race)
}

func TestLoopThatADeadlineEnds(t *testing.T) {
	if f := hookedTrial(t, "hooked", "TestLastTurn").run().wantNoFailureShown().only(finding.Race); !f.Forced {
		t.Errorf("got %+v", f)
	}
}

func TestDirectoriesThatAreNotTemporary(t *testing.T) {
	for _, test := range []string{"TestOrdinaryDirectory", "TestDirectoryBelowShared"} {
		tr := hookedTrial(t, "hooked", test)
		tr.Env = append(tr.Env, "HOOKED_SHARED=1")
		if f := tr.run().wantNoFailureShown().only(finding.Race); f.Outcome != finding.Failed || f.Test != test {
			t.Errorf("got %+v", f)
		}
		if _, err := os.Stat(filepath.Join(tr.Dir, "out")); err == nil {
			t.Error("the forced removal has left its directory behind")
		}
	}
}

func TestFileThatTheCollectorClosedIsLeaked(t *testing.T) {
	if f := hookedTrial(t, "hooked", "TestCollectedFile").run().only(finding.OpenFile); filepath.Base(f.Path) != "leaked" || f.Outcome != finding.Collected {
		t.Errorf("got %+v", f)
	}
}

func TestRaceIsNotBlamedForAnotherFailure(t *testing.T) {
	for _, flags := range [][]string{nil, {"--force", "late"}} {
		tr := hookedTrial(t, "hooked", "TestFailsAndDropsRemovalError", flags...).run()
		if f := tr.only(finding.Race); f.Outcome == finding.Failed || f.Severity != finding.Warning || tr.Status != 1 {
			t.Errorf("with %v: status %d with %+v", flags, tr.Status, f)
		}
	}
}

func TestOneCauseListsAllItsTests(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestSharesCause.").run()
	f := tr.only(finding.Race)
	const list = "TestSharesCauseA, TestSharesCauseB"
	if strings.Join(f.Tests, ", ") != list || f.Count != 2 || !strings.Contains(tr.stderr.String(), "in 2 tests: "+list) {
		t.Errorf("got %+v", f)
	}
}

func TestStackOfStandardFunctionIsOneFrame(t *testing.T) {
	if f := hookedTrial(t, "hooked", "TestRacyMkdirTemp").run().only(finding.Race); functions(f.Stack) != "os.MkdirTemp" {
		t.Errorf("the stack is %s", functions(f.Stack))
	}
}

// wantOneRunCounted takes a trial whose command adds a line to a file, and has a race that only a hidden run shows.
func (tr *trial) wantOneRunCounted() {
	tr.t.Helper()
	tr.only(finding.Race)
	if count, err := os.ReadFile(filepath.Join(tr.Dir, "count")); string(count) != "ran\n" {
		tr.t.Errorf("the user's file holds %q, %v", count, err)
	}
	if logs, _ := filepath.Glob(filepath.Join(tr.Dir, "log*")); len(logs) != 1 {
		tr.t.Errorf("the logs are %q", logs)
	}
}

func TestHiddenRunChangesNoFileOfTheUsers(t *testing.T) {
	hookedTrial(t, "hooked", "TestKeepsCount").run().wantOneRunCounted()
}

func TestHiddenRunIsStoppedAtAFileOutsideTheProject(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestKeepsCount")
	outside := t.TempDir()
	tr.Env = append(tr.Env, "HOOKED_COUNT_IN="+outside)
	tr.run()
	count, err := os.ReadFile(filepath.Join(outside, "count"))
	if string(count) != "ran\n" || !strings.Contains(tr.stderr.String(), "INCONCLUSIVE a hidden run was stopped") {
		t.Errorf("the verdict is %s, and the user's file holds %q, %v", tr.Verdict, count, err)
	}
}

func TestHiddenRunIncludesTheTestsThatASuspectNeeds(t *testing.T) {
	f := hookedTrial(t, "hooked", "TestInOrder.*").run().wantNoFailureShown().only(finding.Race)
	if f.Test != "TestInOrderSecond" {
		t.Errorf("got %+v", f)
	}
	f = hookedTrial(t, "hooked", "TestSubtestsInOrder").run().only(finding.Race)
	if !f.Forced || strings.Contains(f.Replay, "second") {
		t.Errorf("got %+v", f)
	}
}

func TestHiddenRunIncludesALaterTestThatLooksForTheWrite(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestAcross.*")
	tr.Env = append(tr.Env, "HOOKED_SHARED=1")
	tr.run().wantClean()
}

func TestHiddenRunLeavesNoTemporaryFile(t *testing.T) {
	tr := hookedTrial(t, "hooked", "TestRacyTimer")
	temp := t.TempDir()
	tr.Env = append(tr.Env, "TMPDIR="+temp, "TMP="+temp)
	tr.run().only(finding.Race)
	if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
		t.Errorf("%v is left, %v", left, err)
	}
}

func TestRunThatWatchedNothingSaysSo(t *testing.T) {
	if tr := hookedTrial(t, "hooked", "TestSoundSleepsOnly").run(); tr.stderr.String() == "" || !tr.saysOnlyThatNothingWasRemoved() {
		t.Error("it does not")
	}
}
