// Package stresslink is the probe's side of probe stress. It gives the runner the hooks
// to compile with, and carries findings from a probe inside a run to the runner.
package stresslink

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/afterclose/afterclose/stress/cli"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/result"
	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/inject"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

// Variable names the file to which [Send] adds a report.
const Variable = trial.ReportVariable

// Probe returns this executable, for the runner.
func Probe() cli.Probe {
	self, _ := os.Executable() // without it no run can start, and that says why
	withHooks := func(test *gocmd.Command, dir string) (*gocmd.Command, error) {
		program, err := inject.Program(self, dir)
		if err != nil {
			return nil, fmt.Errorf("cannot copy the probe for the go command to run: %w", err)
		}
		args, err := test.WithToolexec(os.Environ(), func(own []string) []string { return inject.Command(program, own) })
		if err != nil {
			return nil, err
		}
		return gocmd.Parse(args), nil
	}
	return cli.Probe{
		Path: self, WithHooks: withHooks, WithPlaces: withPlaces, HasHooks: inject.HasHooks, Finding: firstLate,
	}
}

func withPlaces(test *gocmd.Command, dir string) (*gocmd.Command, error) {
	project, err := trials.Load(test)
	if err != nil {
		return nil, err
	}
	// Vet would go through the whole standard library again.
	return project.WithPlaces(gocmd.Parse(test.Replace("", "-vet=off")), false, dir)
}

// Send passes a masked report to the probe stress that has started this probe, if one has.
//
// A failure changes no verdict, and so is not reported: the runner may have gone, or a
// sandbox may hide its folder. It then names the cause after the run's output.
func Send(r *finding.Report) {
	name := os.Getenv(Variable)
	if name == "" || len(r.Findings) == 0 {
		return
	}
	// A script can run several probes at once, and each adds its report in one write.
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_ = finding.Save(file, r)
	}
}

// firstLate passes over open files and survivors, which say less than a test's own messages.
func firstLate(reports []byte) result.Finding {
	decoder := json.NewDecoder(bytes.NewReader(reports))
	for {
		var r finding.Report
		if decoder.Decode(&r) != nil {
			return result.Finding{}
		}
		for _, f := range r.Findings {
			if f.Kind == finding.Race || f.Kind == finding.LateUse {
				return describe(f)
			}
		}
	}
}

func describe(f finding.Finding) result.Finding {
	title, _, _ := strings.Cut(f.Text(finding.Style{}), "\n")
	var sites []result.Site
	for _, frame := range f.FramesToChange() {
		sites = append(sites, result.Site{File: frame.File, Line: frame.Line})
	}
	return result.Finding{Title: title, Test: f.Test, Sites: sites}
}
