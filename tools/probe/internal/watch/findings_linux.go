package watch

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// conclude grades what the run has shown.
func (w *watcher) conclude(r *report.Report, survivors []survivor) {
	result := w.machine.Result()
	r.Directories = w.removals

	// A process that wrote late is one cause, whatever else it did.
	lateWriters := map[*trace.Process]bool{}
	for _, race := range result.Races {
		if race.Head != race.Removal.Owner.Process {
			lateWriters[race.Head] = true
		}
	}
	outlived := map[*trace.Process]bool{}
	for _, s := range survivors {
		for p := &s.Process; p != nil; p = p.Parent() {
			outlived[p] = true
		}
	}
	for _, race := range result.Races {
		r.Findings = append(r.Findings, raceFinding(race, lateWriters[race.Head] && outlived[race.Head]))
	}
	for _, f := range w.openFiles {
		if f.removal.Confirmed && !descendsFromAny(f.holder.Process, lateWriters) {
			r.Findings = append(r.Findings, fileFinding(f))
		}
	}
	r.Findings = append(r.Findings, survivorFindings(survivors, lateWriters)...)

	if sig := w.interruption(); sig != nil {
		w.gaps.doubt(fmt.Sprintf("the run was cut short (%v), and this report covers only what came before", sig))
	} else if w.tree.Status.ExitStatus() != 0 {
		w.doubtDelays(result)
	}
	w.noteLimits(result)
	r.Doubts, r.Notes = w.gaps.doubts, w.gaps.notes
}

// interruption returns the signal that cut the run short, or nil. One that is
// sent to the whole job can end the command before the probe hears of it.
func (w *watcher) interruption() os.Signal {
	if w.stoppedBy != nil {
		return w.stoppedBy.Signal
	}
	if sig := w.tree.Status.Signal(); sig == unix.SIGINT || sig == unix.SIGTERM || sig == unix.SIGHUP || sig == unix.SIGQUIT {
		return sig
	}
	return nil
}

func descendsFromAny(p *trace.Process, set map[*trace.Process]bool) bool {
	for ; p != nil && !set[p]; p = p.Parent() {
	}
	return p != nil
}

// located describes an actor, with source files as an editor can open them.
func located(a trace.Actor) report.Culprit {
	c := culprit(a)
	for p := a.Process; p != nil; p = p.Parent() {
		locate(&c, p.Dir)
	}
	return c
}

// failed reports whether a's test, or failing that its process, may have failed.
func failed(a trace.Actor) bool {
	return !a.Process.Passed && (a.Test == nil || !a.Test.Passed)
}

func raceFinding(race *policy.Race, outlived bool) report.Finding {
	rm, write := race.Removal, race.Write
	f := report.Finding{
		Kind: report.Race, Severity: report.Warning, Outcome: outcome(race),
		Test: cmp.Or(testOf(rm.Owner), testOf(rm.Maker)), Dir: rm.Dir, Path: write.Path, Op: write.Op.String(),
		AfterMS: float64(max(race.After, 0).Microseconds()) / 1000, Culprit: located(write.Actor),
	}
	f.Forced = f.Outcome == report.Failed || f.Outcome == report.Dropped
	f.Cause = goroutineCause(f.Culprit)
	switch {
	case race.Head != rm.Owner.Process:
		f.Writer, f.Cause = report.Child, processCause(race.Head)
	case !write.IsGo():
		f.Writer, f.Cause = report.Task, processCause(race.Head)
	case write.Foreground:
		f.Writer = report.Self
	case startedBy(write.Actor, "time.goFunc"):
		f.Writer, f.StartedBy = report.Timer, nil
	default:
		f.Writer = report.Goroutine
	}
	// Package testing checks its removal and does not retry it, so another's
	// write fails the test whenever it lands at the right moment.
	couldFail := rm.By.Within(trace.TestRemoval) && f.Writer != report.Self || outlived
	if f.Outcome == report.Failed || f.Outcome == report.Succeeded && couldFail {
		f.Severity = report.Error
	}
	return f
}

func outcome(race *policy.Race) report.Outcome {
	owner := race.Removal.Owner
	switch {
	case race.Broke == nil:
		return report.Succeeded
	case race.Broke.Within(trace.TestRemoval):
		return report.Failed
	case race.Retried:
		return report.Retried
	case failed(owner):
		return report.Failed
	}
	return report.Dropped
}

func fileFinding(file openFile) report.Finding {
	rm := file.removal
	f := report.Finding{
		Kind: report.OpenFile, Severity: report.Warning, Test: cmp.Or(testOf(rm.Owner), testOf(rm.Maker)),
		Dir: rm.Dir, Path: file.path, Op: "open", Culprit: located(file.holder),
	}
	if f.Cause = processCause(file.holder.Process); len(f.Stack) > 0 {
		// Helpers open files for many callers, so the two innermost frames are the cause.
		f.Cause = fmt.Sprint(f.Stack[:min(len(f.Stack), 2)])
	}
	return f
}

// survivorFindings returns one finding for each surviving tree.
func survivorFindings(survivors []survivor, lateWriters map[*trace.Process]bool) (findings []report.Finding) {
	tree := map[*trace.Process]int{} // the finding that each is part of
	for _, s := range survivors {
		if descendsFromAny(&s.Process, lateWriters) {
			continue
		}
		if i, ok := tree[s.Parent()]; ok {
			tree[&s.Process] = i
			findings[i].Children = append(findings[i].Children, describe(&s.Process))
			continue
		}
		tree[&s.Process] = len(findings)
		findings = append(findings, report.Finding{
			Kind: report.Survivor, Severity: report.Warning, Outcome: s.outcome, Test: testOf(s.StartedBy),
			Culprit: located(trace.Actor{Process: &s.Process}),
			Cause:   fmt.Sprint(s.PID), // each is named, so that each can be dealt with
		})
	}
	return findings
}

// doubtDelays owns up to each failure that a delay may have caused, unless a
// forced race accounts for it.
func (w *watcher) doubtDelays(result policy.Result) {
	for _, d := range result.Delays {
		explains := func(race *policy.Race) bool {
			owner := race.Removal.Owner
			return outcome(race) == report.Failed && owner.Process == d.Owner.Process &&
				(d.Owner.Test == nil || owner.Test == nil || owner.Test == d.Owner.Test)
		}
		if !failed(d.Owner) || slices.ContainsFunc(result.Races, explains) {
			continue
		}
		test := testOf(d.Owner)
		if d.Owner.Test != nil && !d.Owner.Test.Failed {
			test = "" // it may have been another
		}
		addOnce(&w.gaps.doubts, report.Doubt{Test: test, Culprit: located(d.Call.Actor), Text: fmt.Sprintf(
			"%s failed after the probe had delayed the %v of %s by %v, so the probe may have caused the failure\n"+
				"If it passes without the probe, it relies on time passing, as with a sleep. Make it wait for the event itself.",
			report.Safe(cmp.Or(test, "the command")), d.Call.Op, report.Safe(d.Call.Path), d.For.Round(100*time.Microsecond))})
	}
}

func (w *watcher) noteLimits(result policy.Result) {
	for _, call := range result.Hidden {
		addOnce(&w.gaps.notes, report.Doubt{Culprit: located(call.Actor), Text: fmt.Sprintf(
			"could not check the %v of %s: holding it blocked the test on a mutex, which would hide a race", call.Op, report.Safe(call.Path))})
	}
	if result.Truncated {
		w.gaps.note(fmt.Sprintf("only the first %d races were kept", policy.MaxResults))
	}
	if w.tree.Yielded {
		w.gaps.note("part of the command was left to a debugger, a sanitizer or another probe, and was not watched")
	}
}
