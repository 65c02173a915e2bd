package helped

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const (
	// Work is a suspect if it was seen within holdFactor times the hold of its directory's end. That
	// is the longest that the policy holds a write, so no hidden run could make an earlier one late.
	holdFactor = 10
	// tickSlack covers the kernel's rounding of when a process began, to a hundredth of a second.
	tickSlack = 20 * time.Millisecond
)

// leads holds the reasons to run each test again.
type leads struct {
	*story
	of     map[*helpers.Test][]finding.Lead
	window time.Duration
}

// testsWithLeads says what became of each test, and which may have a fault that only a delay can show.
func (s *story) testsWithLeads(r *finding.Report) (tests []finding.Test) {
	l := leads{s, map[*helpers.Test][]finding.Lead{}, holdFactor * s.config.Limits.Hold}
	l.addWrites()
	l.addPending()
	l.addChildren(r.Orphans, r.Epoch)
	l.addShells()
	found := map[finding.TestID][]finding.Lead{}
	for _, f := range r.Findings {
		if id := (finding.TestID{Package: f.Package, Name: f.Test}); f.CanBeForced() {
			found[id] = append(found[id], finding.Lead{Site: trace.MixText(0, f.Cause), Unseen: true, Shared: true})
		}
	}
	index := map[finding.TestID]int{} // a test may be run twice, and two may have one name
	for _, t := range s.Tests {
		id := finding.TestID{Package: t.Package(), Name: t.Name}
		i, known := index[id]
		if !known {
			i = len(tests)
			index[id] = i
			tests = append(tests, finding.Test{TestID: id, File: t.File, Leads: found[id]})
		}
		test := &tests[i]
		test.Ended = t.End.Pos != helpers.Never
		test.Failed = test.Failed || t.Failed
		test.Took += max(t.End.At.Sub(t.Began.At), 0)
		test.Leads = append(test.Leads, l.of[t]...)
	}
	return tests
}

// add gives a lead to the test behind some work, and to that which ends its directory, if it is another.
func (l leads) add(work, end *helpers.Act, stacks ...[]finding.Frame) {
	test := nearestTest(work)
	site := siteOf(stacks...)
	l.addSite(test, finding.Lead{Site: site})
	if end != nil && nearestTest(end) != test {
		l.addSite(nearestTest(end), finding.Lead{Site: site + 1})
	}
}

func (l leads) addSite(test *helpers.Test, lead finding.Lead) {
	lead.Unseen = true
	lead.Shared = true
	// What a test leaves after a failure says nothing of it.
	if test != nil && !test.Failed && !slices.Contains(l.of[test], lead) {
		l.of[test] = append(l.of[test], lead)
	}
}

// nearestTest returns a's test. A hook that runs once for many runs with whichever of them is picked.
func nearestTest(a *helpers.Act) *helpers.Test {
	tests := a.Process.Tests
	if a.Test != nil || len(tests) == 0 {
		return a.Test
	}
	i, _ := slices.BinarySearchFunc(tests, a.Pos, func(t *helpers.Test, pos helpers.Position) int {
		return cmp.Compare(t.Began.Pos, pos)
	})
	return tests[max(i-1, 0)]
}

// siteOf is equal for the same code, whichever test has called it.
// It takes the innermost of the user's lines in each stack.
func siteOf(stacks ...[]finding.Frame) (site uint64) {
	for _, stack := range stacks {
		if len(stack) > 0 {
			f := stack[max(slices.IndexFunc(stack, isUsers), 0)]
			site = trace.MixText(site, fmt.Sprint(f.File, f.Line))
		}
	}
	return site
}

// addWrites takes the background writes that nothing is known to have waited for.
func (l leads) addWrites() {
	for _, w := range l.writes {
		if w.Process == nil || !w.Background || w.Stack.ByRunner {
			continue
		}
		own, setOffBy := w.Split()
		rm := l.nextRemoval(w)
		test := cmp.Or(l.keeper(w.Path), w.Test)
		switch {
		case rm != nil && !isAwaited(w, rm.Pos):
			l.add(&w.Act, &rm.Act, own, setOffBy)
		case rm == nil && test != nil && !isAwaited(w, test.End.Pos) && l.endsDirectory(test, w):
			l.addSite(test, finding.Lead{Site: siteOf(own, setOffBy)})
		}
	}
}

// isAwaited reports whether the program has waited for a write before some
// position: it stood still for it, or a chain of awaits leads from it to the test's file.
func isAwaited(w *write, before helpers.Position) bool {
	if before < w.Done || w.Test.EndedBefore(w.Done) {
		return false
	}
	own, setOffBy := w.Split()
	chained := w.Awaiters != nil && len(w.Awaiters.Frames) > 0 && len(own) > 0 && len(setOffBy) == 0
	return w.Awaited || (chained && w.Test != nil && own[len(own)-1].File == w.Test.File)
}

// nextRemoval returns one that follows a write closely, or nil.
func (l leads) nextRemoval(w *write) *helpers.Removal {
	for dir := range around(filepath.Dir(w.Path)) {
		before, after := l.removalBefore(dir, w.Pos)
		if before != nil && w.Pos < before.Done {
			return before
		}
		if after != nil && after.At.Sub(w.At) < l.window && !after.Stack.ByRunner {
			return after
		}
	}
	return nil
}

// endsDirectory reports whether the end of a test follows a write closely, and is that
// of its directory too: it is the runner's, or another program has removed it.
func (l leads) endsDirectory(test *helpers.Test, w *write) bool {
	if test.End.At.Sub(w.At) > l.window {
		return false
	}
	for dir := range around(filepath.Dir(w.Path)) {
		if len(l.removals[dir]) > 0 {
			return false
		}
	}
	_, err := os.Stat(filepath.Dir(w.Path))
	return l.keeper(w.Path) != nil || (err != nil && !w.Failed)
}

// removalAfter returns the first in a's process that tidies up after a, or nil.
func (l leads) removalAfter(a *helpers.Act) *helpers.Removal {
	removals := a.Process.Removals
	i, _ := slices.BinarySearchFunc(removals, a.Pos, func(rm *helpers.Removal, pos helpers.Position) int {
		return cmp.Compare(rm.Pos, pos)
	})
	for _, rm := range removals[i:] {
		if l.tidiesUp(rm) && !rm.Stack.ByRunner {
			return rm
		}
	}
	return nil
}

// addPending takes the timers, threads and tasks that could still write when a directory ended.
func (l leads) addPending() {
	for _, p := range l.Pending {
		if p.Stack.ByRunner || len(p.Stack.Frames) == 0 || p.Due > l.config.Limits.Settle {
			continue
		}
		if rm := l.removalAfter(&p.Act); rm != nil && rm.At.Sub(p.At) < l.window {
			l.add(&p.Act, &rm.Act, p.Stack.Frames)
		} else if p.Test != nil && p.Test.Keep != "" {
			l.add(&p.Act, nil, p.Stack.Frames)
		}
	}
}

// addChildren takes those that were not waited for when a directory ended, and those that may have left an orphan.
func (l leads) addChildren(orphans []time.Duration, epoch time.Time) {
	leftOrphan := func(a *helpers.Act) bool {
		until := a.At.Add(l.window)
		if a.Test != nil && a.Test.End.Pos != helpers.Never {
			until = a.Test.End.At
		}
		i, _ := slices.BinarySearch(orphans, a.At.Sub(epoch)-tickSlack)
		return i < len(orphans) && orphans[i] <= until.Sub(epoch)+tickSlack
	}
	for _, processes := range l.Processes {
		for _, p := range processes {
			for _, c := range p.Children {
				l.addChild(c, leftOrphan(&c.Act))
			}
			for _, run := range p.Runs {
				if p.Language != finding.Bats && !run.Stack.ByRunner && leftOrphan(run) {
					l.add(run, nil, run.Stack.Frames)
				}
			}
		}
	}
	for _, t := range l.Tests {
		if t.Process.Language == finding.Bats && leftOrphan(&helpers.Act{Moment: t.Began, Test: t}) {
			l.addSite(t, finding.Lead{Site: trace.MixText(0, t.File+t.Name)})
		}
	}
}

func (l leads) addChild(c *helpers.Child, leftOrphan bool) {
	rm := l.removalAfter(&c.Act)
	switch {
	case c.Stack.ByRunner, len(c.Stack.Frames) == 0:
	case rm != nil && (rm.Pos < c.Waited || c.Unheard):
		// Many tests may start it through one helper, and each stop it in its own way.
		l.add(&c.Act, &rm.Act, c.Stack.Frames, cmp.Or(c.Killed, &c.Act).Stack.Frames)
	case leftOrphan, c.Process.Language == finding.Bats, c.Test.EndedBefore(c.Waited) && c.Test.Keep != "":
		l.add(&c.Act, nil, c.Stack.Frames)
	}
}

// addShells takes what the helper for bats cannot follow: the end of a descriptor, and what a test's commands do.
func (l leads) addShells() {
	for _, opened := range l.Opens {
		if opened.Process.Language == finding.Bats {
			l.add(&opened.Act, nil, opened.Stack.Frames)
		}
	}
	for _, t := range l.Tests {
		if t.Process.Language == finding.Bats {
			l.addSite(t, finding.Lead{Site: trace.MixText(1, t.File+t.Name), Weak: true})
		}
	}
}
