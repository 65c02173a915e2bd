package search

// This file says whether an outcome has the failure that is wanted.

import (
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// relevant drops the failures of other tests, if the question names a test and no more.
func (s *searcher) relevant(o Outcome) []testlog.Failure {
	return slices.DeleteFunc(o.WithLeaks(s.Settled), func(f testlog.Failure) bool {
		return s.Test != "" && f.Test != "" && top(f.Test) != top(s.Test)
	})
}

// WithLeaks returns a run's failures, and one more for each leftover that nothing can end and that is not settled.
func (o Outcome) WithLeaks(settled map[string]bool) []testlog.Failure {
	failures := slices.Clone(o.Failures)
	for _, l := range o.Leftovers {
		if l.Stays && !settled[l.Cause] {
			failures = append(failures, testlog.Failure{Kind: testlog.Leak, Test: l.Test, Text: l.Failure()})
		}
	}
	return failures
}

// match returns the failure of an outcome that is most like the one that is wanted.
func (s *searcher) match(o Outcome) (best testlog.Failure, likeness testlog.Likeness) {
	return mostLike(s.want, o.Failures)
}

func mostLike(want *testlog.Failure, failures []testlog.Failure) (best testlog.Failure, likeness testlog.Likeness) {
	for _, f := range failures {
		if want == nil {
			return f, testlog.Same
		}
		if l := testlog.Compare(*want, f); l > likeness {
			best = f
			likeness = l
		}
	}
	return best, likeness
}

// hits reports whether an outcome is what the search is after.
func (s *searcher) hits(o Outcome) bool {
	if s.curing {
		return len(o.Failures) == 0 && !o.NoTests && o.Took > 0 // the last rules out a run that was not made
	}
	failure, likeness := s.match(o)
	return likeness == testlog.Same && (!s.strict || testlog.IsVerbatim(*s.want, failure))
}

// isParaphrase reports whether an outcome has the log's failure in slightly other words.
func (s *searcher) isParaphrase(o Outcome) bool {
	failure, _ := s.match(o)
	return s.Failure != nil && !s.curing && s.hits(o) && !testlog.IsVerbatim(*s.want, failure)
}

// isLead reports whether an outcome is worth pursuing. One is not if its control fails as well.
func (s *searcher) isLead(o Outcome) bool {
	return s.hits(o) && !isNearlyAlways(s.baseRate(o.Trial))
}

// maxRewordings bounds the runs that are spent on one assertion's other messages.
const maxRewordings = 5

// isReworded reports whether an outcome would have the wanted failure, if some of its words were random.
func (s *searcher) isReworded(o Outcome) bool {
	return s.want != nil && !s.curing && s.rewordings < maxRewordings && len(o.Failures) > 0 &&
		testlog.IsReworded(*s.want, o.Failures[0])
}

// learnWording runs such an outcome's trial again, to see whether they are.
func (s *searcher) learnWording(o Outcome) {
	const runs = 3
	if !s.isReworded(o) {
		return
	}
	s.rewordings++
	for _, again := range s.run(repeat(runs, o.Trial), nil) {
		for _, failure := range again.Failures {
			if loose, ok := testlog.Loosen(*s.want, o.Failures[0], failure); ok {
				s.want = &loose
			}
		}
	}
}
