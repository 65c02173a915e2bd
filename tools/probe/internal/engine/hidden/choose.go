package hidden

import (
	"cmp"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// The tests beyond the first for each piece of code may take 1/budgetShare of the first run's
// time, or leastBudget. Higher, the check costs more. Lower, a fault that only one of
// the code's tests shows is missed more often.
const (
	budgetShare = 50
	leastBudget = 250 * time.Millisecond
)

type site struct {
	pkg  string
	code uint64
}

func siteOf(t finding.Test, lead finding.Lead) site {
	if lead.Shared {
		return site{code: lead.Site}
	}
	return site{t.Package, lead.Site}
}

// choose returns the suspects that are worth running again, and the rest. Each piece of
// suspect code gets its quickest test, however long that takes. The others share a budget.
func choose(tests []finding.Test, budget time.Duration) (chosen, rest []finding.Test) {
	rest = slices.DeleteFunc(slices.Clone(tests), func(t finding.Test) bool { return len(t.Leads) == 0 })
	slices.SortStableFunc(rest, func(a, b finding.Test) int { return cmp.Compare(a.Took, b.Took) })
	covered := map[site]bool{}
	take := func(wanted func(finding.Test) bool) {
		rest = slices.DeleteFunc(rest, func(t finding.Test) bool {
			if !wanted(t) {
				return false
			}
			chosen = append(chosen, t)
			for _, lead := range t.Leads {
				covered[siteOf(t, lead)] = true
			}
			return true
		})
	}
	isNew := func(t finding.Test, weak bool) bool {
		return slices.ContainsFunc(t.Leads, func(lead finding.Lead) bool {
			return lead.Weak == weak && !covered[siteOf(t, lead)]
		})
	}
	afford := func(t finding.Test) bool {
		if t.Took > budget {
			return false
		}
		budget -= t.Took
		return true
	}
	take(func(t finding.Test) bool { return isNew(t, false) })
	take(func(t finding.Test) bool { return isNew(t, true) && afford(t) })
	take(func(t finding.Test) bool { return slices.ContainsFunc(t.Leads, isStrong) && afford(t) })
	return chosen, rest
}

func isStrong(lead finding.Lead) bool { return !lead.Weak }

// alike returns those of the tests that have a strong lead in common with one of the others.
func alike(tests, others []finding.Test) []finding.Test {
	sites := map[site]bool{}
	for _, t := range others {
		for _, lead := range t.Leads {
			sites[siteOf(t, lead)] = isStrong(lead)
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(t finding.Test) bool {
		return !slices.ContainsFunc(t.Leads, func(lead finding.Lead) bool { return sites[siteOf(t, lead)] })
	})
}
