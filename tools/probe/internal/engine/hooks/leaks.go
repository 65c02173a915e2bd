package hooks

import (
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
)

// addLeftovers gives a report what the tests have left, and owns up to each package that had no census.
func (s *Session) addLeftovers(r *finding.Report, results *Results) {
	doubt := func(text string) { finding.AddOnce(&r.Doubts, finding.Doubt{Unwatched: true, Text: text}) }
	count, err := new(leak.Reader).Take(s.config.Dir)
	if err != nil {
		doubt(err.Error())
	}
	r.Leftovers = count.Left
	r.Counted = len(count.Packages) > 0
	if count.Truncated {
		doubt(fmt.Sprintf("only the first %d goroutines of a package were checked for leaks", census.MaxLeft))
	}
	if len(results.outcomes) == 0 {
		doubt("no leak could be seen, since no Go test ran with the hooks")
	}
	for _, o := range results.outcomes {
		if !o.Nested && o.Package != "" && !slices.Contains(count.Packages, o.Package) {
			doubt("the tests of " + o.Package + " did not come to their end, so no leak of theirs could be seen")
		}
	}
}
