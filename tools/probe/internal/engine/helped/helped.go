// Package helped is the probe's side of the helpers for Node, Bun, Python and bats. It runs a command
// under another engine, and then reads their log. With it, it names the test and the line of that
// engine's findings (name.go), finds what the order of events shows by itself (late.go, kill.go),
// and says which tests a hidden run should try (leads.go).
package helped

import (
	"errors"
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
)

// Engine runs a command with the helpers.
type Engine struct {
	Runner engine.Engine
	Traps  Traps
}

// Traps says when calls are trapped.
type Traps uint8

const (
	Never Traps = iota
	Now         // by the Runner
	Later       // in a hidden run, of the tests that the helpers give a reason for
)

// Run implements [engine.Engine].
func (e Engine) Run(config engine.Config) (*finding.Report, error) {
	orders := helpers.Orders{Picked: config.Picked, Trapped: e.Traps == Now, Brief: e.Traps == Later}
	if config.Hidden() {
		orders.DrainMS = config.Limits.Settle.Milliseconds()
		// Bun drops the frame of a function that ends in a call. Deep recursion may rely on that.
		config.Env = gocmd.Setenv(config.Env, "BUN_JSC_useTailCalls", "0")
	}
	if slices.Contains(config.Args, "--permission") || slices.Contains(config.Args, "--experimental-permission") {
		return e.runWithout(config, errors.New("under its permission model, Node may not read the helper"))
	}
	session, err := helpers.Open(orders)
	if err != nil {
		return e.runWithout(config, err)
	}
	defer session.Close()
	seen := newWitness(session.Position)
	config.Env = session.Env(config.Env)
	config.Witness = seen
	r, err := e.Runner.Run(config)
	if r != nil {
		e.conclude(r, newStory(session.Read(), seen, config, r.Status))
	}
	return r, err
}

func (e Engine) runWithout(config engine.Config, cause error) (*finding.Report, error) {
	r, err := e.Runner.Run(config)
	if r != nil {
		r.Suspect = r.Suspect || e.Traps == Later
		note(r, cause.Error()+"\nNo test or line is named outside Go.")
	}
	return r, err
}

func (e Engine) conclude(r *finding.Report, s *story) {
	s.nameFindings(r)
	s.addFindings(r)
	r.Directories = max(r.Directories, s.directories())
	for _, fault := range s.Faults {
		note(r, "a helper went wrong, so some tests or lines may not be named; please report it\n"+fault)
	}
	s.noteUnnamed(r)
	if len(s.Processes) > 0 {
		r.Engine += "+helpers"
	}
	tests := s.testsWithLeads(r)
	switch {
	case e.Traps == Never && len(s.Processes) > 0 && len(r.Tests) == 0:
		r.Engine = "helpers"
		r.Unwatched = []string{engine.WithHelpersAlone}
		r.Doubts = slices.DeleteFunc(r.Doubts, func(d finding.Doubt) bool { return d.Outside })
	case e.Traps == Later && len(tests) == 0:
		r.Suspect = true // nothing has watched it yet
		note(r, "the helpers heard of no test, so the whole command was run again with its calls trapped")
	case e.Traps == Later, s.config.Picked != nil:
		r.Tests = tests
		r.Picks = true
	default:
		r.Suspect = r.Suspect || slices.ContainsFunc(tests, func(t finding.Test) bool { return s.isSuspect(t) })
	}
}

func (s *story) isSuspect(t finding.Test) bool {
	return slices.ContainsFunc(t.Leads, func(lead finding.Lead) bool { return !lead.Weak })
}

// noteUnnamed says why a finding in one of these languages lacks its test or its line.
func (s *story) noteUnnamed(r *finding.Report) {
	for _, f := range r.Findings {
		switch {
		case f.Language != "" && len(s.Tests) == 0:
			note(r, "no test is named, since no runner that the helpers know was heard\nThey know "+helpers.Runners+".")
		case f.Language == "" && engine.IsInterpreter(f.Command):
			note(r, fmt.Sprintf("no line is named in %s, since its helper did not load\n"+
				"That takes Node 18, Python 3.9 or later, and an environment that is neither cleared nor ignored.",
				engine.Program(f.Command)))
		}
	}
}

func note(r *finding.Report, text string) {
	finding.AddOnce(&r.Notes, finding.Doubt{Text: text, Shown: true})
}
