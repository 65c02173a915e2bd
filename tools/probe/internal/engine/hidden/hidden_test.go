package hidden

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

func TestFirstRunIsGentle(t *testing.T) {
	f := newFake(t, test("TestA", 0))
	f.run()
	want(t, "its limits", f.gentle.Limits,
		policy.Limits{Hold: time.Millisecond, Settle: time.Second, Mode: policy.Gentle, Spare: true})
	f.wantOrders()
}

func TestWhichRunsALeadGets(t *testing.T) {
	for _, tt := range []struct {
		name   string
		lead   finding.Lead
		change func(*fake)
		orders []string
	}{
		{"plain", at(1), func(*fake) {}, []string{"late TestA"}},
		{"early", finding.Lead{Early: true}, func(*fake) {}, []string{"late TestA", "early TestA"}},
		{"unseen", finding.Lead{Unseen: true}, func(*fake) {}, []string{"late trapped TestA"}},
		{"unseen with no traps", finding.Lead{Unseen: true}, func(f *fake) { f.traps = false }, nil},
		{"ignored", at(1), func(f *fake) { f.config.Ignore.Tests = []string{"TestA"} }, nil},
		{"interrupted", at(1), func(f *fake) { f.first.Interrupted = true }, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFake(t, test("TestA", 0, tt.lead), test("TestB", 0))
			tt.change(f)
			wantTexts(t, f.run().Doubts)
			f.wantOrders(tt.orders...)
		})
	}
}

func TestFindingIsForcedOutOfSight(t *testing.T) {
	f := newFake(t, test("TestA", 0, finding.Lead{Early: true}), test("TestB", 0, at(2)))
	f.shows(race("TestA", "a"))
	r := f.run()
	f.wantOrders("late TestA TestB", "late forced TestA")
	want(t, "status", r.Status, 0)
	want(t, "results", results(r), "TestA:finding TestB:passed")
	want(t, "findings", len(r.Findings), 1)
	want(t, "forced", r.Findings[0].Forced, true)
	want(t, "from a hidden run", r.Findings[0].SecondRun, true)
	want(t, "it has a replay", r.Findings[0].Replay != "", true)
}

func TestHiddenRunThatPassesKeepsAFailure(t *testing.T) {
	f := newFake(t, test("TestA", 0, at(1)))
	f.first.Status = 3
	want(t, "status", f.run().Status, 3)
	f.wantOrders("late TestA")
}

func TestTaintedFindingCountsOnlyIfItsTestFailedAtFirst(t *testing.T) {
	for failed, findings := range map[bool]int{false: 0, true: 1} {
		f := newFake(t, test("TestA", 0, at(1)))
		f.first.Tests[0].Failed = failed
		found := race("TestA/a spec", "a")
		found.Tainted = true
		f.on(func(_ Order, r *finding.Report) { r.Findings = append(r.Findings, found) })
		want(t, "findings", len(f.run().Findings), findings)
	}
}

func TestKnownFindingIsNotForced(t *testing.T) {
	f := newFake(t, test("TestA", 0, at(1)), test("TestB", time.Hour, at(1)))
	f.known = "a"
	f.shows(race("TestA", "a"))
	r := f.run()
	f.wantOrders("late TestA")
	want(t, "findings", len(r.Findings), 1)
	wantTexts(t, r.Notes, "1 test was checked only with short delays")
}

func TestNewFindingHasSlowTestsOfTheSameCodeRun(t *testing.T) {
	f := newFake(t, test("TestA", 0, at(1)), test("TestB", time.Hour, at(1)))
	f.shows(race("TestA", "a"))
	wantTexts(t, f.run().Notes)
	f.wantOrders("late TestA", "late forced TestA", "late TestB")
}

func TestOneCauseIsForcedInTheFirstTestByName(t *testing.T) {
	f := newFake(t, test("TestB", 1, at(1)), test("TestA", 2, at(1)))
	f.shows(race("TestA", "a"), race("TestB", "a"))
	want(t, "results", results(f.run()), "TestA:finding TestB:finding")
	f.wantOrders("late TestA TestB", "late forced TestA")
}

func TestWarningWithNoPassingRunIsNotForced(t *testing.T) {
	f := newFake(t, test("TestA", 0, at(1)))
	f.on(func(_ Order, r *finding.Report) {
		r.Findings = append(r.Findings, race("TestA", "a"))
		fail(r, "TestA")
	})
	f.run()
	f.wantOrders("late TestA")
}

func TestSpoiledSubtestIsRunWithItsParent(t *testing.T) {
	for _, tt := range []struct {
		took          time.Duration
		orders, notes []string
	}{
		{0, []string{"late TestA/b", "early TestA/b", "late TestA"}, nil},
		{time.Hour, []string{"late TestA/b", "early TestA/b"}, []string{"TestA/b could be checked only with short"}},
	} {
		f := newFake(t, test("TestA", tt.took), test("TestA/b", 0, at(1)))
		f.on(func(o Order, r *finding.Report) {
			if slices.Contains(o.Only[pkg], "TestA/b") {
				fail(r, "TestA/b")
			}
		})
		r := f.run()
		f.wantOrders(tt.orders...)
		wantTexts(t, r.Notes, tt.notes...)
		want(t, "status", r.Status, 0)
	}
}

func TestCommandWithNoGoTestsIsRunWhole(t *testing.T) {
	f := newFake(t)
	f.config.TestBinary = false
	f.first.Suspect = true
	f.shows(race("", "a"))
	want(t, "findings", len(f.run().Findings), 1)
	f.wantOrders("late trapped", "late forced trapped")
}

func TestScriptThatRunsGoTestsIsNotRunAgain(t *testing.T) {
	f := newFake(t, test("TestA", 0, at(1)))
	f.config.TestBinary = false
	wantTexts(t, f.run().Doubts, "only the command knows how to run them")
	f.wantOrders()
}

func TestFinalSignalEndsTheHiddenRuns(t *testing.T) {
	signals := make(chan engine.Signal)
	f := newFake(t, test("TestA", 0, finding.Lead{Early: true}))
	f.config.Signals = signals
	f.answer = func(ctx context.Context, _ Order, _ *finding.Report) error {
		for range 2 { // the second is taken only once the first has been dealt with
			select {
			case signals <- engine.Signal{Signal: os.Interrupt}:
			case <-ctx.Done():
				t.Error("a signal that is not final ended the run")
				return ctx.Err()
			}
		}
		signals <- engine.Signal{Signal: os.Interrupt, Final: true}
		<-ctx.Done()
		return ctx.Err()
	}
	r := f.run()
	f.wantOrders("late TestA")
	want(t, "interrupted", r.Interrupted, true)
	wantTexts(t, r.Doubts, "cut short")
}

func TestTestsThatTheHelpersPickShareOneRun(t *testing.T) {
	shared := finding.Lead{Site: 1, Unseen: true, Shared: true}
	other := finding.Lead{Site: 2, Unseen: true, Shared: true}
	var tests []finding.Test
	for i, file := range []string{"a.js", "b.js", "c.js"} {
		id := finding.TestID{Package: file, Name: "GET /x"}
		tests = append(tests, finding.Test{TestID: id, File: "/p/" + file, Ended: true, Took: time.Hour, Leads: []finding.Lead{shared}})
		if i == 2 {
			tests[i].Leads[0] = other
		}
	}
	f := newFake(t, tests...)
	f.config = engine.Config{Command: engine.Command{Args: []string{"mocha"}}, Limits: f.config.Limits}
	f.first.Picks = true
	// As after a failed hook, each run ends with its first test.
	f.on(func(o Order, r *finding.Report) {
		i := slices.IndexFunc(tests, func(t finding.Test) bool { return o.Picked[t.File] != nil })
		r.Tests = []finding.Test{{TestID: tests[i].TestID, Ended: true, Failed: len(o.Picked) > 1}}
	})
	f.run()
	want(t, "the first run", fmt.Sprint(f.orders[0].Picked), "map[/p/a.js:[GET /x] /p/c.js:[GET /x]]")
	want(t, "the second", fmt.Sprint(f.orders[1].Picked), "map[/p/c.js:[GET /x]]")
}

func TestCauseIsForcedOnlyOnce(t *testing.T) {
	f := newFake(t, test("TestA", 0, at(1)), test("TestB", time.Hour, at(1)))
	f.shows(race("TestA", "a"), race("TestB", "a"))
	want(t, "results", results(f.run()), "TestA:finding TestB:finding")
	f.wantOrders("late TestA", "late forced TestA", "late TestB")
}

func TestSpoiledTestGetsNoMoreRunsIfItsCodeHasShownAFault(t *testing.T) {
	for name, tt := range map[string]struct {
		leads  []finding.Lead
		known  string
		orders []string
		notes  []string
	}{
		"the same code": {leads: []finding.Lead{at(1)}, orders: []string{"late TestA TestB", "late forced TestA"}},
		"other code too": {
			leads:  []finding.Lead{at(1), at(2)},
			orders: []string{"late TestA TestB", "late forced TestA", "early TestB"},
			notes:  []string{"TestB could be checked only with short"},
		},
		"a known fault": {
			leads: []finding.Lead{at(1)}, known: "a",
			orders: []string{"late TestA TestB", "early TestB"},
			notes:  []string{"TestB could be checked only with short"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, test("TestB", 2, tt.leads...), test("TestA", 1, at(1)))
			f.known = tt.known
			f.on(func(o Order, r *finding.Report) {
				fail(r, "TestB")
				if slices.Contains(o.Only[pkg], "TestA") {
					r.Findings = append(r.Findings, race("TestA", "a"))
				}
			})
			r := f.run()
			f.wantOrders(tt.orders...)
			want(t, "results", results(r), "TestA:finding TestB:failed")
			wantTexts(t, r.Notes, tt.notes...)
		})
	}
}
