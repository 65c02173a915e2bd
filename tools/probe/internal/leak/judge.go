package leak

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
)

// A Judge sorts out the leftovers of one package.
type Judge struct {
	// Repeat, if set, runs some tests several times in one process, and returns what they leave. They have to pass.
	Repeat func(r Repeat) (left []finding.Leftover, ok bool)
	// Known, if set, reports whether the user knows of a leak, which then needs no proof.
	Known func(finding.Finding) bool
}

// A Repeat is a run with -count.
type Repeat struct {
	Tests  []string
	Count  int
	Manner census.Manner
}

// A Verdict is what has come of some leftovers.
type Verdict struct {
	Leaks   []finding.Finding // those of one cause have the same Cause, and the one that says most comes first
	Notes   []string          // on those that may or may not be leaks
	Settled map[string]bool   // the Cause of each leftover, but for those that its test leaves only at times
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

func (k kin) hasPass(pass int) bool {
	return slices.ContainsFunc(k, func(l finding.Leftover) bool { return l.Pass == pass })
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

// candidates returns those that stay or, with none, those that a patient run may show to.
func (k kin) candidates() kin {
	if staying := k.staying(); len(staying) > 0 {
		return staying
	}
	return slices.DeleteFunc(slices.Clone(k), func(l finding.Leftover) bool { return !l.NeedsPatience })
}

// quickest returns the one whose test is the cheapest to run again.
func (k kin) quickest() finding.Leftover {
	return slices.MinFunc(k, func(a, b finding.Leftover) int { return cmp.Compare(a.Took, b.Took) })
}

func (j Judge) needsNoProof(k kin) bool {
	isUnreachable := func(l finding.Leftover) bool { return l.Unreachable }
	isNew := func(l finding.Leftover) bool { return j.Known == nil || !j.Known(l.Finding) }
	return slices.ContainsFunc(k, isUnreachable) || !slices.ContainsFunc(k, isNew)
}

// Decide runs tests again only for what it cannot tell otherwise.
func (j Judge) Decide(left []finding.Leftover) Verdict {
	v := Verdict{Settled: map[string]bool{}}
	var leaks, doubtful []kin
	kins := kinsOf(left)
	for _, cause := range slices.Sorted(maps.Keys(kins)) {
		v.Settled[cause] = true
		switch k := kins[cause]; {
		case j.needsNoProof(k):
			leaks = append(leaks, k)
		case len(k.candidates()) == 0:
			v.note(k, "A timer of its test may yet end it")
		default:
			doubtful = append(doubtful, k)
		}
	}
	seconds := j.repeat(doubtful)
	for _, k := range doubtful {
		second, isRepeated := seconds[k[0].Cause]
		// Those of a test that has only just ended may still have its timers beside them.
		settled := second.kin
		if len(k.staying()) == 0 {
			settled = settled.staying()
		}
		recurs := len(k.staying().tests()) > 1 || k.staying().passes() > 1
		switch {
		case settled.passes() > 1 && settled.hasPass(second.count), !isRepeated && recurs:
			leaks = append(leaks, k)
		case !isRepeated:
			v.note(k, "Its test could not be repeated, to see whether it is started once for the whole process")
		case len(settled) > 0:
			// It is started once, or a pool is full, or each takes the place of the last.
		case len(second.kin) > 0:
			v.note(k, "It may yet end by itself")
		case len(k.staying()) > 0:
			v.note(k, "Its test did not leave it when run again")
			delete(v.Settled, k[0].Cause)
		}
	}
	v.Leaks = byCause(leaks)
	return v
}

// A secondLook is what some runs of a test have left of one kin.
type secondLook struct {
	kin
	count int
}

// repeat returns a second look, by Cause, at each kin whose test can be repeated.
func (j Judge) repeat(kins []kin) map[string]secondLook {
	looks := map[string]secondLook{}
	if j.Repeat == nil || len(kins) == 0 {
		return looks
	}
	r := repeatFor(kins)
	left, ok := j.Repeat(r)
	if !ok && len(r.Tests) > 1 {
		// One test that cannot run twice must not decide for the others.
		maps.Copy(looks, j.repeat(kins[:len(kins)/2]))
		maps.Copy(looks, j.repeat(kins[len(kins)/2:]))
	}
	if ok {
		again := kinsOf(left)
		for _, k := range kins {
			looks[k[0].Cause] = secondLook{again[k[0].Cause], r.Count}
		}
	}
	return looks
}

// A pool may add one worker at each call until it is full, so quick tests are repeated more often.
const (
	mostRepeats = 33 // one more than the usual limits of pools
	repeatTime  = 50 * time.Millisecond
)

func repeatFor(kins []kin) Repeat {
	r := Repeat{Manner: census.Quick}
	took := time.Microsecond
	for _, k := range kins {
		l := k.candidates().quickest()
		if !slices.Contains(r.Tests, l.Test) {
			r.Tests = append(r.Tests, l.Test)
			took += l.Took
		}
		if !l.Stays {
			r.Manner = census.Patient
		}
	}
	r.Count = min(max(2, int(repeatTime/took)), mostRepeats)
	return r
}

func (v *Verdict) note(k kin, why string) {
	l := k.quickest()
	v.Notes = append(v.Notes, fmt.Sprintf("%s has left %s, which may be no leak. %s.", l.Test, l.Name, why))
}
