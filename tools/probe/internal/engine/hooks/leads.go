package hooks

import (
	"cmp"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
)

// addLeads says what became of each test, and gives each finding its package.
func (results *Results) addLeads(r *finding.Report) {
	packages := map[int]string{}
	r.Binaries = map[string]finding.Binary{}
	for _, o := range results.outcomes {
		r.Stopped = cmp.Or(r.Stopped, o.Stopped)
		if o.Nested {
			continue // the test that started it answers for it
		}
		packages[o.Process.PID] = o.Package
		if o.Binary != nil {
			r.Binaries[o.Package] = finding.Binary{Args: o.Binary.Args, Dir: o.Process.Dir, Path: o.Binary.Path}
		}
		for _, run := range o.Runs {
			r.Tests = append(r.Tests, finding.Test{
				TestID: finding.TestID{Package: o.Package, Name: run.Name},
				Ended:  run.Ended, Failed: run.Failed, Took: run.Took, Leads: leadsOf(run, r.Orphans),
			})
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		for _, p := range append([]finding.Process{f.Process}, f.Ancestry...) {
			f.Package = cmp.Or(packages[p.PID], f.Package)
		}
	}
}

// tickSlack covers the kernel's rounding of when a process began, to a hundredth of a second.
const tickSlack = 20 * time.Millisecond

// leadsOf adds what a test's children may have done, given when each orphan began.
func leadsOf(run *agent.Run, orphans []time.Duration) (leads []finding.Lead) {
	for _, lead := range run.Leads {
		leads = append(leads, finding.Lead{Site: lead.Site, Early: lead.Early, Unseen: lead.Unseen, Weak: lead.Weak})
	}
	for _, spawn := range run.Spawns {
		i, _ := slices.BinarySearch(orphans, spawn.First-tickSlack)
		if i < len(orphans) && (spawn.Last < spawn.First || orphans[i] <= spawn.Last+tickSlack) {
			leads = append(leads, finding.Lead{Site: spawn.Site, Unseen: true})
		}
		// A child that was waited for, and left no orphan, cannot be late. But it can have a race of its own.
		leads = append(leads, finding.Lead{Site: spawn.Program, Unseen: true, Weak: true})
	}
	return leads
}

// doubtDelays owns up to each failure that a delay may have caused, unless a removal accounts for it.
func (results *Results) doubtDelays(doubts *[]finding.Doubt) {
	for _, o := range results.outcomes {
		for _, failure := range o.Failures {
			doubted := slices.ContainsFunc(*doubts, func(d finding.Doubt) bool { return d.Test == failure.Test })
			if failure.Delayed && !failure.Explained && !doubted {
				finding.AddOnce(doubts, grade.Delay(failure.Test, failure.Delay))
			}
		}
	}
}
