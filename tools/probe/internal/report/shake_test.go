package report

import (
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// shaken returns a clean report of probe shake, after some changes.
func shaken(changes ...func(*flake.Shaken)) string {
	r := flake.Shaken{
		Schema: 1, Kind: flake.ShakenKind, Command: []string{"go", "test", "./..."},
		Covered: flake.Shaking{Packages: 2, Tests: 5, Runs: 20, Places: 14, Tried: 12},
	}
	for _, change := range changes {
		change(&r)
	}
	return string(must(json.Marshal(r)))
}

// withFlake adds the flake of a report of probe why.
func withFlake(why string) func(*flake.Shaken) {
	var f flake.Flake
	must(0, json.Unmarshal([]byte(why), &f))
	return func(r *flake.Shaken) {
		if f.Cause == flake.Plain {
			r.Failed = append(r.Failed, f)
		} else {
			r.Flakes = append(r.Flakes, f)
		}
	}
}

func withLeaks(leaks ...finding.Finding) func(*flake.Shaken) {
	return func(r *flake.Shaken) { r.Findings = leaks }
}

func shard(number, of int) func(*flake.Shaken) {
	return func(r *flake.Shaken) {
		r.Shard = number
		r.Shards = of
	}
}

func needs(tests ...string) func(*flake.Report) {
	return func(r *flake.Report) {
		r.Cause = flake.Order
		r.Needs = tests
	}
}

// leak returns a goroutine that a test has left, by way of some frames.
func leak(test string, startedBy ...finding.Frame) finding.Finding {
	caller := finding.Frame{Function: "example.com/app/pool." + test, File: "/src/app/pool/pool_test.go", Line: len(test)}
	return finding.Finding{
		Kind: finding.Leak, Severity: finding.Error, Op: finding.LeakedGoroutine, State: "chan receive", Test: test,
		Culprit: finding.Culprit{Stack: []finding.Frame{ovenFrame("work", 25)}, StartedBy: append(startedBy, caller)},
	}
}

func TestShakenFlakeIsTheProblemThatWhyGives(t *testing.T) {
	noLog := func(r *flake.Report) { r.Log = "" }
	for _, change := range []func(*flake.Report){margin(9), secondPauseAndChoice, causedBy(flake.Order, "TestA")} {
		why := searched(noLog, change)
		inBakery(t, map[string]string{"why/a.json": why, "shake/a.json": shaken(withFlake(why))})
		want := digestOf(t, "why").Problems
		want[0].Sources = nil
		got := digestOf(t, "shake").Problems
		got[0].Sources = nil
		wantEqual(t, string(must(json.Marshal(got))), string(must(json.Marshal(want))))
		wantEqual(t, lanes(run(t, "--format=html", "shake")), lanes(run(t, "--format=html", "why")))
		wantText(t, run(t, "why", "shake"), "1 error, 0 warnings in 2 reports")
	}
}

func TestEachFaultOfAShakeIsAProblem(t *testing.T) {
	inBakery(t, map[string]string{"a.json": shaken(
		withFlake(searched(causedBy(flake.Plain))),
		withFlake(searched(causedBy(flake.Order, "TestB", "TestA"))),
		withFlake(searched(needs("TestB", "TestA"))),
		withLeaks(leak("TestIdle", ovenFrame("New", 21))),
	)})
	s := sarifOf(t, "a.json")
	var got []string
	for i, p := range digestOf(t, "a.json").Problems {
		r := s.Results[i]
		wantEqual(t, s.Tool.Driver.Rules[r.RuleIndex].ID, r.RuleID)
		got = append(got, fmt.Sprint(r.RuleID, r.Locations, strings.ReplaceAll(p.Name, "example.com/app/", "")), p.Title)
	}
	wantEqual(t, got, []string{
		"plain-failure[pool/pool_test.go:12]FAIL pool TestIdle: error in a plain run",
		"FAIL TestIdle fails in a plain run.",
		"flaky-order[pool/pool_test.go:12]FLAKY pool TestIdle: after TestA, TestB",
		"FLAKY TestIdle fails whenever it runs after: TestB, TestA",
		"flaky-order[pool/pool_test.go:12]FLAKY pool TestIdle: unless after TestA, TestB",
		"FLAKY TestIdle fails unless it runs after: TestB, TestA",
		"leak[pool/pool.go:21]LEAK goroutine started by pool.New",
		"LEAK goroutine  left by TestIdle",
	})
	run(t, "--format=json", "--output=merged.json", "a.json")
	wantEqual(t, run(t, "merged.json"), run(t, "a.json"))
}

func TestShakesAreCompared(t *testing.T) {
	for _, c := range []struct{ base, head func(*flake.Shaken) }{
		{withFlake(searched()), withFlake(searched(linesMoved))},
		{withFlake(searched(causedBy(flake.Plain))), withFlake(searched(causedBy(flake.Plain), linesMoved))},
		{withLeaks(leak("TestIdle", ovenFrame("New", 21))), withLeaks(leak("TestOther", ovenFrame("New", 24)))},
	} {
		inBakery(t, map[string]string{"clean.json": shaken(), "base.json": shaken(c.base), "head.json": shaken(c.head)})
		wantEqual(t, try("--fail-on=error", "head.json").failed, true)
		wantEqual(t, try("--fail-on=error", "--base=clean.json", "head.json").failed, true)
		wantEqual(t, try("--fail-on=error", "--base=base.json", "head.json").failed, false)
		wantText(t, run(t, "--base=base.json", "head.json"), "0 new, 1 known, 0 gone")
	}
}

func TestCleanShakeSaysWhatItCovered(t *testing.T) {
	noted := func(r *flake.Shaken) { r.Notes = []string{"TestSlow was left out"} }
	in(t, map[string]string{"a.json": shaken(noted)})
	const covered = "probe shake go test ./...: 20 shaken runs of 5 tests in 2 packages, with a pause at 12 of the 14 places reached"
	wantEqual(t, run(t, "a.json"), "NOTICE "+covered+"\nNOTICE probe shake: TestSlow was left out\nprobe report: clean in 1 report\n")
	wantEqual(t, try("--fail-on=warning", "a.json").failed, false)
	for _, format := range formats {
		wantText(t, run(t, "--format", format, "a.json"), covered, "TestSlow was left out")
	}
}

func TestShardsOfAShakeAddUp(t *testing.T) {
	noted := func(r *flake.Shaken) { r.Notes = []string{"go.mod has changed"} }
	in(t, map[string]string{
		"1.json": shaken(shard(1, 2), noted), "2.json": shaken(shard(2, 2), noted), "copy.json": shaken(shard(2, 2), noted),
		"other.json": shaken(func(r *flake.Shaken) { r.Command[2] = "./pool" }),
	})
	wantEqual(t, digestOf(t, ".").Notices, []string{
		"probe shake go test ./..., shards 1-2 of 2: 20 shaken runs of 10 tests in 4 packages, with a pause at 24 of " +
			"the 28 places reached; that is the sum of 2 reports, so what they share counts more than once",
		"probe shake go test ./pool: 20 shaken runs of 5 tests in 2 packages, with a pause at 12 of the 14 places reached",
		"probe shake: go.mod has changed",
	})
	wantText(t, run(t, "."), "clean in 3 reports")
}

func TestUnfinishedShakeIsNotClean(t *testing.T) {
	in(t, map[string]string{
		"2": shaken(shard(2, 7)), "6": shaken(shard(6, 7)), "half": shaken(shard(1, 2)), "rest": shaken(shard(2, 2)),
		"vast": shaken(shard(1, 2_000_000_000)),
		"cut":  shaken(func(r *flake.Shaken) { r.Covered.Interrupted = true }),
	})
	const lacks = "probe shake go test ./...: there is no report of "
	for args, want := range map[string][]string{
		"6 2":                   {lacks + "shards 1, 3-5, 7 of 7"},
		"half":                  {lacks + "shard 2 of 2"},
		"half 2":                {lacks + "shard 2 of 2", lacks + "shards 1, 3-7 of 7"},
		"vast":                  {lacks + "shards 2-2000000000 of 2000000000"},
		"cut":                   {"cut: probe shake was interrupted"},
		"--base=half half rest": {"in base, " + lacks + "shard 2 of 2"},
	} {
		wantEqual(t, digestOf(t, strings.Fields(args)...).Doubts, want)
		wantText(t, run(t, strings.Fields(args)...), "probe report: inconclusive")
	}
	wantText(t, run(t, "--partial", "half"), "shard 1 of 2: 20 shaken runs", "probe report: clean")
	wantText(t, run(t, "--partial", "cut"), "probe report: inconclusive")

	run(t, "--format=json", "--output=merged.json", "half")
	wantText(t, run(t, "merged.json", "rest"), "probe report: clean")
}

func TestBadShakeIsNamedWithItsCause(t *testing.T) {
	const start = `{"schema": 1, "kind": "shake", `
	for want, text := range map[string]string{
		`its cause is "moon"`:          shaken(withFlake(searched(causedBy("moon")))),
		`its cause is "none"`:          start + `"failed": [{"cause": "none"}]}`,
		"3 failures in 2 runs":         start + `"flakes": [{"cause": "pause", "with": {"runs": 2, "failures": 3}}]}`,
		`a finding of kind "drip"`:     start + `"findings": [{"kind": "drip", "severity": "error"}]}`,
		"cannot be a shard 3 of 2":     shaken(shard(3, 2)),
		"cannot be a shard 0 of 2":     shaken(shard(0, 2)),
		"cannot be a shard 1 of 0":     shaken(shard(1, 0)),
		"cannot be negative":           start + `"covered": {"tests": -1}}`,
		`flakes" cannot be the number`: start + `"flakes": 1}`,
		`it has no "schema"`:           `{"kind": "shake"}`,
		"install a newer one":          `{"schema": 2, "kind": "shake"}`,
		"items than the limit":         start + `"flakes": [{"pauses": [` + strings.Repeat("{},", 1_000_000) + "{}]}]}",
	} {
		in(t, map[string]string{"bad.json": text})
		wantText(t, fmt.Sprint(try("bad.json").err), "cannot read bad.json: ", want)
	}
}

func TestSecretsOfAShakeAreInNoFormat(t *testing.T) {
	why := searched(func(r *flake.Report) {
		r.Pauses[0].At = flake.ChildStart
		r.Pauses[0].Program = "made-up-2"
	})
	in(t, map[string]string{"a.json": shaken(
		withFlake(why), withFlake(searched(needs("made-up-1"))), withFlake(searched(causedBy(flake.Plain))),
		withLeaks(leak("TestIdle")),
		func(r *flake.Shaken) {
			r.Command = append(r.Command, "--token", "made-up-1")
			r.Notes = []string{"refused made-up-1"}
			r.Findings[0].Test = "TestIdle/made-up-2"
		},
	)})
	t.Setenv("API_TOKEN", "made-up-2")
	t.Setenv("CI_PASSWORD", "child-start")
	for _, format := range formats {
		out := run(t, "--format", format, "a.json")
		wantText(t, out, "refused ***", "the process *** is slow to start", "left by TestIdle/***")
		if strings.Contains(out, "made-up") {
			t.Errorf("a secret is in:\n%s", out)
		}
	}
}

func TestShakeStaysText(t *testing.T) {
	text := quote(markup + "\x1b[2J\x00\r\n```\n::stop-commands::x\n<img src=x>\n")
	in(t, map[string]string{"a.json": fmt.Sprintf(`{"schema": 1, "kind": "shake", "command": ["go", %[1]s],
		"shard": 1, "shards": 2, "notes": [%[1]s], "flakes": [{"cause": "order", "test": %[1]s, "needs": [%[1]s]}],
		"failed": [{"cause": "plain"}, {"cause": "plain", "package": %[1]s, "failure": {"kind": %[1]s, "text": %[1]s}}],
		"findings": [{"kind": "leak", "severity": "error"}, {"kind": "leak", "severity": "error", "op": %[1]s,
			"state": %[1]s, "test": %[1]s, "started_by": [{"function": %[1]s}], "with": [{"file": %[1]s}]}]}`, text)})
	for _, format := range formats {
		out := run(t, "--format", format, "a.json")
		if bad := regexp.MustCompile(`(?m)[\x00-\x08\x0b-\x1f\x{fffd}]|^\s*::stop`).FindString(out); bad != "" {
			t.Errorf("%s has %q", format, bad)
		}
	}
	wantText(t, run(t, "a.json"), `NOTICE "probe shake: `+markup, "5 errors")
	wantEqual(t, strings.Contains(run(t, "--format=html", "a.json"), "<img"), false)
}

func TestLeakIsInEachFormat(t *testing.T) {
	f := leak("TestIdle", ovenFrame("New", 21))
	f.With = []finding.Frame{ovenFrame("listen", 70)}
	inBakery(t, map[string]string{"a.json": probed(f)})
	for _, format := range formats {
		out := html.UnescapeString(run(t, "--format", format, "a.json"))
		wantText(t, out, "left by TestIdle", "chan receive", " pool/pool.go:70", "docs/fixing.md#leaks")
	}
	wantText(t, run(t, "--format=github", "a.json"), "::error file=pool/pool.go,line=21,title=LEAK goroutine")
	wantText(t, run(t, "--format=sarif", "a.json"), `"helpUri":"`+finding.Fixing+`#leaks"`)
	wantEqual(t, lanes(run(t, "--format=html", "a.json")), nil)
}

func TestLeakIsKnownByTheUsersLineThatStartedIt(t *testing.T) {
	standard := finding.Frame{Function: "crypto/tls.Dial", File: "/go/src/crypto/tls/tls.go", Line: 180}
	library := finding.Frame{Function: "example.com/db.Open", File: "/go/pkg/mod/example.com/db@v1.0.0/pool.go", Line: 5}
	vendored := finding.Frame{Function: "example.com/db.Open", File: "/src/app/vendor/example.com/db/db.go", Line: 5}
	elsewhere := leak("TestOther", ovenFrame("New", 21))
	elsewhere.Stack = []finding.Frame{ovenFrame("sweep", 60)}
	connection := leak("TestIdle", standard, ovenFrame("New", 21))
	connection.Op = finding.LeakedConnection
	connection.Stack = nil
	timer := leak("TestIdle")
	timer.StartedBy = nil
	timer.ArmedAt = []finding.Frame{ovenFrame("retry", 80)}
	inBakery(t, map[string]string{
		"tls.go": "", "vendor/example.com/db/db.go": "",
		"a.json": probed(leak("TestIdle", ovenFrame("New", 21)), connection, timer, leak("TestA", library)),
		"b.json": shaken(withLeaks(elsewhere, leak("TestAB", vendored))),
	})
	var got []string
	for _, p := range digestOf(t, "a.json", "b.json").Problems {
		got = append(got, fmt.Sprint(p.File, ":", p.Line, " ", strings.ReplaceAll(p.Name, "example.com/app/", ""), p.Tests))
	}
	wantEqual(t, got, []string{
		"pool/pool.go:21 LEAK goroutine started by pool.New[TestIdle TestOther]",
		"pool/pool.go:21 LEAK connection opened by pool.New[TestIdle]",
		"pool/pool.go:80 LEAK goroutine started by pool.retry[TestIdle]",
		"pool/pool_test.go:5 LEAK goroutine started by pool.TestA[TestA]",
		"pool/pool_test.go:6 LEAK goroutine started by pool.TestAB[TestAB]",
	})
}

func TestShakeAsItWasFirstSaved(t *testing.T) {
	in(t, map[string]string{"shake.json": example("schema1/shake.json")})
	out := try("shake.json").out
	for _, want := range []string{"flaky_test.go:32", "fails unless it runs after", "TestPanics fails in a plain run", "left by TestCache", "15 of the 15 places"} {
		wantText(t, out, want)
	}
}
