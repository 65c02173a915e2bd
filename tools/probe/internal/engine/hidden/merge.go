package hidden

import (
	"os"
	"runtime"
	"slices"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/shell"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

// same reports whether two runs saw the same fault.
func same(a, b finding.Finding) bool {
	return a.Kind == b.Kind && a.Cause == b.Cause && a.Package == b.Package && a.Test == b.Test
}

// strengthen returns what was seen, with the forced form of each finding that has one. What
// only the forcing run shows is left out, since that run takes paths for failure.
func (s *search) strengthen(seen, forced []finding.Finding, tests []finding.Test, mode policy.Mode) []finding.Finding {
	for i, f := range seen {
		j := slices.IndexFunc(forced, func(other finding.Finding) bool { return same(f, other) })
		if j >= 0 && (forced[j].Severity == finding.Error || f.Severity != finding.Error) {
			seen[i] = forced[j]
		}
		// A subtest may have needed the whole of its parent.
		id := s.testOf(f)
		if k := slices.IndexFunc(tests, func(t finding.Test) bool { return related(t.TestID, id) }); k >= 0 && id.Name != "" {
			id = tests[k].TestID
		}
		if seen[i].Forced {
			seen[i].Replay = s.replay(mode, id)
		}
	}
	return seen
}

// replay returns the command that forces a test's fault where the user can see it.
func (s *search) replay(mode policy.Mode, id finding.TestID) string {
	force := "late"
	if mode == policy.Early {
		force = "early"
	}
	command := s.config.Args
	switch {
	case id.Name == "", s.report.Picks:
	case s.config.GoTest != nil:
		command = s.config.GoTest.Only(id.Package, id.Name)
	default:
		command = append(gocmd.BinaryAgain(command), "-test.run="+gocmd.Pattern(id.Name))
	}
	words := slices.Concat([]string{"probe", "--force", force}, s.Flags, command)
	return shell.Line(runtime.GOOS, secret.New(os.Environ(), words).Split(words))
}

// add puts a hidden run's finding in the report, in place of what an earlier run saw of it.
func (s *search) add(f finding.Finding) {
	r := s.report
	if f.Kind == finding.Survivor {
		// The one that is left running is the first run's, which may not know where it came from.
		for i := range r.Findings {
			if own := &r.Findings[i]; own.Kind == finding.Survivor && own.Ancestry == nil && runs(f, own.Process) {
				own.Language = f.Language
				own.Test = f.Test
				own.Package = f.Package
				own.Ancestry = f.Ancestry
				own.SpawnedAt = f.SpawnedAt
			}
		}
		return
	}
	weaker := func(own finding.Finding) bool { return same(own, f) && !own.SecondRun && !own.Outweighs(f) }
	// A process that wrote late is one cause, whatever else it did.
	explained := func(own finding.Finding) bool {
		return own.Kind == finding.Survivor && f.Kind == finding.Race && f.Writer == finding.Child && runs(f, own.Process)
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(own finding.Finding) bool { return weaker(own) || explained(own) })
	f.SecondRun = true
	repeats := func(own finding.Finding) bool { return same(own, f) && (!own.SecondRun || own.Path == f.Path) }
	if !slices.ContainsFunc(r.Findings, repeats) {
		r.Findings = append(r.Findings, f)
	}
}

// runs reports whether a finding is about another run of p's program, or of one that p started.
// Arguments are not compared, since they often hold a temporary name.
func runs(f finding.Finding, p finding.Process) bool {
	return slices.ContainsFunc(slices.Concat([]finding.Process{f.Process}, f.Ancestry, f.Children),
		func(other finding.Process) bool {
			return engine.Program(other.Command) == engine.Program(p.Command) &&
				engine.Program([]string{other.Script}) == engine.Program([]string{p.Script})
		})
}
