package search

// This file explains a failure that has come in a run of many tests, with no pause that takes time.

import (
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
)

// Explain searches for the cause of a failure of the question's test, which has come in some runs.
// That test must have had a plain run in the question's order, with the others that it selects.
func Explain(q Question, leads []Outcome, runner Runner) Answer {
	s := newSearcher(q, runner)
	s.timeless = true
	// A subtest that needs those before it is not at fault for that.
	if top(s.Test) != s.Test {
		alone, ok := s.survey(Trial{Tests: []string{s.Test}, Shuffle: s.Shuffle}, runner.Left())
		if !ok || alone.NoTests || len(alone.Failures) > 0 {
			s.Test = top(s.Test)
			s.history = newHistory()
		}
	}
	if !s.begin() {
		return Answer{Cause: flake.None, NoTests: true}
	}
	if s.curing {
		return s.neededTests()
	}
	return s.search(s.leadSteps(leads))
}

func (s *searcher) leadSteps(leads []Outcome) []*step {
	const tries = 3 // of a run's own pauses, which may work only half of the time
	var alone, before, whole []Trial
	for _, lead := range leads {
		t := lead.Trial
		t.Limit = 0
		t.Alone = false
		t.Plan.Survey = false
		t.Tests = lead.Record.Begun
		// Some other run has to say how long these tests take.
		s.scopeOf(t).took = lead.Took
		whole = append(whole, t)
		if s.Test == "" {
			continue
		}
		// All that begin after it are left out, which is wrong only for parallel tests.
		if i := slices.Index(t.Tests, top(s.Test)); i > 0 {
			before = append(before, Trial{Tests: t.Tests[: i+1 : i+1], Shuffle: t.Shuffle})
			s.scopeOf(before[len(before)-1]).took = lead.Took
		}
		alone = append(alone, withPlan(s.own.base, t.Plan))
	}
	given := func(trials []Trial) func() []Trial { return func() []Trial { return trials } }
	return []*step{
		{name: "plain runs", parts: 10, basic: true, make: s.choiceTrials},
		{name: "the pauses of the failed run", parts: 3, basic: true, make: given(repeat(tries, alone...))},
		{name: "the order of the failed run", parts: 3, basic: true, make: given(before)},
		{name: "pauses that take no time", parts: 4, basic: true, make: func() []Trial {
			return s.asideTrials(s.own, s.own.visits)
		}},
		{name: "the failed run", parts: 2, make: given(whole)},
		{name: "a second look at rare failures", parts: 6, make: s.weakTrials},
		{name: "plain repeats", parts: 6, make: func() []Trial {
			if s.want == nil || s.baseRate(s.own.base).Failures == 0 {
				return nil
			}
			return s.aloneTrials()
		}},
	}
}

// outOfSuite returns a trial whose rules count their hits as a replay's do, and name their goroutines so.
func (s *searcher) outOfSuite(t Trial) Trial {
	t.Plan.Suite = false
	for i, rule := range t.Plan.Rules {
		if rule.In != pause.AnyTest {
			continue
		}
		rule.In = ""
		visits := slices.DeleteFunc(s.visitsOf(t, rule), func(v pause.Visit) bool { return !v.InTest })
		isOther := func(v pause.Visit) bool { return v.Goroutine != visits[0].Goroutine }
		if len(visits) > 0 && !slices.ContainsFunc(visits, isOther) {
			rule.In = visits[0].Goroutine
		}
		t = withRule(t, i, rule)
	}
	return t
}

// addsUp reports whether a cause stands aside so often, or so long, that its test may only have missed a deadline.
func addsUp(a Answer) bool {
	const few, many = 3, 64
	return a.Record.Asides > many || (a.Record.Asides > few && a.Record.Overran)
}

func isTimed(t Trial) bool {
	return slices.ContainsFunc(t.Plan.Rules, func(rule pause.Rule) bool { return rule.For > 0 })
}

// neededTests is for a test that always fails by itself. It looks for the fewest tests after which it passes.
func (s *searcher) neededTests() Answer {
	const runs = 10
	a := Answer{Cause: flake.Unconfirmed, Failure: s.want, Trial: s.own.base}
	listed := s.selected(s.own)
	at := slices.Index(listed, top(s.Test))
	if at <= 0 {
		return a
	}
	s.runner.Announce("the tests that it needs")
	with := func(others []string) Trial {
		return Trial{Tests: append(slices.Clone(others), listed[at]), Shuffle: s.Shuffle}
	}
	passing, ok := s.survey(with(listed[:at]), s.runner.Left())
	if !ok || !s.hits(passing) {
		return a
	}
	needed, _ := shrink(s, listed[:at], passing, with)
	passes := s.count(s.run(repeat(runs, with(needed)), nil))
	s.curing = false
	a.With = s.count(s.run(repeat(runs, s.own.base), nil))
	a.Without = flake.Tally{Runs: passes.Runs, Failures: passes.Runs - passes.Failures}
	if isNearlyAlways(a.With) && isAbove(a.With, a.Without) {
		a.Cause = flake.Order
		a.Needs = needed
	}
	return a
}
