package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/report"
)

// save saves r under name, and returns the file's real name and contents.
func save(t *testing.T, r *report.Report, name string) (string, []byte) {
	t.Helper()
	f, err := report.Create(name)
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Save(f); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(f.Name())
	if err != nil {
		t.Fatal(err)
	}
	return f.Name(), data
}

// wantFields checks some fields of a JSON object. Decoding into a struct would
// not do, because it ignores the case of names.
func wantFields(t *testing.T, data []byte, want map[string]string) map[string]json.RawMessage {
	t.Helper()
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got, err := json.Marshal(object[name]); err != nil || string(got) != value {
			t.Errorf("%q is %s, want %s", name, got, value)
		}
	}
	return object
}

func TestJSONThatScriptsDependOn(t *testing.T) {
	r := &report.Report{Findings: []report.Finding{
		{
			Kind: report.Race, Severity: report.Error, Forced: true, Test: "TestGreeting", Path: "/tmp/f", Op: "create",
			Culprit: report.Culprit{
				Process: report.Process{PID: 4711, Command: []string{"hub.test"}},
				Stack:   []report.Frame{{Function: "hub.serve", File: "hub.go", Line: 29}},
			},
		},
		{Kind: report.Survivor, Severity: report.Warning},
		{Kind: report.OpenFile, Severity: report.Warning},
	}}
	want := []map[string]string{
		{
			"kind": `"race"`, "severity": `"error"`, "forced": "true", "test": `"TestGreeting"`, "path": `"/tmp/f"`, "op": `"create"`,
			"pid": "4711", "command": `["hub.test"]`, "stack": `[{"function":"hub.serve","file":"hub.go","line":29}]`,
		},
		{"kind": `"process"`, "severity": `"warning"`, "forced": "false"},
		{"kind": `"file"`},
	}
	r.Finish(report.Ignore{})
	_, data := save(t, r, t.TempDir())
	object := wantFields(t, data, map[string]string{"schema": "1", "verdict": `"findings"`})
	var findings []json.RawMessage
	if err := json.Unmarshal(object["findings"], &findings); err != nil || len(findings) != len(want) {
		t.Fatalf("got %d findings and error %v, want %d", len(findings), err, len(want))
	}
	for i, finding := range findings {
		wantFields(t, finding, want[i])
	}
}

func TestJSONWithoutFindings(t *testing.T) {
	for verdict, r := range map[string]*report.Report{`"clean"`: {}, `"inconclusive"`: {Doubts: []report.Doubt{{}}}} {
		r.Finish(report.Ignore{})
		_, data := save(t, r, t.TempDir())
		wantFields(t, data, map[string]string{"verdict": verdict, "findings": "[]"})
	}
}

func TestCreateAddsToAFolder(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new", "reports")
	for _, name := range []string{folder + "/", folder, folder + "/"} {
		save(t, new(report.Report), name)
	}
	entries, err := os.ReadDir(folder)
	if err != nil || len(entries) != 3 || filepath.Ext(entries[0].Name()) != ".json" {
		t.Errorf("got %v and error %v, want three JSON files", entries, err)
	}
}

func TestCreateReplacesAFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "report.json")
	save(t, filledWith("long"), name)
	if got, data := save(t, new(report.Report), name); got != name || !json.Valid(data) {
		t.Errorf("saved to %s, want valid JSON in %s:\n%s", got, name, data)
	}
}

func TestCreateRefusesAMissingFolder(t *testing.T) {
	if f, err := report.Create(filepath.Join(t.TempDir(), "missing", "report.json")); err == nil {
		t.Error("no error; closing the file:", f.Close())
	}
}
