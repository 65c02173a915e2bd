//go:build !race

// These vary how the probed program is built, which is slow and shows the race detector nothing new of the probe.

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func TestBuildModes(t *testing.T) {
	builds := map[string][]string{
		"stripped": {"go", "-ldflags=-s -w"},
		"pie":      {"go", "-buildmode=pie"},
		"race":     {"go", "-race"},
		"cover":    {"go", "-cover"},
		"trimpath": {"go", "-trimpath"},
	}
	for i, root := range filepath.SplitList(os.Getenv("AFTERCLOSE_GOROOTS")) {
		builds[fmt.Sprint("toolchain", i)] = []string{filepath.Join(root, "bin", "go")}
	}
	for name, build := range builds {
		t.Run(name, func(t *testing.T) {
			binary := filepath.Join(t.TempDir(), "suite.test")
			if err := compileSuite(build[0], binary, build[1:]...); err != nil {
				t.Fatal(err)
			}
			for _, test := range []string{"TestRacyCreate", "TestRacyTimer"} {
				tr := newTrial(t, patient, []string{binary, "-test.run", test})
				tr.Dir = fixture(t, "suite")
				f := tr.run().only(finding.Race)
				if f.Outcome != finding.Failed || f.Test != test || !strings.HasPrefix(functions(f.Stack), "save lateSave") {
					t.Fatalf("got %+v", f)
				}
				if source, err := os.ReadFile(f.Stack[0].File); err != nil {
					t.Error(err)
				} else if line := strings.Split(string(source), "\n")[f.Stack[0].Line-1]; !strings.Contains(line, "os.WriteFile") {
					t.Errorf("the report points at %q", line)
				}
			}
		})
	}
}

func TestHooksUnderRaceDetector(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "race.test")
	buildHooked(t, "hooked", nil, "go", "-race", "-o", binary)
	checkHooked(t, binary)
	if tr := binaryTrial(t, binary, "TestDataRace").run(); !strings.Contains(tr.stderr.String(), "DATA RACE") {
		t.Error("the hooks hid a data race")
	}
}

func TestHooksLinkForMacOS(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "darwin.test")
	buildHooked(t, "hooked", []string{"GOOS=darwin", "GOARCH=arm64"}, "go", "-o", binary)
	data, err := os.ReadFile(binary)
	must(t, err)
	for text, want := range map[string]bool{"os.probeRemoveAll": true, "runtime.probeMonitor": true, "do not fit": false, "has no hook point": false} {
		if strings.Contains(string(data), text) != want {
			t.Errorf("%q in the executable: want %t", text, want)
		}
	}
}

func TestHooksOnOtherReleases(t *testing.T) {
	for i, root := range filepath.SplitList(os.Getenv("AFTERCLOSE_GOROOTS")) {
		t.Run(fmt.Sprint("toolchain", i), func(t *testing.T) {
			goCommand := filepath.Join(root, "bin", "go")
			if _, err := os.Stat(filepath.Join(root, "src", "os", "root.go")); err == nil { // Go 1.24 added it
				binary := filepath.Join(t.TempDir(), "other.test")
				buildHooked(t, "hooked", nil, goCommand, "-o", binary)
				checkHooked(t, binary)
				checkLateUse(t, binaryTrial(t, binary, "TestLateLog"), lateUses["TestLateLog"])
				replayMissingWait(t, goCommand)
				return
			}
			old := t.TempDir()
			must(t, os.WriteFile(old+"/go.mod", []byte("module old"), 0o666))
			must(t, os.WriteFile(old+"/a_test.go", []byte(`package old; import "testing"; func TestA(*testing.T) {}`), 0o666))
			if status, output := inShapes(t, "probe", "why", goCommand, "test", "-C", old); status != 125 || !strings.Contains(output, "need Go 1.24") {
				t.Errorf("probe why has status %d", status)
			}
			tr := newTrial(t, patient, []string{goCommand, "test", "-vet=off", "-run", "^TestRacyCreate$"})
			tr.Dir, tr.Env = fixture(t, "suite"), append(tr.Env, "GOROOT=")
			if f := tr.run().only(finding.Race); !f.Forced || tr.Engine != "syscall" || !strings.Contains(tr.stderr.String(), "the hooks need go1.24") {
				t.Errorf("engine %s found %+v", tr.Engine, f)
			}
		})
	}
}

func TestMissingHookPointIsOwnedUpTo(t *testing.T) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	original := filepath.Join(strings.TrimSpace(string(goroot)), "src", "testing", "testing.go")
	text, err := os.ReadFile(original)
	must(t, err)
	for change, want := range map[[2]string]string{
		{"t.signal <- signal", "(t.signal) <- signal"}:                 `has no hook point "testing.tRunner t.signal <-"`,
		{"func (m *M) Run()", "var probeEnd int\n\nfunc (m *M) Run()"}: "the hooks do not fit package testing",
	} {
		dir := t.TempDir()
		overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: dir + "/testing.go"}})
		must(t, err)
		must(t, os.WriteFile(dir+"/overlay.json", overlay, 0o600))
		must(t, os.WriteFile(dir+"/testing.go", []byte(strings.Replace(string(text), change[0], change[1], 1)), 0o600))
		// The second build comes from Go's cache, and must say the same.
		hooks, auto := goTrial(t, "hooks", "TestSoundMutex", "-overlay", dir+"/overlay.json"), goTrial(t, "auto", "TestRacyTimer", "-overlay", dir+"/overlay.json")
		if hooks.run(); hooks.Verdict != finding.Inconclusive || hooks.status != 0 || !strings.Contains(hooks.stderr.String(), want) {
			t.Errorf("verdict %s and status %d, want a doubt with %q", hooks.Verdict, hooks.status, want)
		}
		if f := auto.run().only(finding.Race); !f.Forced || !strings.Contains(auto.stderr.String(), want) {
			t.Errorf("got %+v, want a forced race and a note with %q", f, want)
		}
	}
}
