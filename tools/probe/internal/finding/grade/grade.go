// Package grade turns what the policy saw into findings, in the same way for
// every engine.
package grade

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/cause"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// MayHaveFailed reports whether a's test, or failing that its process, may have failed.
func MayHaveFailed(a trace.Actor) bool {
	return !a.Process.Passed && (a.Test == nil || !a.Test.Passed)
}

// Race grades a race. Outlived says that its writer outlived the command.
func Race(race *policy.Race, outlived bool) finding.Finding {
	rm := race.Removal
	write := race.Write
	f := finding.Finding{
		Kind: finding.Race, Severity: finding.Warning, Outcome: Outcome(race),
		Test: cmp.Or(TestOf(rm.Owner), TestOf(rm.Maker)),
		Dir:  filepath.FromSlash(rm.Dir), Path: filepath.FromSlash(write.Path), Op: write.Op.String(),
		AfterMS: float64(max(race.After, 0).Microseconds()) / 1000, Culprit: Located(write.Actor),
	}
	f.Forced = f.Outcome == finding.Failed || f.Outcome == finding.Dropped
	f.Tainted = tainted(rm)
	f.Remover = rm.Owner.Goroutine.ID
	f.WriteAt = write.At
	midTest := rm.By.IsGo() && !rm.By.Within(trace.Cleanup|trace.Deferred)
	// A directory that is made again may be a lock, which programs take turns at.
	f.Tentative = rm.Temp == trace.NotTemp && f.Outcome != finding.Failed && (midTest || write.Path == rm.Dir)
	if f.Forced && !rm.Adopted {
		f.Leftover = f.Dir
	}
	switch {
	case race.Head != rm.Owner.Process:
		f.Writer = finding.Child
	case !write.IsGo():
		f.Writer = finding.Task
	case write.Foreground:
		f.Writer = finding.Self
	case startedBy(write.Actor, trace.TimerStart):
		f.Writer = finding.Timer
	default:
		f.Writer = finding.Goroutine
	}
	// Package testing checks its removal and does not retry it, so another's
	// write fails the test whenever it lands at the right moment.
	couldFail := (rm.By.Within(trace.TestRemoval) && f.Writer != finding.Self) || outlived
	if f.Outcome == finding.Failed || (f.Outcome == finding.Succeeded && couldFail) {
		f.Severity = finding.Error
	}
	f.Cause = cause.Key(f)
	return f
}

// tainted reports whether a removal came after its test had failed, or may have.
func tainted(rm *policy.Removal) bool {
	inTest := rm.Owner.Test != nil && rm.Owner.Test.Name != "" && rm.By.IsGo()
	return rm.Failed || (!inTest && MayHaveFailed(rm.Owner))
}

// Outcome returns what became of a race's removal.
func Outcome(race *policy.Race) finding.Outcome {
	owner := race.Removal.Owner
	switch {
	case race.Broke == nil:
		return finding.Succeeded
	case race.Broke.Within(trace.TestRemoval):
		return finding.Failed
	case race.Retried:
		return finding.Retried
	case MayHaveFailed(owner) && !race.Removal.Failed:
		return finding.Failed
	}
	return finding.Dropped
}

// OpenFile grades a file that was open at a removal.
func OpenFile(file policy.OpenFile) finding.Finding {
	rm := file.Removal
	f := finding.Finding{
		Kind: finding.OpenFile, Severity: finding.Warning, Test: cmp.Or(TestOf(rm.Owner), TestOf(rm.Maker)),
		Dir: filepath.FromSlash(rm.Dir), Path: filepath.FromSlash(file.Path), Op: "open", Culprit: Located(file.Holder),
	}
	f.Tainted = tainted(rm)
	f.Remover = rm.Owner.Goroutine.ID
	f.Forced = file.Blocked
	if file.Collected {
		f.Outcome = finding.Collected
	}
	if f.Forced && (rm.By.Within(trace.TestRemoval) || MayHaveFailed(rm.Owner)) {
		f.Severity = finding.Error
		f.Outcome = finding.Failed
	}
	f.Cause = cause.Key(f)
	return f
}

// Use grades a goroutine's use of a test that did not wait for it.
func Use(use policy.LateUse) finding.Finding {
	f := finding.Finding{
		Kind: finding.LateUse, Severity: finding.Warning, Outcome: finding.Succeeded, Forced: use.Panicked,
		Test: use.Name, Op: use.Method, Writer: finding.Goroutine, Culprit: Located(use.Actor),
	}
	f.Cause = cause.Key(f)
	f.Tainted = use.Failed
	if startedBy(use.Actor, trace.TimerStart) {
		f.Writer = finding.Timer
	}
	if use.CanPanic {
		f.Severity = finding.Error
	}
	if use.Panicked {
		f.Outcome = finding.Failed
	}
	return f
}

// Delay is the note on a failure that a delay may have caused. Test is "" if it is
// not known which one failed.
func Delay(test string, d *policy.Delay) finding.Doubt {
	what := "its goroutines"
	var c finding.Culprit
	if d != nil {
		what = fmt.Sprintf("the %v of %s", d.Call.Op, display.Safe(filepath.FromSlash(d.Call.Path)))
		if d.Call.Op == trace.Use {
			what = "a goroutine's call to it"
		}
		if d.For > 0 {
			what += fmt.Sprint(" by ", d.For.Round(100*time.Microsecond))
		}
		c = Located(d.Call.Actor)
	}
	return finding.Doubt{Test: test, Culprit: c, Text: fmt.Sprintf(
		"%s failed after the probe had delayed %s, so the probe may have caused the failure\n"+
			"If it passes otherwise, it relies on timing, as with a sleep. Make it wait for the event itself.",
		display.Safe(cmp.Or(test, "the command")), what)}
}

// Hidden is the note on a write that the test waited for through a mutex.
func Hidden(call trace.Call) finding.Doubt {
	return finding.Doubt{Locked: true, Culprit: Located(call.Actor), Text: fmt.Sprintf(
		"could not check the %v of %s: holding it blocked the test on a mutex, which would hide a race",
		call.Op, display.Safe(filepath.FromSlash(call.Path)))}
}

// Truncated is the note on a run with too many races.
func Truncated() finding.Doubt {
	return finding.Doubt{Text: fmt.Sprintf("only the first %d races were kept", policy.MaxResults)}
}

// SetOrigin tells a finding where its goroutine came from, given an actor that
// has nothing else on its stack.
func SetOrigin(f *finding.Finding, origin trace.Actor) {
	c := Located(origin)
	f.StartedBy = c.StartedBy
	f.ArmedAt = c.ArmedAt
	f.Cause = cause.Key(*f)
}
