package search

import (
	"github.com/afterclose/afterclose/stress/support/result"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// confirms reports whether runs with a cause have failed nine times in ten, and luck cannot well explain
// that those without it have failed less. Each rate is bounded with 95% confidence.
func confirms(with, without flake.Tally) bool {
	const fewestRuns = 7 // all against none then comes by luck once in 3,432
	if min(with.Runs, without.Runs) < fewestRuns || 10*with.Failures < 9*with.Runs {
		return false
	}
	return 1-result.Upper95(with.Runs-with.Failures, with.Runs) > result.Upper95(without.Failures, without.Runs)
}
