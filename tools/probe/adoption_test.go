package main

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func TestKnownAsksBaselineAndRules(t *testing.T) {
	survivor := func(program, test string) finding.Finding {
		culprit := finding.Culprit{Process: finding.Process{Command: []string{program}}}
		return finding.Finding{Kind: finding.Survivor, Test: test, Culprit: culprit}
	}
	o := options{ignore: finding.Ignore{Programs: []string{"agent"}, Tests: []string{"TestOld"}}}
	if o.known(survivor("daemon", "TestNew")) {
		t.Error("a finding is known with no baseline")
	}
	o.baseline.Name = filepath.Join(t.TempDir(), "known")
	file := baseline.New()
	file.Add("process daemon")
	if err := errors.Join(file.Write(o.baseline.Name), o.baseline.Open("probe", nil, "")); err != nil {
		t.Fatal(err)
	}
	for _, f := range []finding.Finding{survivor("daemon", ""), survivor("agent", ""), survivor("new", "TestOld/a")} {
		if !o.known(f) {
			t.Errorf("%v of %q is not known", f.Command, f.Test)
		}
	}
	if o.known(survivor("new", "TestNew")) {
		t.Error("a new finding is known")
	}
}

func TestCommandsThatRunOnlySomeTests(t *testing.T) {
	for command, want := range map[string]bool{
		"":                      false,
		"go test -race ./...":   false,
		"make test":             false,
		"go test":               true,
		"go test ./store/...":   true,
		"go test ./... -run A":  true,
		"go test -short ./...":  true,
		"go test -list . ./...": true,
		"go -C sub test ./...":  true,
	} {
		if got := isPartial(strings.Fields(command), "ci/known"); got != want {
			t.Errorf("%q is partial: %t, want %t", command, got, want)
		}
	}
	if !isPartial(nil, "../known") {
		t.Error("a run below the baseline's folder is taken for a whole one")
	}
}
