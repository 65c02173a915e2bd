package finding_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func running(command ...string) finding.Culprit {
	return finding.Culprit{Process: finding.Process{Command: command}}
}

func TestFinishMergesAndSorts(t *testing.T) {
	r := finding.Report{Findings: []finding.Finding{
		{Kind: finding.OpenFile, Severity: finding.Warning, Cause: "a", Path: "/file"},
		{Kind: finding.Survivor, Severity: finding.Warning, Cause: "a"},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "b", Path: "/first"},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "b", Path: "/second"},
		{Kind: finding.Race, Severity: finding.Error, Cause: "b", Path: "/ignored"},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "c", Path: "/dropped", Forced: true},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "a", Path: "/mild"},
		{Kind: finding.Race, Severity: finding.Error, Cause: "a", Path: "/worst"},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "a", Path: "/mild"},
	}}
	r.Finish(finding.Ignore{Paths: []string{"ignored"}})
	want := []finding.Finding{
		{Kind: finding.Race, Severity: finding.Error, Cause: "a", Path: "/worst", Count: 3},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "c", Path: "/dropped", Forced: true, Count: 1},
		{Kind: finding.Race, Severity: finding.Warning, Cause: "b", Path: "/first", Count: 2},
		{Kind: finding.OpenFile, Severity: finding.Warning, Cause: "a", Path: "/file", Count: 1},
		{Kind: finding.Survivor, Severity: finding.Warning, Cause: "a", Count: 1},
	}
	if diff := cmp.Diff(want, r.Findings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFileOfALateWriteIsNotAlsoOpen(t *testing.T) {
	at := func(line int) finding.Culprit {
		return finding.Culprit{Stack: []finding.Frame{{Function: "save", File: "hub.go", Line: line}}}
	}
	late := finding.Finding{Kind: finding.Race, Test: "TestA", Dir: "/second", Path: "/second/state", Culprit: at(1)}
	for name, tt := range map[string]struct {
		open finding.Finding
		kept bool
	}{
		"the same file":           {finding.Finding{Test: "TestA", Path: "/first/state"}, false},
		"the same call":           {finding.Finding{Test: "TestA", Path: "/first/tmp123", Culprit: at(1)}, false},
		"another file":            {finding.Finding{Test: "TestA", Path: "/first/log"}, true},
		"another opener":          {finding.Finding{Test: "TestA", Path: "/first/state", Culprit: at(2)}, true},
		"another test":            {finding.Finding{Test: "TestB", Path: "/first/state"}, true},
		"it has broken a removal": {finding.Finding{Test: "TestA", Path: "/first/state", Forced: true}, true},
	} {
		tt.open.Kind, tt.open.Dir = finding.OpenFile, "/first"
		r := finding.Report{Findings: []finding.Finding{late, tt.open}}
		r.DropOpenByLateWrites()
		if kept := len(r.Findings) == 2; kept != tt.kept || r.Findings[0].Kind != finding.Race {
			t.Errorf("%s: the findings are %+v", name, r.Findings)
		}
	}
}

func TestFinishListsTheTestsOfACause(t *testing.T) {
	r := finding.Report{Findings: []finding.Finding{
		{Cause: "a", Test: "TestC"}, {Cause: "a", Test: "TestB", Forced: true}, {Cause: "a"},
		{Cause: "a", Test: "TestA"}, {Cause: "a", Test: "TestB"},
		{Cause: "b", Test: "TestA"}, {Cause: "b", Test: "TestA"}, {Cause: "b"},
	}}
	r.Finish(finding.Ignore{})
	want := []finding.Finding{
		{Cause: "a", Test: "TestB", Forced: true, Count: 5, Tests: []string{"TestA", "TestB", "TestC"}},
		{Cause: "b", Test: "TestA", Count: 3},
	}
	if diff := cmp.Diff(want, r.Findings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoteRerunKeepsTheLatestOfEachInOrder(t *testing.T) {
	var r finding.Report
	r.NoteRerun(finding.TestID{Package: "b", Name: "TestA"}, finding.Passed)
	r.NoteRerun(finding.TestID{Package: "a", Name: "TestB"}, finding.FailedAgain)
	r.NoteRerun(finding.TestID{Package: "a", Name: "TestA"}, finding.Passed)
	r.NoteRerun(finding.TestID{Package: "a", Name: "TestB"}, finding.ShowedFinding)
	want := []finding.Rerun{
		{Package: "a", Test: "TestA", Result: finding.Passed},
		{Package: "a", Test: "TestB", Result: finding.ShowedFinding},
		{Package: "b", Test: "TestA", Result: finding.Passed},
	}
	if diff := cmp.Diff(want, r.SecondRun); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestVerdict(t *testing.T) {
	doubts := []finding.Doubt{{Text: "unseen"}}
	for _, tt := range []struct {
		name             string
		report           finding.Report
		want             finding.Verdict
		warning, failure bool
	}{
		{name: "nothing", want: finding.Clean},
		{name: "note", report: finding.Report{Notes: doubts}, want: finding.Clean},
		{name: "doubt", report: finding.Report{Doubts: doubts}, want: finding.Inconclusive},
		{name: "ignored", report: finding.Report{Findings: []finding.Finding{{Path: "/ignored", Severity: finding.Error}}}, want: finding.Clean},
		{name: "warning and doubt", report: finding.Report{Findings: []finding.Finding{{Severity: finding.Warning}}, Doubts: doubts}, want: finding.Findings, warning: true},
		{name: "error", report: finding.Report{Findings: []finding.Finding{{Severity: finding.Error}}}, want: finding.Findings, warning: true, failure: true},
	} {
		r := tt.report
		r.Finish(finding.Ignore{Paths: []string{"ignored"}})
		if r.Verdict != tt.want || r.Has(finding.Warning) != tt.warning || r.Has(finding.Error) != tt.failure {
			t.Errorf("%s: got %s, Has(Warning) %t, Has(Error) %t; want %s, %t, %t",
				tt.name, r.Verdict, r.Has(finding.Warning), r.Has(finding.Error), tt.want, tt.warning, tt.failure)
		}
	}
}

func TestIgnorePaths(t *testing.T) {
	const file = "/tmp/T/001/.git/gc.pid"
	for glob, want := range map[string]bool{
		"gc.pid": true, "*.pid": true, ".git": true, ".git/": true, "./.git/*.pid": true, "001/**/*.{log,pid}": true,
		"/tmp/T": true, file: true,
		"c.pid": false, "git": false, "/T": false, "001/gc.pid": false, "*.log": false,
	} {
		if got := (finding.Ignore{Paths: []string{glob}}).Covers(file, finding.Culprit{}); got != want {
			t.Errorf("%q covers %s: got %t, want %t", glob, file, got, want)
		}
	}
	if (finding.Ignore{Paths: []string{"*"}}).Covers("", running("git")) {
		t.Error("a glob for paths covers a finding that has none")
	}
}

func TestIgnoreCulprits(t *testing.T) {
	ignore := finding.Ignore{Functions: []string{"hub.(*member)"}, Programs: []string{"git*", "serve.sh"}}
	known := []finding.Frame{{Function: "main.main"}, {Function: "example.com/hub.(*member).announce"}}
	for _, tt := range []struct {
		name    string
		culprit finding.Culprit
		want    bool
	}{
		{"nobody", finding.Culprit{}, false},
		{"stack", finding.Culprit{Stack: known}, true},
		{"go statement", finding.Culprit{StartedBy: known}, true},
		{"where an ancestor was started", finding.Culprit{Ancestry: []finding.Process{{SpawnedAt: known}}}, true},
		{"other function", finding.Culprit{Stack: known[:1]}, false},
		{"program", running("git"), true},
		{"program with a directory", running("/usr/bin/git-gc"), true},
		{"program's directory", running("/git/sh"), false},
		{"argument", running("man", "git"), false},
		{"script", finding.Culprit{Process: finding.Process{Script: "/src/serve.sh"}}, true},
		{"ancestor", finding.Culprit{Ancestry: []finding.Process{{}, {Command: []string{"git"}}}}, true},
	} {
		if got := ignore.Covers("/tmp/f", tt.culprit); got != tt.want {
			t.Errorf("%s: Covers = %t, want %t", tt.name, got, tt.want)
		}
	}
}

func TestIgnoreCheck(t *testing.T) {
	for _, tt := range []struct {
		ignore       finding.Ignore
		valid, empty bool
	}{
		{valid: true, empty: true},
		{ignore: finding.Ignore{Paths: []string{`\[*`}}, valid: true},
		{ignore: finding.Ignore{Functions: []string{"Each["}}, valid: true},
		{ignore: finding.Ignore{Functions: []string{""}}},
		{ignore: finding.Ignore{Paths: []string{"["}}},
		{ignore: finding.Ignore{Programs: []string{"{a"}}},
	} {
		if err := tt.ignore.Check(); (err == nil) != tt.valid || tt.ignore.Empty() != tt.empty {
			t.Errorf("%+v: Check() = %v, Empty() = %t", tt.ignore, err, tt.ignore.Empty())
		}
	}
}

func TestLateWriteWithNoOriginJoinsOneFromItsLine(t *testing.T) {
	late := func(line int, cause string, origin ...finding.Frame) finding.Finding {
		f := finding.Finding{Kind: finding.Race, Language: finding.Node, Writer: finding.Task, Cause: cause}
		f.Stack, f.StartedBy = []finding.Frame{{File: "a.js", Line: line}}, origin
		return f
	}
	r := finding.Report{Findings: []finding.Finding{late(1, "bare"), late(1, "whole", finding.Frame{Line: 9}), late(2, "other")}}
	r.ShareOrigins()
	r.Finish(finding.Ignore{})
	if len(r.Findings) != 2 || r.Findings[0].Count != 2 || len(r.Findings[0].StartedBy) != 1 {
		t.Errorf("got %+v", r.Findings)
	}
}
