package leak

// This file makes one finding of the leaks that one change would fix.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// byCause gives one Cause to the leaks that one Close would end: those that come from the same lines of the
// same tests, and a goroutine that waits for I/O with its test's listeners, or with the connections of just its tests.
func byCause(leaks []kin) (findings []finding.Finding) {
	slices.SortStableFunc(leaks, func(a, b kin) int {
		return cmp.Or(cmp.Compare(rank(a[0]), rank(b[0])), cmp.Compare(len(a[0].StartedBy), len(b[0].StartedBy)))
	})
	byOrigins := map[string]string{}
	waiting := map[string]string{} // by a test, and by the list of all its tests
	for _, k := range leaks {
		if staying := k.staying(); len(staying) > 0 {
			k = staying
		}
		origins := fmt.Sprint(k.each(func(l finding.Leftover) string { return l.Origin }))
		tests := fmt.Sprint(k.tests())
		cause, isShared := byOrigins[origins]
		if !isShared {
			cause = k[0].Cause
			byOrigins[origins] = cause
		}
		slices.SortStableFunc(k, func(a, b finding.Leftover) int { return cmp.Compare(a.Test, b.Test) })
		for _, l := range k {
			l.Cause = cause
			switch {
			case l.Op == finding.LeakedGoroutine && l.AwaitsIO:
				waiting[l.Test] = cause
				waiting[tests] = cause
			case l.Op == finding.LeakedListener && !isShared:
				l.Cause = cmp.Or(waiting[l.Test], cause)
			case l.Op == finding.LeakedConnection && !isShared:
				l.Cause = cmp.Or(waiting[tests], cause)
			}
			findings = append(findings, l.Finding)
		}
	}
	return findings
}

// rank puts goroutines before sockets, since they say what is waiting.
func rank(l finding.Leftover) int {
	return slices.Index([]string{finding.LeakedGoroutine, finding.LeakedListener, finding.LeakedConnection}, l.Op)
}

// Merge returns one finding for each cause.
func Merge(leaks []finding.Finding) []finding.Finding {
	r := finding.Report{Findings: leaks}
	r.Finish(finding.Ignore{})
	return r.Findings
}
