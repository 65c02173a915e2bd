package hidden

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// The tests that another needs may take widenFactor times the budget. Higher, a test
// that cannot run twice costs more. Lower, one that needs those before it is not checked.
const widenFactor = 10

// widen tries the tests that passed in no mode together with those that they may need: first
// their fellow subtests, and then the tests before them. It returns those that still do not pass.
func (s *search) widen(tests []finding.Test, budget time.Duration) []finding.Test {
	tests = s.retryWith(tests, func(t finding.Test) []finding.Test {
		top := s.first[s.topOf(t.TestID)]
		if top.TestID == t.TestID || top.Took > budget {
			return nil
		}
		return []finding.Test{top}
	})
	return s.retryWith(tests, func(t finding.Test) []finding.Test {
		if s.delayNote(t.Name) != nil { // no other test can help it with a delay
			return nil
		}
		// The first run has shown its fault, and only the forcing of that is lost.
		shown := func(f finding.Finding) bool { return isLate(f) && related(t.TestID, s.testOf(f)) }
		if !s.whole && slices.ContainsFunc(s.report.Findings, shown) {
			return nil
		}
		if s.config.TestBinary && s.narrowing() != nil {
			s.report.Names = nil
			return []finding.Test{t}
		}
		return s.upTo(s.topOf(t.TestID), budget)
	})
}

// retryWith checks each test as part of its company, of which the last is the test or its parent.
func (s *search) retryWith(tests []finding.Test, company func(finding.Test) []finding.Test) (spoiled []finding.Test) {
	leads := map[finding.TestID][]finding.Lead{}
	var all, retried []finding.Test
	for _, t := range tests {
		others := company(t)
		if len(others) == 0 {
			spoiled = append(spoiled, t)
			continue
		}
		retried = append(retried, others[len(others)-1])
		for _, other := range others {
			if leads[other.TestID] == nil {
				all = append(all, other)
			}
			leads[other.TestID] = append(leads[other.TestID], t.Leads...)
		}
	}
	// The same leads keep them in the same runs.
	for i := range all {
		all[i].Leads = leads[all[i].TestID]
	}
	_, failed := s.check(all)
	return append(spoiled, slices.DeleteFunc(failed, func(t finding.Test) bool {
		return !slices.ContainsFunc(retried, func(other finding.Test) bool { return other.TestID == t.TestID })
	})...)
}

// upTo returns the top-level tests of a package as far as one of them. It returns nil if that is the
// first, or if they take too long.
func (s *search) upTo(last finding.TestID, budget time.Duration) (tests []finding.Test) {
	for _, t := range s.report.Tests {
		if t.Package != last.Package || t.Name == "" || s.topOf(t.TestID) != t.TestID {
			continue
		}
		budget -= t.Took
		tests = append(tests, t)
		if t.TestID == last && len(tests) > 1 && budget >= 0 {
			return tests
		}
	}
	return nil
}
