package search

// This file decides whether a cause is one.

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// confirm counts fresh runs of a cause and of its control. If every one fails, that is the answer.
func (s *searcher) confirm(a Answer) {
	if s.timeless && addsUp(a) {
		return
	}
	s.confirmations++
	runs, alone := s.confirmingRuns(a)
	trials := repeat(runs, a.Trial)
	// Runs side by side could break each other, and the user's replay runs alone.
	for i := range alone {
		trials[runs-1-i].Alone = true
	}
	if a.Failure.Kind == testlog.Hang {
		a.Trial.Limit = s.patientLimit(a.Trial)
		trials[runs-1].Limit = a.Trial.Limit
	}
	misses := 0
	outcomes := s.run(trials, func(o Outcome) bool {
		if !s.hits(o) {
			misses++
		}
		return misses > runs/5 && !s.lenient
	})
	a.With = s.count(outcomes)
	if a.With.Failures == 0 || !s.holdsAlone(outcomes[min(runs-alone, len(outcomes)):]) {
		return
	}
	// A hang's words say how long it was given.
	if last := outcomes[len(outcomes)-1]; s.hits(last) && !s.curing {
		failure, _ := s.match(last)
		a.Failure = &failure
	}
	// A few words can be all that tells two failures of one assertion apart.
	paraphrases := slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return !s.isParaphrase(o) })
	if 2*len(paraphrases) > a.With.Failures {
		failure, _ := s.match(paraphrases[0])
		a.Failure = &failure
		a.Reworded = true
	}
	control := withPlan(plain(a.Trial), pause.Plan{OneCPU: a.Trial.Plan.OneCPU})
	if a.Cause == flake.Order {
		control = withTests(Trial{}, a.Failure.Test)
	}
	a.Without = s.count(s.run(repeat(runs, control), nil))
	// A failure that is common by itself takes more runs to tell from one that is sure.
	if a.With.Failures == runs && !s.isClear(a, control) && !s.isSlow(a.Trial) {
		a.With = add(a.With, s.count(s.run(repeat(2*runs, trials[0]), nil)))
		a.Without = add(a.Without, s.count(s.run(repeat(2*runs, control), nil)))
	}
	s.judge(a, a.With.Runs >= runs, s.isClear(a, control))
}

// isClear reports whether a cause fails clearly more often than its control. Where the failure is common, the
// search confirms lead after lead, and luck would let one through. So each has to beat longer odds than the last.
func (s *searcher) isClear(a Answer, control Trial) bool {
	const luck = 0.001
	base := upper(s.plainRate(control))
	isLucky := atLeast(a.With.Failures, a.With.Runs, base) > luck/float64(s.confirmations*s.confirmations)
	return isAbove(a.With, a.Without) && !isLucky
}

// confirmingRuns returns how many a cause gets, and how many of those run alone. Twenty in a row
// still let one in three causes pass that fail nineteen times in twenty, so a quick test gets more.
func (s *searcher) confirmingRuns(a Answer) (runs, alone int) {
	const quick, short = 30 * time.Millisecond, 200 * time.Millisecond
	took := s.usualTime(a.Trial) + s.pauseTime(a.Trial)
	switch {
	case s.isSlow(a.Trial):
		return 10, 1
	case took > short || a.Failure.Kind == testlog.Hang:
		return 20, 1
	case took > quick:
		return 20, 5
	}
	return 100, 25
}

// holdsAlone reports whether the runs that had the machine to themselves failed too.
func (s *searcher) holdsAlone(alone []Outcome) bool {
	if len(alone) == 0 || slices.ContainsFunc(alone, s.hits) {
		return true
	}
	// What passed for a hang was only slow, so the trials need more time from now on.
	if s.want.Kind == testlog.Hang {
		s.slack = max(alone[0].Took, s.limit(alone[0].Trial))
		s.stuck = nil
	}
	return false
}

// judge makes a cause the answer, or the lead, or nothing. Unless counted, its runs were cut short.
func (s *searcher) judge(a Answer, counted, isClear bool) {
	if counted && isClear && a.With.Failures == a.With.Runs {
		s.accept(a)
		return
	}
	// A hang that has not had its patient run is no lead, nor is what the control does as often.
	if (!counted && a.Failure.Kind == testlog.Hang) || (!isClear && a.Without.Runs > 0) {
		return
	}
	if !counted || !isClear || !isNearlyAlways(a.With) {
		a.Cause = flake.Unconfirmed
	}
	if s.lead == nil || lower(a.With) > lower(s.lead.With) {
		s.lead = &a
	}
}

// accept takes a cause that has failed every time. On one processor nearly any pause reshuffles the goroutines
// for good, and so decides races far away. Such a cause is kept only in case no line does it on several.
// Likewise one whose message is not quite the log's, in case none gives that.
func (s *searcher) accept(a Answer) {
	s.strict = s.strict || a.Reworded
	switch {
	case !a.Reworded && (!a.Trial.Plan.OneCPU || s.worksOnAllCPUs(a.Trial)):
		s.answer = &a
	case s.secondBest == nil || s.secondBest.Reworded:
		s.secondBest = &a
	}
}

func (s *searcher) worksOnAllCPUs(t Trial) bool {
	const often = 0.85
	runs := 30
	if s.isSlow(t) {
		runs = 10
	}
	t.Plan.OneCPU = false
	t.Limit = 0
	with := s.count(s.run(repeat(runs, t), nil))
	return rate(with) >= often && isAbove(with, s.plainRate(t))
}

func (s *searcher) count(outcomes []Outcome) flake.Tally {
	t := flake.Tally{Runs: len(outcomes)}
	for _, o := range outcomes {
		if s.hits(o) {
			t.Failures++
		}
	}
	return t
}

func add(a, b flake.Tally) flake.Tally {
	return flake.Tally{Runs: a.Runs + b.Runs, Failures: a.Failures + b.Failures}
}
