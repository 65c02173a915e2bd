package leak

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
)

// A Judge sorts out the leftovers of one package.
type Judge struct {
	// Twice, if set, runs some tests twice in one process, and returns what they leave. It is not ok unless they pass.
	Twice func(tests []string, manner census.Manner) (left []finding.Leftover, ok bool)
	// Known, if set, reports whether the user knows of a leak, which then needs no proof.
	Known func(finding.Finding) bool
}

// A Verdict is what has come of some leftovers.
type Verdict struct {
	Leaks   []finding.Finding // those of one cause have the same Cause, and the one that says most comes first
	Notes   []string          // on those that may or may not be leaks
	Settled map[string]bool   // the Cause of each leftover that is a leak, or is none
}

// A kin is the leftovers that the same code has started.
type kin []finding.Leftover

func kinsOf(left []finding.Leftover) map[string]kin {
	kins := map[string]kin{}
	for _, l := range left {
		kins[l.Cause] = append(kins[l.Cause], l)
	}
	return kins
}

// staying returns those that nothing can end.
func (k kin) staying() kin {
	return slices.DeleteFunc(slices.Clone(k), func(l finding.Leftover) bool { return !l.Stays })
}

// passes counts the runs of a test that have left one, as under -count.
func (k kin) passes() int {
	passes := map[int]bool{}
	for _, l := range k {
		passes[l.Pass] = true
	}
	return len(passes)
}

// each returns something of each of them, sorted and with no repeats.
func (k kin) each(of func(finding.Leftover) string) (all []string) {
	for _, l := range k {
		all = append(all, of(l))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (k kin) tests() []string { return k.each(func(l finding.Leftover) string { return top(l.Test) }) }

// quickest returns the one whose test is the cheapest to run again.
func (k kin) quickest() finding.Leftover {
	if staying := k.staying(); len(staying) > 0 {
		k = staying
	}
	return slices.MinFunc(k, func(a, b finding.Leftover) int { return cmp.Compare(a.Took, b.Took) })
}

func (j Judge) needsNoProof(k kin) bool {
	isUnreachable := func(l finding.Leftover) bool { return l.Unreachable }
	isNew := func(l finding.Leftover) bool { return j.Known == nil || !j.Known(l.Finding) }
	return slices.ContainsFunc(k, isUnreachable) || k.staying().passes() > 1 || !slices.ContainsFunc(k, isNew)
}

// Decide runs tests again only for what it cannot tell otherwise.
func (j Judge) Decide(left []finding.Leftover) Verdict {
	v := Verdict{Settled: map[string]bool{}}
	var leaks, doubtful []kin
	kins := kinsOf(left)
	for _, cause := range slices.Sorted(maps.Keys(kins)) {
		if k := kins[cause]; j.needsNoProof(k) {
			leaks = append(leaks, k)
		} else {
			doubtful = append(doubtful, k)
		}
	}
	again, ok := j.runTwice(doubtful)
	for _, k := range doubtful {
		second := again[k[0].Cause]
		switch {
		case !ok && len(k.staying().tests()) > 1, second.staying().passes() > 1:
			leaks = append(leaks, k)
		case !ok:
			v.note(k, "Its test could not be run twice, to see whether it is started once for the whole process")
		case second.passes() == 1 && len(second.staying()) > 0:
			v.Settled[k[0].Cause] = true // it is started once, or each takes the place of the last
		case len(second) > 0:
			v.note(k, "It may yet end by itself")
		case len(k.staying()) > 0:
			v.note(k, "Its test did not leave it when run again; probe shake --leaks tries other orders")
		}
	}
	for _, k := range leaks {
		v.Settled[k[0].Cause] = true
	}
	v.Leaks = byCause(leaks)
	return v
}

func (j Judge) runTwice(kins []kin) (again map[string]kin, ok bool) {
	if j.Twice == nil || len(kins) == 0 {
		return nil, false
	}
	var tests []string
	manner := census.Quick
	for _, k := range kins {
		l := k.quickest()
		tests = append(tests, l.Test)
		if !l.Stays {
			manner = census.Patient
		}
	}
	slices.Sort(tests)
	left, ok := j.Twice(slices.Compact(tests), manner)
	return kinsOf(left), ok
}

func (v *Verdict) note(k kin, why string) {
	l := k.quickest()
	v.Notes = append(v.Notes, fmt.Sprintf("%s has left %s, which may be no leak. %s.", l.Test, l.Name, why))
}

// byCause gives one Cause to the leaks that one Close would end: those that come from the same lines of the
// same tests, and a goroutine that waits for I/O with its test's listeners, or with the connections of just its tests.
func byCause(leaks []kin) (findings []finding.Finding) {
	slices.SortStableFunc(leaks, func(a, b kin) int {
		return cmp.Or(cmp.Compare(rank(a[0]), rank(b[0])), cmp.Compare(len(a[0].StartedBy), len(b[0].StartedBy)))
	})
	byOrigins := map[string]string{}
	waiting := map[string]string{} // by a test, and by the list of all its tests
	for _, k := range leaks {
		if staying := k.staying(); len(staying) > 0 {
			k = staying
		}
		origins := fmt.Sprint(k.each(func(l finding.Leftover) string { return l.Origin }))
		tests := fmt.Sprint(k.tests())
		cause, isShared := byOrigins[origins]
		if !isShared {
			cause = k[0].Cause
			byOrigins[origins] = cause
		}
		slices.SortStableFunc(k, func(a, b finding.Leftover) int { return cmp.Compare(a.Test, b.Test) })
		for _, l := range k {
			l.Cause = cause
			switch {
			case l.Op == finding.LeakedGoroutine && l.AwaitsIO:
				waiting[l.Test] = cause
				waiting[tests] = cause
			case l.Op == finding.LeakedListener && !isShared:
				l.Cause = cmp.Or(waiting[l.Test], cause)
			case l.Op == finding.LeakedConnection && !isShared:
				l.Cause = cmp.Or(waiting[tests], cause)
			}
			findings = append(findings, l.Finding)
		}
	}
	return findings
}

// rank puts goroutines before sockets, since they say what is waiting.
func rank(l finding.Leftover) int {
	return slices.Index([]string{finding.LeakedGoroutine, finding.LeakedListener, finding.LeakedConnection}, l.Op)
}

// Merge returns one finding for each cause.
func Merge(leaks []finding.Finding) []finding.Finding {
	r := finding.Report{Findings: leaks}
	r.Finish(finding.Ignore{})
	return r.Findings
}
