package linux

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// conclude grades what the run has shown.
func (w *watcher) conclude(r *finding.Report, survivors []engine.Survivor) {
	result := w.machine.Result()
	r.Directories = w.removals
	// Only the hooks can change the order that a weak suspect is about.
	suspects := slices.DeleteFunc(result.Suspects, func(s policy.Suspect) bool { return s.Weak })
	r.Suspect = len(suspects) > 0
	r.Names = topLevelNames(suspects)
	r.Stopped = w.stoppedAt
	for orphan := range w.tree.Orphans {
		r.Orphans = append(r.Orphans, w.clock.began(orphan.Started))
	}
	slices.Sort(r.Orphans)
	r.Epoch = w.clock.start.Add(-w.clock.base)

	// A process that wrote late is one cause, whatever else it did.
	lateWriters := map[*trace.Process]bool{}
	for _, race := range result.Races {
		if race.Head != race.Removal.Owner.Process {
			lateWriters[race.Head] = true
		}
	}
	outlived := map[*trace.Process]bool{}
	for _, s := range survivors {
		for p := s.Process; p != nil; p = p.Parent() {
			outlived[p] = true
		}
	}
	for _, race := range result.Races {
		r.Findings = append(r.Findings, grade.Race(race, lateWriters[race.Head] && outlived[race.Head]))
	}
	for _, f := range w.openFiles {
		if f.Removal.Confirmed && !descendsFromAny(f.Holder.Process, lateWriters) {
			r.Findings = append(r.Findings, grade.OpenFile(f))
		}
	}
	wroteLate := func(s engine.Survivor) bool { return descendsFromAny(s.Process, lateWriters) }
	r.Findings = append(r.Findings, engine.SurvivorFindings(slices.DeleteFunc(survivors, wroteLate))...)

	sig := w.interruption()
	if sig == nil && w.tree.Status.ExitStatus() != 0 {
		doubts := &w.gaps.doubts
		if w.Limits.Spare {
			doubts = &r.Delays
		}
		w.doubtDelays(doubts, result)
	}
	w.noteLimits(result)
	r.Doubts = w.gaps.doubts
	r.Notes = w.gaps.notes
	if sig != nil {
		r.Interrupt(sig)
	}
}

// topLevelNames returns nil if the test of any suspect is not known.
func topLevelNames(suspects []policy.Suspect) (names []string) {
	for _, s := range suspects {
		if s.Test == nil || s.Shared {
			return nil
		}
		top, _, _ := strings.Cut(s.Test.Name, "/")
		names = append(names, top)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// interruption returns the signal that cut the run short, or nil.
func (w *watcher) interruption() os.Signal {
	if w.stoppedBy != nil {
		return w.stoppedBy.Signal
	}
	return engine.Interruption(syscall.WaitStatus(*w.tree.Status))
}

func descendsFromAny(p *trace.Process, set map[*trace.Process]bool) bool {
	for ; p != nil && !set[p]; p = p.Parent() {
	}
	return p != nil
}

// doubtDelays owns up to each failure that a delay may have caused, unless a
// forced race accounts for it.
func (w *watcher) doubtDelays(doubts *[]finding.Doubt, result policy.Result) {
	for _, d := range result.Delays {
		explains := func(race *policy.Race) bool {
			owner := race.Removal.Owner
			return grade.Outcome(race) == finding.Failed && owner.Process == d.Owner.Process &&
				(d.Owner.Test == nil || owner.Test == nil || owner.Test == d.Owner.Test)
		}
		if !grade.MayHaveFailed(d.Owner) || slices.ContainsFunc(result.Races, explains) {
			continue
		}
		test := grade.TestOf(d.Owner)
		if d.Owner.Test != nil && !d.Owner.Test.Failed {
			test = "" // it may have been another
		}
		finding.AddOnce(doubts, grade.Delay(test, d))
	}
}

func (w *watcher) noteLimits(result policy.Result) {
	for _, call := range result.Hidden {
		finding.AddOnce(&w.gaps.notes, grade.Hidden(call))
	}
	if result.Truncated {
		finding.AddOnce(&w.gaps.notes, grade.Truncated())
	}
	if w.tree.Yielded {
		w.gaps.note("part of the command was left to a debugger, a sanitizer or another probe, and was not watched")
	}
}
