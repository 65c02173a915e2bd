package search

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// hasRoom reports whether some runs of a trial take hardly longer than one, or no time to speak of.
func (s *searcher) hasRoom(t Trial, runs int) bool {
	const moment = 500 * time.Millisecond
	pauses := s.pauseTime(t)
	return time.Duration(runs)*s.runner.Cost(pauses) <= max(s.usualTime(t)+pauses, moment)
}

// quorum returns how often a trial is run, and how many of those must fail for it to count.
func (s *searcher) quorum(t Trial) (runs, needed int) {
	const luck, mostRuns = 0.03, 16
	base := min(rate(s.baseRate(t)), 0.9)
	// With several processors, pauses that have worked once may do so only half of the time.
	runs, needed = 3, 1
	// A failure that has not come by itself in a few runs may still do so one time in ten.
	if s.hasRoom(t, 12) && !s.lenient {
		runs, needed = 6, 3
	}
	for runs < mostRuns && atLeast(runs, runs, base) > luck {
		runs++
	}
	for needed < runs && atLeast(needed, runs, base) > luck {
		needed++
	}
	return runs, needed
}

// firstThatHits returns a trial that has the failure more often than luck explains, with such an outcome.
// Failing that, the outcome is one that came nearest, if any did.
func (s *searcher) firstThatHits(trials []Trial) (index int, o Outcome, ok bool) {
	runs, needed := s.quorum(trials[0])
	hits := make([]int, len(trials))
	misses := make([]int, len(trials))
	decided := func(o Outcome) bool {
		i := slices.IndexFunc(trials, func(t Trial) bool { return sameTrial(t, o.Trial) })
		if s.hits(o) {
			hits[i]++
		} else {
			misses[i]++
		}
		return slices.Max(hits) >= needed || slices.Min(misses) > runs-needed
	}
	outcomes := s.run(repeat(runs, trials...), decided)
	index = slices.Index(hits, slices.Max(hits))
	for _, o := range outcomes {
		if s.hits(o) && sameTrial(trials[index], o.Trial) {
			return index, o, hits[index] >= needed
		}
	}
	if i := slices.IndexFunc(outcomes, s.isReworded); i >= 0 {
		return 0, outcomes[i], false
	}
	return 0, o, false
}

// steadyOnes returns, for each trial, an outcome if it has had the failure in each of so many runs.
func (s *searcher) steadyOnes(trials []Trial, runs int) []*Outcome {
	steady := make([]*Outcome, len(trials))
	misses := make([]int, len(trials))
	// One run of each is enough to be rid of most. But a second round takes as long as the first.
	rounds := []int{1, runs - 1}
	if len(trials) > 0 && s.hasRoom(trials[0], runs*len(trials)) {
		rounds = []int{runs}
	}
	for _, times := range rounds {
		var batch []Trial
		var owners []int
		for i, t := range trials {
			if misses[i] == 0 {
				batch = append(batch, repeat(times, t)...)
				owners = append(owners, slices.Repeat([]int{i}, times)...)
			}
		}
		outcomes := s.run(batch, nil)
		for i, owner := range owners {
			if i < len(outcomes) && s.hits(outcomes[i]) && misses[owner] == 0 {
				steady[owner] = &outcomes[i]
			} else {
				steady[owner] = nil
				misses[owner]++
			}
		}
	}
	return steady
}

// shrink returns as few of the items as still give the failure. It is Zeller's delta debugging:
// it tries parts of the list, then the list without each part, and then smaller parts.
func shrink[T pause.Rule | string](s *searcher, items []T, o Outcome, trial func([]T) Trial) ([]T, Outcome) {
	const mostParts = 8 // two items that are both needed have parted by then
	for parts := 2; len(items) > 1 && s.runner.Left() > 0; {
		size := (len(items) + parts - 1) / parts
		var lists [][]T
		for start := 0; start < len(items); start += size {
			end := min(start+size, len(items))
			if parts == 2 {
				lists = append(lists, items[start:end:end])
			} else {
				lists = append(lists, slices.Concat(items[:start], items[end:]))
			}
		}
		var trials []Trial
		for _, list := range lists {
			trials = append(trials, trial(list))
		}
		i, smaller, ok := s.firstThatHits(trials)
		switch {
		case ok:
			items = lists[i]
			o = smaller
			parts = 2
		case size == 1 || parts == mostParts:
			return items, o
		default:
			parts *= 2
		}
	}
	return items, o
}

// fewestRules shrinks an outcome's pauses.
func (s *searcher) fewestRules(o Outcome) Outcome {
	rules := o.Trial.Plan.Rules
	if len(rules) == 0 {
		return o
	}
	// Without a whole record, a rule that is not in it may still have fired.
	if o.Record.Whole && len(o.Record.Taken) > 0 {
		rules = slices.DeleteFunc(slices.Clone(rules), func(rule pause.Rule) bool {
			return !slices.ContainsFunc(o.Record.Taken, func(taken pause.Taken) bool { return taken.Rule == rule })
		})
	}
	base := o.Trial
	rules, o = shrink(s, rules, o, func(rules []pause.Rule) Trial { return withRules(base, rules...) })
	o.Trial = withRules(base, rules...)
	return o
}

func withTests(t Trial, tests ...string) Trial {
	t.Tests = tests
	return t
}

// failedTest returns the test in which an outcome failed, or "".
func (s *searcher) failedTest(o Outcome) string {
	failure, _ := s.match(o)
	if failure.Test == "" && len(o.Record.Running) == 1 {
		return o.Record.Running[0]
	}
	return failure.Test
}

// onlyFailedTest tries an outcome's pauses with no other test, which makes each later run quicker.
func (s *searcher) onlyFailedTest(o Outcome) Outcome {
	test := s.failedTest(o)
	if test == "" || (len(o.Trial.Tests) == 1 && o.Trial.Count == 0) {
		return o
	}
	once := o.Trial
	once.Count = 0
	trials := []Trial{withTests(once, test)}
	if top(test) != test {
		trials = append(trials, withTests(once, top(test)))
	}
	// The other tests may only have added to the count of hits.
	if slices.ContainsFunc(once.Plan.Rules, func(rule pause.Rule) bool { return rule.Hit > 1 }) {
		for _, hit := range []int{1, 0} {
			renumbered := withTests(once, top(test))
			for i, rule := range once.Plan.Rules {
				rule.Hit = min(rule.Hit, hit)
				renumbered = withRule(renumbered, i, rule)
			}
			trials = append(trials, renumbered)
		}
	}
	if _, alone, ok := s.firstThatHits(trials); ok {
		return alone
	}
	return o
}

// fewestTests shrinks the tests of an outcome that needs more than the failed one.
func (s *searcher) fewestTests(o Outcome) Outcome {
	base := o.Trial
	tests := base.Tests
	if tests == nil {
		tests = s.selected(s.scopeOf(base))
	}
	// The test that a panic names may be neither the one that was running nor the only one to blame.
	var kept []string
	if failure, _ := s.match(o); failure.Kind == testlog.Error || failure.Kind == testlog.Hang {
		kept = []string{top(failure.Test)}
		tests = slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return top(test) == kept[0] })
	}
	if len(tests) == 0 || slices.Contains(kept, "") {
		return o
	}
	with := func(others []string) Trial { return withTests(base, slices.Concat(others, kept)...) }
	tests, o = shrink(s, tests, o, with)
	o.Trial = with(tests)
	return o
}
