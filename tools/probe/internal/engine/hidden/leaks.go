package hidden

// This file repeats tests in one process, to tell a leak from a worker that is started once.

import (
	"fmt"
	"maps"
	"slices"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
)

// JudgeLeaks turns a report's leftovers into findings and notes, with no further run.
func JudgeLeaks(r *finding.Report, known func(finding.Finding) bool) {
	judgeLeaks(r, func(string) leak.Judge { return leak.Judge{Known: known} })
}

func judgeLeaks(r *finding.Report, judgeOf func(pkg string) leak.Judge) {
	byPackage := map[string][]finding.Leftover{}
	for _, l := range r.Leftovers {
		byPackage[l.Package] = append(byPackage[l.Package], l)
	}
	r.Leftovers = nil
	for _, pkg := range slices.Sorted(maps.Keys(byPackage)) {
		verdict := judgeOf(pkg).Decide(byPackage[pkg])
		r.Findings = append(r.Findings, verdict.Leaks...)
		for _, text := range verdict.Notes {
			finding.AddOnce(&r.Notes, finding.Doubt{Text: text})
		}
	}
}

func (s *search) judgeLeaks() {
	if s.whole || !s.canPickTests() {
		return
	}
	judgeLeaks(s.report, func(pkg string) leak.Judge {
		repeat := func(r leak.Repeat) ([]finding.Leftover, bool) { return s.repeat(pkg, r) }
		return leak.Judge{Known: s.Known, Repeat: repeat}
	})
}

func (s *search) repeat(pkg string, repeat leak.Repeat) (left []finding.Leftover, ok bool) {
	var tests []finding.Test
	for _, name := range repeat.Tests {
		tests = append(tests, s.first[finding.TestID{Package: pkg, Name: name}])
	}
	limits := s.config.Limits
	limits.Mode = policy.Gentle
	limits.Spare = true
	order := s.order(limits, tests, slices.ContainsFunc(tests, s.needsTraps))
	order.Census = repeat.Manner
	if test := gocmd.Parse(order.Args); test != nil {
		order.Args = test.Replace("count", fmt.Sprint("-count=", repeat.Count))
	} else {
		order.Args = append(order.Args, fmt.Sprint("-test.count=", repeat.Count))
	}
	r, err := s.Hidden(s.ctx, order)
	if err := s.journal.Undo(scratch.RemoveAll); err != nil {
		s.doubt("could not undo all that a hidden run changed\n" + err.Error())
	}
	if err != nil || r.Status != 0 {
		return nil, false
	}
	// A subtest may have another name each time.
	for _, t := range tests {
		if !slices.ContainsFunc(r.Tests, func(ran finding.Test) bool { return ran.TestID == t.TestID }) {
			return nil, false
		}
	}
	return r.Leftovers, true
}
