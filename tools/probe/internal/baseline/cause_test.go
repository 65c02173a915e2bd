package baseline_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// stack makes frames from "FUNCTION" or "FUNCTION FILE", innermost first.
func stack(places ...string) (frames []finding.Frame) {
	for _, place := range places {
		function, file, named := strings.Cut(place, " ")
		if !named {
			file = "/src/m/store.go"
		}
		frames = append(frames, finding.Frame{Function: function, File: file, Line: len(place)})
	}
	return frames
}

func started(by string, places ...string) finding.Finding {
	culprit := finding.Culprit{Goroutine: 7, Stack: stack(places...), StartedBy: stack(by)}
	return finding.Finding{Kind: finding.Race, Writer: finding.Goroutine, Culprit: culprit}
}

func armed(at []finding.Frame, places ...string) finding.Finding {
	culprit := finding.Culprit{Goroutine: 7, Stack: stack(places...), ArmedAt: at}
	return finding.Finding{Kind: finding.Race, Writer: finding.Timer, Culprit: culprit}
}

func opened(places ...string) finding.Finding {
	return finding.Finding{Kind: finding.OpenFile, Culprit: finding.Culprit{Goroutine: 7, Stack: stack(places...)}}
}

// child is a write by the first process, which the others are the ancestors of.
func child(test string, family ...finding.Process) finding.Finding {
	culprit := finding.Culprit{Process: family[0], Ancestry: family[1:]}
	return finding.Finding{Kind: finding.Race, Writer: finding.Child, Test: test, Culprit: culprit}
}

func running(command string, spawnedAt ...string) finding.Process {
	return finding.Process{PID: len(command), Command: strings.Fields(command), SpawnedAt: stack(spawnedAt...)}
}

func script(name string, spawnedAt ...string) finding.Process {
	p := running("sh "+name, spawnedAt...)
	p.Script = name
	return p
}

// The spelling is checked too, since users' files have it.
func TestCauseOf(t *testing.T) {
	const (
		group    = "golang.org/x/sync/errgroup.(*Group).Go"
		cached   = " /home/a/go/pkg/mod/golang.org/x/sync@v0.9.0/errgroup/errgroup.go"
		vendored = " /src/m/vendor/golang.org/x/sync/errgroup/errgroup.go"
		bazel    = " external/gazelle++go_deps+org_golang_x_sync/errgroup/errgroup.go"
		inVendor = " /vendor/m/store.go"
		test     = " /src/m/store_test.go"
	)
	testBinary := running("/tmp/go-build1/m.test", "cmd/go/internal/test.(*runTestActor).Act")
	for want, findings := range map[baseline.Cause][]finding.Finding{
		"race x.io/m.(*Store).run started by x.io/m.Open": {
			started("x.io/m.Open", "x.io/m.saveIndex", "x.io/m.(*Store).run"),
			started("x.io/m.Open", "x.io/m.rotate", "x.io/m.saveLog", "x.io/m.(*Store).run"),
			started("x.io/m.Open[...]", `x.io/m.(*Store[...]).run C:\m\other.go`),
		},
		"race x.io/m.Open.func started by x.io/m.Open": {
			started("x.io/m.Open", "x.io/m.Open.func1"),
			started("x.io/m.Open", "x.io/m.save", "x.io/m.Open.func12.3"),
			started("x.io/m.Open", "x.io/m.Open.gowrap2"),
		},
		"race store.go:Open.func started by store.go:Open.func": {
			started("x.io/m.Open.func1", "x.io/m.Open.func1.2"),
			started("x.io/m.Open-range1", "x.io/m.Open-range1.func2"),
			started("x.io/other.TestA.Open.func3", "x.io/other.TestA.Open.func3.1"),
		},
		"race x.io/m.(*Store).arm.func armed by x.io/m.(*Store).arm": {
			armed(stack("x.io/m.(*Store).arm", "x.io/m.TestA"), "x.io/m.(*Store).arm.func1"),
			armed(stack("x.io/m.(*Store).arm", "x.io/o.TestB"), "x.io/o.TestB.(*Store).arm.func2"),
			armed(stack(group+cached, "x.io/m.(*Store).arm"), "x.io/m.(*Store).arm.func1"),
		},
		"race store.go:Open.func started by " + group: {
			started(group+cached, "x.io/m.Open.func1", group+".func1"+cached),
			started(group+vendored, "x.io/m.Open.func1", group+".func1"+vendored),
			started(group+bazel, "x.io/m.Open.func1", group+".func1"+bazel),
			started(group+cached, "x.io/m.Open.func1"+inVendor, group+".func1"+cached),
		},
		"race x.io/m.flush started by x.io/m.(*group).Go": {
			started("x.io/m.(*group).Go", "x.io/m.save", "x.io/m.flush", "x.io/m.(*group).Go.func1"),
		},
		"race os.WriteFile started by x.io/m.Open": {started("x.io/m.Open", "os.OpenFile", "os.WriteFile")},
		"file x.io/m.openLog called by x.io/m.Open": {
			opened("x.io/m.openLog", "x.io/m.Open", "x.io/m.TestA"+test),
			opened(group+cached, "x.io/m.openLog", "x.io/m.Open", "x.io/m.Reopen"),
		},
		"file x.io/m.Open": {
			opened("x.io/m.Open", "x.io/m.TestA"+test),
			opened("x.io/m.Open", "x.io/m.TestB"+test),
		},
		"race sync.sh spawned by x.io/m.Start": {
			child("TestA", script("/a/sync.sh", "x.io/m.Start", "x.io/m.TestA"), testBinary),
			child("TestB", running("git gc"), script("/b/sync.sh", "x.io/m.Start"), testBinary),
		},
		"race late.sh": {
			child("", running("/bin/mkdir -p x"), script("/a/late.sh"), script("all.sh")),
			child("", script("/b/late.sh"), running("bats", "x.io/runner.main")),
		},
		"race m.test":      {child("TestA", testBinary)},
		"race git":         {child("", running(`C:\bin\git.exe gc`)), child("", running("/bin/git repack"))},
		"race job*.sh":     {child("", script("/tmp/1/job123456.sh")), child("", script("/tmp/2/job98765.sh"))},
		"race ***.sh":      {child("", script("hunter2-hunter2.sh"))},
		"race é %231.sh":   {child("", script("é  #1.sh"))},
		`race "a\nrace b"`: {child("", script("a\nrace b"))},
		"race unknown process at index": {
			{Kind: finding.Race, Writer: finding.Child, Path: "/tmp/TestA123456/001/index"},
		},
	} {
		for i, f := range findings {
			if got := baseline.CauseOf(f, []string{"API_TOKEN=hunter2-hunter2"}); got != want {
				t.Errorf("finding %d:\ngot  %s\nwant %s", i, got, want)
			}
		}
		if !parse(t, header+string(want)).Has(want) {
			t.Errorf("%s does not read back", want)
		}
	}
}

func TestEntryOfAProgramCoversWhatAHelperNames(t *testing.T) {
	f := finding.Finding{Kind: finding.Race, Writer: finding.Task, Language: finding.Node, Test: "looks up"}
	f.Command, f.Script = []string{"node"}, "/p/node_modules/.bin/jest"
	f.Stack = []finding.Frame{{Function: "lib.write", File: "/p/node_modules/lib/lib.js"}, {Function: "registry.save", File: "/p/registry.js"}}
	f.StartedBy = []finding.Frame{{Function: "registry.lookup", File: "/p/registry.js"}}
	for entry, want := range map[string]baseline.Cause{"race mocha": "race registry.save started by registry.lookup", "race jest": "race jest"} {
		use := baseline.Use{Name: filepath.Join(t.TempDir(), "known")}
		if err := cmp.Or(os.WriteFile(use.Name, []byte("afterclose baseline 1\n"+entry+"\n"), 0o600), use.Open("probe", nil, "")); err != nil {
			t.Fatal(err)
		}
		if got := use.EntryFor(f, nil); got != want {
			t.Errorf("beside %q: got %q", entry, got)
		}
	}
}

func TestFunctionsWithNoNameAreToldApartByTheirLines(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.test.js")
	if err := os.WriteFile(file, []byte("open(a)\nopen(b)\r\n\topen(b)\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	at := func(line int) baseline.Cause {
		f := finding.Finding{Kind: finding.OpenFile, Language: finding.Node}
		f.Stack = []finding.Frame{{Function: "a_test.<anonymous>", File: file, Line: line}}
		return baseline.CauseOf(f, nil)
	}
	if at(1) == at(2) || at(2) != at(3) {
		t.Errorf("got %s, %s and %s", at(1), at(2), at(3))
	}
}
