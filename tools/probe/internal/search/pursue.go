package search

// This file turns one sight of the failure into a cause that is confirmed.

import (
	"iter"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

const (
	// maxPauses is as many as a reader can follow. A cause that needs more is left as a lead.
	maxPauses = 2
	// steadyRuns in a row must fail before a trial is worth polishing.
	steadyRuns = 4
	// maxConfirmations is how many variants of one lead get the full count.
	maxConfirmations = 3
)

// pursue sets the answer, if an outcome leads to one.
func (s *searcher) pursue(o Outcome) {
	isNew := s.want == nil
	if isNew {
		s.want = &o.Failures[0]
	}
	s.runner.Announce("shrinking a failure")
	again, strong := s.comesAgain(o)
	if s.isReworded(again) {
		s.learnWording(again)
		again, strong = s.comesAgain(o)
	}
	cameAgain := s.hits(again)
	// With no log, the search now keeps to a failure that has come twice, and to its test.
	if isNew && !cameAgain {
		s.want = nil
		return
	}
	if cameAgain {
		s.weak = append(s.weak, o.Trial)
	}
	if failure, _ := s.match(again); strong && failure.Kind == testlog.Hang {
		s.stuck = &failure
	}
	if strong || isNew {
		o = s.onlyFailedTest(again)
	}
	if strong {
		s.explain(s.fewestRules(o))
	}
	switch {
	case s.answer != nil:
	case isNew && s.want.Kind == testlog.Hang && s.stuck == nil && s.history.example(s.want) == nil:
		s.want = nil // it was only slow
	case s.own.base.Tests == nil && len(o.Trial.Tests) == 1:
		s.focus(o.Trial.Tests[0])
	}
}

// explain takes an outcome whose pauses have been shrunk.
func (s *searcher) explain(o Outcome) {
	if len(o.Trial.Plan.Rules) > maxPauses {
		return
	}
	o.Trial = s.outOfSuite(o.Trial)
	if len(o.Trial.Plan.Rules) == 0 && !s.isOwn(o.Trial) {
		o = s.fewestTests(o)
		s.before = o.Trial.Tests
	}
	confirmations := 0
	for steady := range s.steadyVariants(o) {
		if steady.Trial.Plan.OneCPU && s.secondBest != nil && !s.worksOnAllCPUs(steady.Trial) {
			return
		}
		s.runner.Announce("confirming a cause")
		steady = s.fewestTests(s.onlyFailedTest(steady))
		polished := s.polish(steady)
		if s.timeless && isTimed(polished.Trial) {
			return // standing aside was a timed pause in all but name
		}
		s.confirm(polished)
		if s.secondBest != nil && s.secondBest.Reworded && sameTrial(s.secondBest.Trial, polished.Trial) {
			return
		}
		// What is left to chance is mostly how soon another processor takes up a goroutine.
		if s.answer == nil && polished.Cause == flake.Paused && !polished.Trial.Plan.OneCPU {
			oneCPU := polished
			oneCPU.Trial.Plan.OneCPU = true
			s.confirm(oneCPU)
		}
		// Each change was tried only a few times, and may have made it less sure.
		if s.answer == nil && !sameTrial(polished.Trial, steady.Trial) {
			s.confirm(s.describe(steady))
		}
		confirmations++
		if s.answer != nil || s.secondBest != nil || confirmations == maxConfirmations {
			return
		}
	}
	// A replay that works only now and then is better than none.
	if s.lenient && confirmations == 0 && len(o.Trial.Plan.Rules) > 0 {
		o.Trial = s.spellable(o.Trial)
		s.confirm(s.describe(o))
	}
}

func (s *searcher) isOwn(t Trial) bool { return selection(t) == selection(s.own.base) }

func sameTrial(a, b Trial) bool {
	return selection(a) == selection(b) && a.Plan.OneCPU == b.Plan.OneCPU && slices.Equal(a.Plan.Rules, b.Plan.Rules)
}

// comesAgain keeps a failure that came by itself from being credited to the pauses that happened to be there.
// It returns another outcome with the failure, if there was one, and whether those were many.
func (s *searcher) comesAgain(o Outcome) (again Outcome, strong bool) {
	plan := o.Trial.Plan
	if len(plan.Rules) == 0 && s.isOwn(o.Trial) {
		return o, len(o.Record.Choices) > 0 // nothing else could be the cause
	}
	// The rate of a common failure decides how much one more sight of it shows.
	const enoughRuns = 20
	if base := s.baseRate(o.Trial); s.history.sightings(s.want) > 1 && base.Runs < enoughRuns && !s.isSlow(o.Trial) {
		control := withPlan(plain(o.Trial), pause.Plan{OneCPU: plan.OneCPU})
		s.run(repeat(enoughRuns-base.Runs, control), nil)
	}
	_, again, strong = s.firstThatHits([]Trial{o.Trial})
	return again, strong
}

// isSlow reports whether what is left of the budget allows only the runs that are needed.
func (s *searcher) isSlow(t Trial) bool {
	const rounds, runs = 25, 250
	pauses := s.pauseTime(t)
	return rounds*(s.usualTime(t)+pauses) > s.runner.Left() || runs*s.runner.Cost(pauses) > s.runner.Left()
}

// steadyVariants yields trials like that of an outcome which fail several times in a row, the plainest first.
func (s *searcher) steadyVariants(o Outcome) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		for group := range s.variants(o) {
			for _, steady := range s.steadyOnes(group, steadyRuns) {
				if steady != nil && !yield(*steady) {
					return
				}
			}
		}
	}
}

// variants yields groups of trials that a command line can spell.
func (s *searcher) variants(o Outcome) iter.Seq[[]Trial] {
	every := s.spellable(o.Trial)
	return func(yield func([]Trial) bool) {
		// With no rule and no other test, that would be the control.
		isCause := len(every.Plan.Rules) > 0 || !s.isOwn(every)
		if isCause && !yield([]Trial{every}) {
			return
		}
		look, _ := s.look(o.Trial)
		singles := singleHits(every, look.Record)
		all := append([]Trial{every}, singles...)
		if len(look.Record.Choices) > 0 {
			all = append(mapTrials(all, func(t Trial) Trial { return withChoices(t, look.Record.Choices) }), all...)
			singles = all
		}
		if !isCause {
			yield(all[:min(len(all)-1, 1)])
			return
		}
		if len(every.Plan.Rules) == 0 || !yield(singles) {
			return
		}
		oneCPU := mapTrials(all, func(t Trial) Trial {
			t.Plan.OneCPU = true
			return t
		})
		if yield(oneCPU) && !s.timeless {
			yield(mapTrials(all, s.longer))
		}
	}
}

// spellable returns the plainest trial with the same places.
func (s *searcher) spellable(t Trial) Trial {
	var rules []pause.Rule
	for _, rule := range t.Plan.Rules {
		rules = append(rules, s.plainest(t, rule))
	}
	return withPlan(t, pause.Plan{Rules: rules})
}

// plainest drops what makes no difference to a rule.
func (s *searcher) plainest(t Trial, rule pause.Rule) pause.Rule {
	rule.Thin = false
	if s.hitsOf(t, rule) == 1 {
		rule.Hit = 0
	}
	anywhere := s.visitsOf(t, pause.Rule{Site: rule.Site})
	if !slices.ContainsFunc(anywhere, func(v pause.Visit) bool { return v.Goroutine != rule.In }) {
		rule.In = ""
	}
	return rule
}

// singleHits narrows each rule in turn to each hit at which it paused. At the next, a pause can undo the first.
func singleHits(t Trial, record pause.Record) (trials []Trial) {
	for i, rule := range t.Plan.Rules {
		j := slices.IndexFunc(record.Taken, func(taken pause.Taken) bool { return taken.Rule.Site == rule.Site })
		if j < 0 || rule.Hit > 0 {
			continue
		}
		for _, hit := range record.Taken[j].Hits {
			rule.Hit = hit
			trials = append(trials, withRule(t, i, rule))
		}
	}
	return trials
}

// longer gives more time to pauses that were only just enough.
func (s *searcher) longer(t Trial) Trial {
	for i, rule := range t.Plan.Rules {
		if !isChoice(rule) {
			rule.For = max(2*rule.For, s.lengths(s.own)[0])
			t = withRule(t, i, rule)
		}
	}
	return t
}

func withRule(t Trial, i int, rule pause.Rule) Trial {
	t.Plan.Rules = slices.Clone(t.Plan.Rules)
	t.Plan.Rules[i] = rule
	return t
}

func withChoices(t Trial, choices []pause.Choice) Trial {
	t.Plan.Rules = slices.Clone(t.Plan.Rules)
	for _, choice := range choices {
		t.Plan.Rules = append(t.Plan.Rules, pause.Rule{Site: choice.Taken})
	}
	return t
}

func mapTrials(trials []Trial, change func(Trial) Trial) (changed []Trial) {
	for _, t := range trials {
		changed = append(changed, change(t))
	}
	return changed
}

// look runs a trial with a survey, until it fails.
func (s *searcher) look(t Trial) (Outcome, bool) {
	const most = 8
	t.Plan.Survey = true
	outcomes := s.run(repeat(most, t), s.hits)
	if i := slices.IndexFunc(outcomes, s.hits); i >= 0 {
		return outcomes[i], true
	}
	return Outcome{}, false
}

// describe returns the answer that an outcome would be, if it were confirmed.
func (s *searcher) describe(o Outcome) Answer {
	failure, _ := s.match(o)
	a := Answer{Cause: flake.Order, Failure: &failure, Trial: o.Trial, Record: o.Record}
	if look, ok := s.look(o.Trial); ok {
		a.Record = look.Record
	}
	for _, rule := range o.Trial.Plan.Rules {
		a.Cause = flake.Paused
		a.Shortest = append(a.Shortest, rule.For)
	}
	return a
}
