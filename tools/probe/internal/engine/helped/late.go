package helped

import (
	"cmp"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
)

// addFindings adds what the order of events shows, and the other engine has not reported.
func (s *story) addFindings(r *finding.Report) {
	late := s.lateWrites()
	// From outside, only the directory that came back was seen.
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		sameDir := func(other finding.Finding) bool { return helpers.Inside(other.Dir, f.Dir) }
		return f.Kind == finding.Race && f.PID == 0 && slices.ContainsFunc(late, sameDir)
	})
	type key struct {
		kind       finding.Kind
		cause, dir string
	}
	known := map[key]bool{}
	for _, f := range r.Findings {
		known[key{f.Kind, f.Cause, f.Dir}] = !f.Tentative
	}
	for _, f := range slices.Concat(late, s.unwaitedKills(), s.openFiles()) {
		if k := (key{f.Kind, f.Cause, f.Dir}); !known[k] && !f.Tainted {
			known[k] = true
			r.Findings = append(r.Findings, f)
		}
	}
	dropExplained(r)
}

// dropExplained makes a writer that was late one cause, though it also has its file open, or lives on.
func dropExplained(r *finding.Report) {
	type place struct {
		pid int
		dir string
	}
	late := map[place]bool{}
	for _, f := range r.Findings {
		if f.Kind != finding.Race || f.Language == "" || f.Tentative {
			continue
		}
		late[place{f.PID, f.Dir}] = true
		for _, p := range append([]finding.Process{f.Process}, f.Ancestry...) {
			if f.Writer == finding.Child && (p.PID == f.PID || p.SpawnedAt != nil) {
				late[place{pid: p.PID}] = true
			}
		}
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		return f.Kind != finding.Race && (late[place{f.PID, f.Dir}] || late[place{pid: f.PID}])
	})
}

func (s *story) lateWrites() (findings []finding.Finding) {
	reused := map[*helpers.Removal]bool{}
	for _, w := range s.writes {
		removals := s.removalsAround(w)
		test := s.keeper(w.Path)
		if w.wasCutOff() || (len(removals) == 0 && !test.EndedBefore(w.landed.Pos)) {
			continue
		}
		who := s.writerOf(w)
		if who.byRunner || who.language == "" {
			continue
		}
		i := slices.IndexFunc(removals, func(rm *helpers.Removal) bool { return !reused[rm] && s.isLate(w, who, rm) })
		switch {
		case i >= 0:
			findings = append(findings, s.lateFor(w, who, removals[i]))
		case len(removals) > 0:
			for _, rm := range removals {
				reused[rm] = reused[rm] || (w.Pos > rm.Done && !w.Failed)
			}
		case outlives(w, who, test):
			f := raceOf(w, test.Keep, test.End)
			f.Outcome = finding.Kept
			who.test = test
			s.describeRace(&f, who, nil)
			findings = append(findings, f)
		}
	}
	return findings
}

// removalsAround returns the removals that w may be late for, outermost first.
func (s *story) removalsAround(w *write) (removals []*helpers.Removal) {
	for dir := range around(w.Path) {
		before, after := s.removalBefore(dir, w.landed.Pos+1)
		if after != nil && slices.Contains(after.Missing, w.Write) {
			before = after
		}
		if before != nil {
			removals = append(removals, before)
		}
	}
	slices.Reverse(removals)
	return removals
}

// isLate reports whether the program did not mean a write to follow the start of a removal.
func (s *story) isLate(w *write, who writer, rm *helpers.Removal) bool {
	unique := s.isUnique(rm.Path)
	related := who.PID == rm.Process.PID || (who.start.Act != nil && who.start.Process == rm.Process)
	overlaps := w.Pos < rm.Done
	switch {
	case rm.Stack.ByRunner && rm.Test == nil:
		return false
	case !s.tidiesUp(rm):
		// A test may begin by clearing a shared directory, and meet what the one before has left.
		return related && overlaps && who.test.EndedBefore(rm.Pos)
	case !unique && (!related || (w.Path == rm.Path && !who.test.EndedBefore(w.Pos))):
		// Workers may share a fixed name, and a directory that is made again may be a lock.
		return false
	case overlaps:
		// It cannot have waited for the removal, nor the removal for it.
		return true
	case !unique:
		// The next test may use the name. Only work of an earlier one that finds it gone is late.
		return who.test.EndedBefore(w.Pos) && (w.Failed || w.Op == "mkdir")
	}
	setOffBefore := precedes(w, who, rm)
	if owner := cmp.Or(rm.Test, who.test); owner.EndedBefore(w.Pos) {
		return who.test == owner || setOffBefore
	}
	// A test that is still running may have removed the directory to see what its timer or its child does then.
	return setOffBefore && (rm.Hook || rm.Test == nil)
}

// precedes reports whether the work that has made a write was set off before a removal, which is not its own.
func precedes(w *write, who writer, rm *helpers.Removal) bool {
	if w.Process == rm.Process {
		return w.Origin.How != "" && w.Origin != rm.Origin && w.Origin.Since < rm.ID
	}
	return who.start.Act != nil && who.start.Pos < rm.Pos
}

// outlives reports whether a write in the directory of a test that has ended is that test's own background work.
// A later test may go back to the directory on purpose.
func outlives(w *write, who writer, test *helpers.Test) bool {
	if who.start.Act != nil {
		return who.test == test
	}
	if w.Process == nil {
		return w.Background // a thread of some native library's
	}
	// A thread that serves many tests has logged its call while this one ran.
	return (w.Origin.How != "" && w.Test == test) || (w.Background && w.Pos < test.End.Pos)
}

func raceOf(w *write, dir string, since helpers.Moment) finding.Finding {
	return finding.Finding{
		Kind: finding.Race, Severity: finding.Warning, Outcome: finding.Succeeded, Dir: dir, Path: w.Path, Op: w.Op,
		AfterMS: float64(max(w.landed.At.Sub(since.At), 0).Microseconds()) / 1000,
	}
}

func (s *story) lateFor(w *write, who writer, rm *helpers.Removal) finding.Finding {
	f := raceOf(w, rm.Path, rm.Moment)
	graded := *rm
	graded.Failed = rm.Failed && w.landed.Pos < rm.Done // or else it failed for another reason
	s.describeRace(&f, who.within(w, rm), &graded)
	return f
}
