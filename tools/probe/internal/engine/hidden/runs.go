package hidden

import (
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

const (
	// maxRounds bounds the runs that are made because a panic kept tests from their turn. Higher,
	// a package full of watchdogs takes long. Lower, the tests after them are not checked.
	maxRounds = 20
	// A hidden run may take slowFactor times as long as the first did, and spareTime more. Higher, a
	// test that a delay has deadlocked keeps the user waiting. Lower, a slow test is not checked.
	slowFactor = 5
	spareTime  = time.Minute
	// A test hangs if it does nothing for hangFactor times the sum of its first time and the
	// limit on settling. The same holds of this factor.
	hangFactor = 3
)

// A batch is the hidden runs of some tests of one package.
type batch struct {
	reports     []*finding.Report
	ran, failed []finding.TestID
	doubt       string // why not all had their turn
}

// runAll runs tests out of sight until each has had its turn. Packages run side by side, as under go test.
func (s *search) runAll(
	limits policy.Limits, tests []finding.Test,
) (findings []finding.Finding, failed map[finding.TestID]bool) {
	if len(tests) == 0 || s.ctx.Err() != nil {
		return nil, nil
	}
	s.announce(len(tests), !limits.Spare)
	byPackage := map[string][]finding.Test{}
	for _, t := range tests {
		pkg := t.Package
		if s.report.Picks {
			pkg = "" // the runner goes through the files itself
		}
		byPackage[pkg] = append(byPackage[pkg], t)
	}
	batches := make([]batch, len(byPackage))
	turns := make(chan struct{}, s.parallel())
	var running sync.WaitGroup
	for i, pkg := range slices.Sorted(maps.Keys(byPackage)) {
		turns <- struct{}{}
		running.Go(func() {
			batches[i] = s.runPackage(limits, byPackage[pkg])
			<-turns
		})
	}
	running.Wait()
	if err := s.journal.Undo(scratch.RemoveAll); err != nil {
		s.doubt("could not undo all that a hidden run changed\n" + err.Error())
	}

	failed = map[finding.TestID]bool{}
	for _, b := range batches {
		for _, r := range b.reports {
			findings = append(findings, r.Findings...)
			s.takeGaps(r)
		}
		for _, id := range b.ran {
			s.ran[id] = true
		}
		for _, id := range b.failed {
			failed[id] = true
		}
		if b.doubt != "" && s.ctx.Err() == nil {
			s.doubt(b.doubt)
		}
	}
	return findings, failed
}

func (s *search) announce(tests int, forcing bool) {
	if s.whole {
		tests = 0
	}
	if s.Announce != nil {
		s.Announce(tests, forcing)
	}
}

// parallel returns how many packages may run at once. With -p 1, their tests may share a database.
func (s *search) parallel() int {
	if s.config.GoTest != nil {
		if n, err := strconv.Atoi(s.config.GoTest.Setting(s.config.Env, "p")); err == nil && n > 0 {
			return n
		}
	}
	return runtime.GOMAXPROCS(0)
}

// runPackage keeps the tests that need no traps apart, since the hooks alone are quicker.
func (s *search) runPackage(limits policy.Limits, tests []finding.Test) (b batch) {
	for _, traps := range []bool{false, true} {
		left := slices.DeleteFunc(slices.Clone(tests), func(t finding.Test) bool {
			return traps != s.needsTraps(t)
		})
		for round := 1; len(left) > 0; round++ {
			r, err := s.Hidden(s.ctx, s.order(limits, left, traps))
			if err != nil {
				b.doubt = "could not check " + s.name(left[0].TestID) + " with longer delays\n" + err.Error()
				return b
			}
			b.reports = append(b.reports, r)
			before := left
			left = s.unfinished(left, r, &b)
			for _, t := range before {
				if !slices.ContainsFunc(left, func(other finding.Test) bool { return other.TestID == t.TestID }) {
					b.ran = append(b.ran, t.TestID)
				}
			}
			if len(left) > 0 && (len(left) == len(before) || round == maxRounds) {
				b.doubt = s.name(left[0].TestID) + " could not be run again, to be checked with longer delays\n" +
					"To see why, run the probe with --force late."
				break
			}
		}
	}
	return b
}

// needsTraps also looks at the tests above t, and at TestMain. They run too, and only
// the syscall engine can keep their children from changing the user's files.
func (s *search) needsTraps(t finding.Test) bool {
	unseen := func(lead finding.Lead) bool { return lead.Unseen }
	needs := slices.ContainsFunc(t.Leads, unseen)
	for id := t.TestID; id.Name != "" && !needs; {
		id.Name = id.Name[:max(strings.LastIndexByte(id.Name, '/'), 0)]
		needs = slices.ContainsFunc(s.first[id].Leads, unseen)
	}
	return needs && s.Traps
}

// unfinished returns those of the tests that have not had their turn in r, and notes those that failed.
func (s *search) unfinished(tests []finding.Test, r *finding.Report, b *batch) []finding.Test {
	if s.whole {
		if r.Status != 0 {
			b.failed = append(b.failed, finding.TestID{})
		}
		return nil
	}
	now := map[finding.TestID]finding.Test{}
	crashed := r.Stopped != ""
	for _, t := range r.Tests {
		now[t.TestID] = t
		crashed = crashed || t.Failed
	}
	left := slices.DeleteFunc(slices.Clone(tests), func(t finding.Test) bool {
		if now[t.TestID].Failed && t.Name != "" { // that one fails with any other
			b.failed = append(b.failed, t.TestID)
		}
		return now[t.TestID].Ended || now[t.TestID].Failed
	})
	ranToEnd := now[finding.TestID{Package: tests[0].Package}].Ended
	if s.report.Picks {
		// After a hook has failed, mocha leaves out the rest of its suite.
		ranToEnd = len(r.Tests) > 0 && (!crashed || len(left) == len(tests))
	}
	if !ranToEnd && (!crashed || len(left) < len(tests)) {
		return left
	}
	// Their parent has failed first, or names its subtests anew each time.
	for _, t := range left {
		b.failed = append(b.failed, t.TestID)
	}
	return nil
}

// order describes a run of some tests of one package.
func (s *search) order(limits policy.Limits, tests []finding.Test, traps bool) Order {
	order := Order{Args: s.config.Args, Limits: limits, Traps: traps, Journal: s.journal}
	order.Limit = slowFactor*s.elapsed + spareTime
	if s.report.Picks {
		order.Picked = map[string][]string{}
		for _, t := range tests {
			order.Picked[t.File] = append(order.Picked[t.File], t.Name)
		}
		return order
	}
	pkg := tests[0].Package
	if !s.whole {
		var longest time.Duration
		order.Only = map[string][]string{}
		for _, t := range tests {
			order.Only[pkg] = append(order.Only[pkg], t.Name)
			longest = max(longest, s.first[s.topOf(t.TestID)].Took)
		}
		order.Patience = hangFactor * (longest + limits.Settle)
	}
	binary, kept := s.report.Binaries[pkg]
	switch goTest := s.config.GoTest; {
	case goTest != nil && kept && !gocmd.Foreign():
		order.Kept = &binary
		order.Args = append(goTest.Wrapper(s.config.Env), gocmd.BinaryAgain(binary.Args)...)
	case goTest != nil:
		order.Args = goTest.Again(pkg)
	case s.config.TestBinary:
		order.Args = append(gocmd.BinaryAgain(s.config.Args), s.narrowing()...)
	}
	return order
}

// maxNames fit on any command line.
const maxNames = 200

// narrowing returns the flag that has a test binary with no hooks run only its suspects.
func (s *search) narrowing() []string {
	names := s.report.Names
	// The user's own pattern may leave out some of their subtests.
	picksSubtests := slices.ContainsFunc(s.config.Args[1:], func(arg string) bool {
		return strings.Contains(arg, "/") && (!strings.HasPrefix(arg, "-") || strings.Contains(arg, "test.run"))
	})
	if !s.whole || len(names) == 0 || len(names) > maxNames || picksSubtests {
		return nil
	}
	return []string{"-test.run=^(" + strings.Join(names, "|") + ")$"} // they are Go's identifiers
}
