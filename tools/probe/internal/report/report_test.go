package report_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/afterclose/afterclose/tools/probe/internal/report"
)

func running(command ...string) report.Culprit {
	return report.Culprit{Process: report.Process{Command: command}}
}

func TestFinishMergesAndSorts(t *testing.T) {
	r := report.Report{Findings: []report.Finding{
		{Kind: report.OpenFile, Severity: report.Warning, Cause: "a", Path: "/file"},
		{Kind: report.Survivor, Severity: report.Warning, Cause: "a"},
		{Kind: report.Race, Severity: report.Warning, Cause: "b", Path: "/first"},
		{Kind: report.Race, Severity: report.Warning, Cause: "b", Path: "/second"},
		{Kind: report.Race, Severity: report.Error, Cause: "b", Path: "/ignored"},
		{Kind: report.Race, Severity: report.Warning, Cause: "c", Path: "/dropped", Forced: true},
		{Kind: report.Race, Severity: report.Warning, Cause: "a", Path: "/mild"},
		{Kind: report.Race, Severity: report.Error, Cause: "a", Path: "/worst"},
		{Kind: report.Race, Severity: report.Warning, Cause: "a", Path: "/mild"},
	}}
	r.Finish(report.Ignore{Paths: []string{"ignored"}})
	want := []report.Finding{
		{Kind: report.Race, Severity: report.Error, Cause: "a", Path: "/worst", Count: 3},
		{Kind: report.Race, Severity: report.Warning, Cause: "c", Path: "/dropped", Forced: true, Count: 1},
		{Kind: report.Race, Severity: report.Warning, Cause: "b", Path: "/first", Count: 2},
		{Kind: report.OpenFile, Severity: report.Warning, Cause: "a", Path: "/file", Count: 1},
		{Kind: report.Survivor, Severity: report.Warning, Cause: "a", Count: 1},
	}
	if diff := cmp.Diff(want, r.Findings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestVerdict(t *testing.T) {
	doubts := []report.Doubt{{Text: "unseen"}}
	for _, tt := range []struct {
		name             string
		report           report.Report
		want             report.Verdict
		warning, failure bool
	}{
		{name: "nothing", want: report.Clean},
		{name: "note", report: report.Report{Notes: doubts}, want: report.Clean},
		{name: "doubt", report: report.Report{Doubts: doubts}, want: report.Inconclusive},
		{name: "ignored", report: report.Report{Findings: []report.Finding{{Path: "/ignored", Severity: report.Error}}}, want: report.Clean},
		{name: "warning and doubt", report: report.Report{Findings: []report.Finding{{Severity: report.Warning}}, Doubts: doubts}, want: report.Findings, warning: true},
		{name: "error", report: report.Report{Findings: []report.Finding{{Severity: report.Error}}}, want: report.Findings, warning: true, failure: true},
	} {
		r := tt.report
		r.Finish(report.Ignore{Paths: []string{"ignored"}})
		if r.Verdict != tt.want || r.Has(report.Warning) != tt.warning || r.Has(report.Error) != tt.failure {
			t.Errorf("%s: got %s, Has(Warning) %t, Has(Error) %t; want %s, %t, %t",
				tt.name, r.Verdict, r.Has(report.Warning), r.Has(report.Error), tt.want, tt.warning, tt.failure)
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
		if got := (report.Ignore{Paths: []string{glob}}).Covers(file, report.Culprit{}); got != want {
			t.Errorf("%q covers %s: got %t, want %t", glob, file, got, want)
		}
	}
	if (report.Ignore{Paths: []string{"*"}}).Covers("", running("git")) {
		t.Error("a glob for paths covers a finding that has none")
	}
}

func TestIgnoreCulprits(t *testing.T) {
	ignore := report.Ignore{Functions: []string{"hub.(*member)"}, Programs: []string{"git*", "serve.sh"}}
	known := []report.Frame{{Function: "main.main"}, {Function: "example.com/hub.(*member).announce"}}
	for _, tt := range []struct {
		name    string
		culprit report.Culprit
		want    bool
	}{
		{"nobody", report.Culprit{}, false},
		{"stack", report.Culprit{Stack: known}, true},
		{"go statement", report.Culprit{StartedBy: known}, true},
		{"where an ancestor was started", report.Culprit{Ancestry: []report.Process{{SpawnedAt: known}}}, true},
		{"other function", report.Culprit{Stack: known[:1]}, false},
		{"program", running("git"), true},
		{"program with a directory", running("/usr/bin/git-gc"), true},
		{"program's directory", running("/git/sh"), false},
		{"argument", running("man", "git"), false},
		{"script", report.Culprit{Process: report.Process{Script: "/src/serve.sh"}}, true},
		{"ancestor", report.Culprit{Ancestry: []report.Process{{}, {Command: []string{"git"}}}}, true},
	} {
		if got := ignore.Covers("/tmp/f", tt.culprit); got != tt.want {
			t.Errorf("%s: Covers = %t, want %t", tt.name, got, tt.want)
		}
	}
}

func TestIgnoreCheck(t *testing.T) {
	for _, tt := range []struct {
		ignore       report.Ignore
		valid, empty bool
	}{
		{valid: true, empty: true},
		{ignore: report.Ignore{Paths: []string{`\[*`}}, valid: true},
		{ignore: report.Ignore{Functions: []string{"Each["}}, valid: true},
		{ignore: report.Ignore{Functions: []string{""}}},
		{ignore: report.Ignore{Paths: []string{"["}}},
		{ignore: report.Ignore{Programs: []string{"{a"}}},
	} {
		if err := tt.ignore.Check(); (err == nil) != tt.valid || tt.ignore.Empty() != tt.empty {
			t.Errorf("%+v: Check() = %v, Empty() = %t", tt.ignore, err, tt.ignore.Empty())
		}
	}
}
