package search

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// A run is what is kept of an Outcome.
type run struct {
	selection string
	rules     int
	oneCPU    bool
	alone     bool
	timed     bool
	failures  []testlog.Failure

	// Comparing texts is slow, and the rates are asked for after every failure.
	comparedWith *testlog.Failure
	isSame       bool
}

// had reports whether the run had a failure, or any if that is nil.
func (r *run) had(want *testlog.Failure) bool {
	if want == nil || len(r.failures) == 0 {
		return len(r.failures) > 0
	}
	if r.comparedWith != want {
		_, likeness := mostLike(want, r.failures)
		r.comparedWith = want
		r.isSame = likeness == testlog.Same
	}
	return r.isSame
}

func (r *run) isPlain() bool { return r.rules == 0 }

// A history is all that a search has tried.
type history struct {
	runs         []*run
	aside, timed map[string]bool // the sites that have had such a pause
	longest      time.Duration
	pairs        int
}

func newHistory() history { return history{aside: map[string]bool{}, timed: map[string]bool{}} }

// add notes an outcome. Unless its limit was a patient one, a hang may only be a slow machine, and does not count.
func (h *history) add(o Outcome, patient bool) {
	failures := slices.DeleteFunc(slices.Clone(o.Failures), func(f testlog.Failure) bool {
		return f.Kind == testlog.Hang && !patient
	})
	plan := o.Trial.Plan
	h.runs = append(h.runs, &run{
		selection: selection(o.Trial), rules: len(plan.Rules), oneCPU: plan.OneCPU, alone: o.Trial.Alone,
		timed: isTimed(o.Trial), failures: failures,
	})

	late := map[string]bool{}
	for _, taken := range o.Record.Taken {
		rule := taken.Rule
		switch {
		case isChoice(rule):
		case rule.For == 0:
			h.aside[rule.Site] = true
		default:
			h.timed[rule.Site] = true
			h.longest = max(h.longest, rule.For)
			late[rule.In] = true
		}
	}
	if len(late) > 1 {
		h.pairs++
	}
}

// tally counts some of the runs, and those among them that had a failure.
func (h *history) tally(want *testlog.Failure, counts func(*run) bool) (t flake.Tally) {
	for _, r := range h.runs {
		if !counts(r) {
			continue
		}
		t.Runs++
		if r.had(want) {
			t.Failures++
		}
	}
	return t
}

// sightings counts the runs that have had a failure.
func (h *history) sightings(want *testlog.Failure) int {
	return h.tally(want, func(*run) bool { return true }).Failures
}

// example returns the first failure that was the wanted one, or nil.
func (h *history) example(want *testlog.Failure) *testlog.Failure {
	for _, r := range h.runs {
		if r.had(want) {
			f, _ := mostLike(want, r.failures)
			return &f
		}
	}
	return nil
}

// maxOthers is how many failures a report mentions beside its own.
const maxOthers = 3

// others returns the ways in which the wanted test has failed, but for the wanted one.
// Those under timed pauses are left out, since a long one fails almost any test that has a deadline.
func (h *history) others(want *testlog.Failure) (others []testlog.Failure) {
	for _, r := range h.runs {
		for _, f := range r.failures {
			if want == nil || r.timed || top(f.Test) != top(want.Test) || len(others) == maxOthers {
				continue
			}
			isLike := func(other testlog.Failure) bool { return testlog.Compare(other, f) != testlog.Different }
			if !isLike(*want) && !slices.ContainsFunc(others, isLike) {
				others = append(others, f)
			}
		}
	}
	return others
}

func (h *history) coverage(scopes []*scope) flake.Coverage {
	sites := map[string]bool{}
	for _, sc := range scopes {
		for _, v := range sc.visits {
			sites[v.Site] = true
		}
	}
	orders := map[string]bool{}
	for _, r := range h.runs {
		orders[r.selection] = true
	}
	return flake.Coverage{
		Runs: len(h.runs), Orders: len(orders), Places: len(sites), Aside: len(h.aside), Timed: len(h.timed),
		LongestMS: Milliseconds(h.longest), Pairs: h.pairs,
	}
}

// Milliseconds rounds a time as reports give it.
func Milliseconds(d time.Duration) float64 {
	return float64(roundUp(d)) / float64(time.Millisecond)
}

// roundUp keeps two digits.
func roundUp(d time.Duration) time.Duration {
	unit := 10 * time.Microsecond
	for d > 100*unit {
		unit *= 10
	}
	return (d + unit - 1) / unit * unit
}

func isChoice(rule pause.Rule) bool {
	prefix, _ := pause.Split(rule.Site)
	return prefix == pause.CasePrefix
}

func isChild(site string) bool {
	prefix, _ := pause.Split(site)
	return prefix == pause.StartPrefix || prefix == pause.ExitPrefix
}
