package hidden

// This file takes a set of suspects through the modes, and forces what they show.

import (
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

func isLate(f finding.Finding) bool { return f.Kind == finding.Race || f.Kind == finding.LateUse }

// check tries each mode that suits a test. It returns the tests
// that showed a new fault, and those that passed in no mode.
func (s *search) check(tests []finding.Test) (faulty, spoiled []finding.Test) {
	// The first by name is the one to be forced, so that each run names the same.
	slices.SortStableFunc(tests, func(a, b finding.Test) int { return strings.Compare(a.Name, b.Name) })
	late := s.try(policy.Late, tests)
	var suited []finding.Test
	for _, t := range tests {
		suits := slices.ContainsFunc(t.Leads, func(lead finding.Lead) bool { return lead.Early })
		spoiled := late[t.TestID].spoiled && !s.sharesFault(t)
		if (suits || spoiled) && !late[t.TestID].found {
			suited = append(suited, t)
		}
	}
	early := s.try(policy.Early, suited)
	for _, t := range tests {
		result := finding.Passed
		switch l, e := late[t.TestID], early[t.TestID]; {
		case l.found, e.found:
			result = finding.ShowedFinding
			if l.isNew || e.isNew {
				faulty = append(faulty, t)
			}
		case l.spoiled && s.sharesFault(t):
			result = finding.FailedAgain
		case l.spoiled && e.spoiled:
			result = finding.FailedAgain
			spoiled = append(spoiled, t)
		}
		if s.ran[t.TestID] {
			s.report.NoteRerun(t.TestID, result)
		}
	}
	return faulty, spoiled
}

// sharesFault reports whether all of a test's suspect code is that of tests with a new fault. One late write
// can fail each test that follows it, and more runs of those would only add names to the finding.
func (s *search) sharesFault(t finding.Test) bool {
	return !slices.ContainsFunc(t.Leads, func(lead finding.Lead) bool { return !s.faulty[siteOf(t, lead)] })
}

// A trial is how a test fared in one mode.
type trial struct {
	found   bool // it showed a race or a late log
	isNew   bool // which the user does not know of
	spoiled bool // it failed only because of the delays
}

// try looks for faults in one mode, and forces them.
func (s *search) try(mode policy.Mode, tests []finding.Test) map[finding.TestID]trial {
	limits := s.config.Limits
	limits.Mode = mode
	limits.Spare = true
	seen, failed := s.runAll(limits, tests)
	seen = slices.DeleteFunc(seen, func(f finding.Finding) bool { return f.Tainted && !s.first[s.testOf(f)].Failed })

	trials := map[finding.TestID]trial{}
	var toForce []finding.Test
	causes := s.forcedCauses()
	for _, t := range tests {
		trial := trial{spoiled: failed[t.TestID] && !t.Failed}
		forces := false
		for _, f := range seen {
			if !isLate(f) || !related(t.TestID, s.testOf(f)) {
				continue
			}
			trial.found = true
			trial.isNew = trial.isNew || !s.Known(f)
			// With no passing run to compare, only package testing's own failure can be laid to the fault.
			controlled := !failed[t.TestID] || f.Severity == finding.Error
			if controlled && f.CanBeForced() && !f.Forced && !causes[f.Cause] && !s.Known(f) {
				causes[f.Cause] = f.Test != "" // any of the tests may be behind a fault in TestMain's directory
				forces = true
			}
		}
		trials[t.TestID] = trial
		for _, lead := range t.Leads {
			s.faulty[siteOf(t, lead)] = s.faulty[siteOf(t, lead)] || trial.isNew
		}
		if forces {
			toForce = append(toForce, t)
		}
	}
	limits.Spare = false
	forced, _ := s.runAll(limits, s.withRemovers(toForce, tests))
	for _, f := range s.strengthen(seen, forced, toForce, mode) {
		s.add(f)
	}
	return trials
}

// forcedCauses returns those that an earlier run has made fail a test.
func (s *search) forcedCauses() map[string]bool {
	causes := map[string]bool{}
	for _, f := range s.report.Findings {
		causes[f.Cause] = causes[f.Cause] || f.Forced
	}
	return causes
}

// withRemovers adds the suspects that may remove the directories of some tests. Outside
// Go a finding names the test that has set off the write, and the next may do the removal.
func (s *search) withRemovers(tests, suspects []finding.Test) []finding.Test {
	if !s.report.Picks {
		return tests
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(suspect finding.Test) bool {
		return !slices.ContainsFunc(tests, func(t finding.Test) bool { return t.Package == suspect.Package })
	})
}
