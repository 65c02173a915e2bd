package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// summary gives an answer's cause, and what it blames.
func summary(a Answer) string {
	words := []string{string(a.Cause)}
	if a.Cause != flake.Paused && a.Cause != flake.Order {
		return words[0]
	}
	var blamed []string
	for _, rule := range a.Trial.Plan.Rules {
		word := strings.Replace(rule.Site, "m/p/a.go:", "", 1)
		if rule.Hit > 0 {
			word += fmt.Sprint("@", rule.Hit)
		}
		if rule.For > 0 {
			word += "+time"
		}
		blamed = append(blamed, word)
	}
	for _, test := range a.Trial.Tests {
		if test != "TestTarget" {
			blamed = append(blamed, test)
		}
	}
	slices.Sort(blamed)
	if a.Trial.Plan.OneCPU {
		blamed = append(blamed, "one-cpu")
	}
	return strings.Join(append(words, blamed...), " ")
}

func hang() *testlog.Failure { return &testlog.Failure{Kind: testlog.Hang, Test: "TestTarget"} }

func TestShapesOfFault(t *testing.T) {
	arms := []string{pause.CasePrefix + site(70), pause.CasePrefix + site(72)}
	for _, tt := range []struct {
		name   string
		setUp  func(*world)
		behave func(r simulated) *testlog.Failure
		log    *testlog.Failure // if nil, the wanted one
		want   string
	}{
		{name: "a missing wait", want: "pause 37", behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37)) }},
		{name: "a sleep", want: "pause 37+time", behave: func(r simulated) *testlog.Failure { return when(r.lateBy(37) > 4*ms) }},
		{name: "a deadline that a plain run never comes to", want: "pause 37+time", behave: func(r simulated) *testlog.Failure { return when(r.lateBy(37) > time.Second) }},
		{name: "the test's own goroutine", want: "pause 46", behave: func(r simulated) *testlog.Failure { return when(r.isPaused(46)) }},
		{
			name: "a pause that another undoes", want: "pause 37",
			behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37) && !r.isPaused(46) && !r.isPaused(47)) },
		},
		{
			name: "one hit of many", want: "pause 37@7+time", setUp: func(w *world) { w.visits[36].Hits = 11 },
			behave: func(r simulated) *testlog.Failure {
				seventh, _ := r.late(37, 7)
				eighth, _ := r.late(37, 8)
				return when(seventh > eighth+4*ms)
			},
		},
		{
			name: "the first hit only", want: "pause 37@1", setUp: func(w *world) { w.visits[36].Hits = 5 },
			behave: func(r simulated) *testlog.Failure {
				_, fifth := r.late(37, 5)
				return when(r.isPaused(37) && !fifth)
			},
		},
		{name: "two pauses", want: "pause 37 41", behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37) && r.isPaused(41)) }},
		{
			name: "a second pause that only helps a short one", want: "pause 37+time",
			behave: func(r simulated) *testlog.Failure {
				return when(r.lateBy(37) > ms || (r.isPaused(37) && r.isPaused(41) && r.chance(0.7)))
			},
		},
		{name: "two timed pauses", want: "pause 56+time 59+time", setUp: func(w *world) { w.visits[58].Goroutine = "flusher2" }, behave: func(r simulated) *testlog.Failure { return when(r.lateBy(56) > 4*ms && r.lateBy(59) > 4*ms) }},
		{
			name: "a pause that is sure only on one processor", want: "pause 37 one-cpu",
			behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37) && (r.Plan.OneCPU || r.chance(0.3))) },
		},
		{
			name: "pauses that only reshuffle one processor", want: "pause 37+time",
			behave: func(r simulated) *testlog.Failure {
				return when(r.lateBy(37) > ms || (r.Plan.OneCPU && (r.isPaused(6) || r.isPaused(21))))
			},
		},
		{
			name: "standing aside that takes time", want: "pause 37+time", setUp: func(w *world) { w.spins = true },
			behave: func(r simulated) *testlog.Failure {
				return when(r.isPaused(37) && (r.lateBy(37) == 0 || r.lateBy(37) > 9*ms))
			},
		},
		{
			name: "standing aside that takes time, and need not", want: "pause 37", setUp: func(w *world) { w.spins = true },
			behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37)) },
		},
		{
			name: "a pause and a select", want: "pause 37 case:72", setUp: func(w *world) { w.contested = arms },
			behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37) && r.arm == arms[1]) },
		},
		{
			name: "a select that does not matter", want: "pause 37", setUp: func(w *world) { w.contested = arms },
			behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37)) },
		},
		{
			name: "a select alone", want: "pause case:72", setUp: func(w *world) { w.contested = arms },
			behave: func(r simulated) *testlog.Failure { return when(r.arm == arms[1]) },
		},
		{name: "a failure that is common by itself", want: "pause 37", behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37) || r.chance(0.4)) }},
		{
			name: "a deadline with another message", want: "pause 37+time",
			behave: func(r simulated) *testlog.Failure {
				if r.lateBy(58) > 2*ms {
					return failure(20, "gave up waiting")
				}
				return when(r.lateBy(37) > 4*ms)
			},
		},
		{
			name: "a hang", want: "pause 37", log: hang(),
			behave: func(r simulated) *testlog.Failure { return map[bool]*testlog.Failure{true: hang()}[r.isPaused(37)] },
		},
		{
			name: "a pause that only makes it slow", want: "none", log: hang(),
			behave: func(r simulated) *testlog.Failure {
				return map[bool]*testlog.Failure{true: hang()}[r.isPaused(37) && r.Limit < time.Second]
			},
		},
		{
			name: "a dependency", want: "pause 900", behave: func(r simulated) *testlog.Failure { return when(r.isPaused(900)) },
			setUp: func(w *world) { w.dependency = []pause.Visit{{Site: site(900), Goroutine: "pool", Hits: 1}} },
		},
		{name: "an earlier test", want: "order TestB", behave: func(r simulated) *testlog.Failure { return when(r.ranBefore("TestB")) }},
		{name: "two earlier tests", want: "order TestA TestD", behave: func(r simulated) *testlog.Failure { return when(r.ranBefore("TestA") && r.ranBefore("TestD")) }},
		{
			name: "a shuffle", want: "order TestE", behave: func(r simulated) *testlog.Failure { return when(r.ranBefore("TestE")) },
			log: &testlog.Failure{Kind: testlog.Error, Test: "TestTarget", Messages: wanted().Messages, Shuffle: "7"},
		},
		{
			name: "a goroutine of an earlier test", want: "pause 37 TestD", setUp: func(w *world) { w.testOf[site(37)] = "TestD" },
			behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37)) },
		},
		{name: "rare randomness", want: "other", behave: func(r simulated) *testlog.Failure { return when(r.chance(0.03)) }},
		{name: "common randomness", want: "other", behave: func(r simulated) *testlog.Failure { return when(r.chance(0.6)) }},
		{name: "a test that always fails", want: "other", behave: func(simulated) *testlog.Failure { return wanted() }},
		{name: "a race that is always lost", want: "unconfirmed", behave: func(r simulated) *testlog.Failure { return when(!r.isPaused(46)) }},
		{name: "a pause that seldom works", want: "unconfirmed", behave: func(r simulated) *testlog.Failure { return when(r.isPaused(37) && r.chance(0.3)) }},
		{name: "a correct test", want: "none", behave: func(simulated) *testlog.Failure { return nil }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for seed := range uint64(5) {
				w := newWorld(60, seed)
				w.behave = tt.behave
				if tt.setUp != nil {
					tt.setUp(w)
				}
				log := tt.log
				if log == nil {
					log = wanted()
				}
				if got := summary(w.ask(log)); got != tt.want {
					t.Errorf("seed %d: got %q, want %q", seed, got, tt.want)
				}
			}
		})
	}
}

func TestMarginIsTheShortestPause(t *testing.T) {
	for _, margin := range []time.Duration{3 * ms, 15 * ms, 90 * ms} {
		w := newWorld(60, 1)
		w.behave = func(r simulated) *testlog.Failure { return when(r.lateBy(37) >= margin) }
		a := w.ask(wanted())
		if len(a.Shortest) != 1 || a.Shortest[0] < margin || a.Shortest[0] > margin*5/4 || a.Trial.Plan.Rules[0].For < 2*margin {
			t.Errorf("with a margin of %v: the shortest is %v, and the replay %+v", margin, a.Shortest, a.Trial.Plan.Rules)
		}
	}
}

func TestPauseMovesToThePlaceThatSaysMost(t *testing.T) {
	w := newWorld(60, 1)
	w.visits[36].Depth = 2 // the others are in helpers
	w.behave = func(r simulated) *testlog.Failure { return when(r.isPaused(36) || r.isPaused(37) || r.isPaused(38)) }
	a := w.ask(wanted())
	if summary(a) != "pause 37" || len(a.Window) != 2 || a.Window[0].Site != site(36) || a.Window[1].Site != site(38) {
		t.Errorf("got %q, with the window %+v", summary(a), a.Window)
	}
}

func TestMarginIsTheLeastOfAnyPlace(t *testing.T) {
	w := newWorld(60, 1)
	w.visits[35].Depth = 2
	w.took = 40 * ms
	w.behave = func(r simulated) *testlog.Failure { return when(r.lateBy(36) > 40*ms || r.lateBy(38) > 20*ms) }
	if a := w.ask(wanted()); summary(a) != "pause 38+time" || a.Shortest[0] > 25*ms {
		t.Errorf("got %q, with the margin %v", summary(a), a.Shortest)
	}
}

func TestPauseInAHelperMovesToTheCallThatMatters(t *testing.T) {
	w := newWorld(60, 1)
	w.visits[6].Hits = 2
	w.visits[6].Depth = 9
	w.behave = func(r simulated) *testlog.Failure {
		_, second := r.late(7, 2)
		return when(second || (r.isPaused(52) && len(r.Plan.Rules) == 1 && !r.Plan.Rules[0].Thin))
	}
	if got := summary(w.ask(wanted())); got != "pause 52" {
		t.Errorf("got %q", got)
	}
}

func TestTrialsThatDisturbEachOtherRunInTurn(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(!r.Alone && r.chance(0.7)) }
	if got := summary(w.ask(nil)); got != "none" {
		t.Errorf("got %q", got)
	}
}

func TestPauseThatWorksOnlyInACrowdIsNoCause(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(!r.Alone && r.isPaused(7)) }
	if a := w.ask(wanted()); a.Cause == flake.Paused {
		t.Errorf("got %q", summary(a))
	}
}

func TestMessageAtAnotherLine(t *testing.T) {
	elsewhere := failure(14, "the count is wrong")
	for _, hasExact := range []bool{false, true} {
		w := newWorld(60, 1)
		w.behave = func(r simulated) *testlog.Failure {
			if r.isPaused(58) {
				return elsewhere
			}
			return when(hasExact && r.lateBy(37) > 4*ms)
		}
		want := map[bool]string{false: "pause 58", true: "pause 37+time"}[hasExact]
		if a := w.ask(wanted()); summary(a) != want || a.Moved == hasExact {
			t.Errorf("got %q, moved: %t; want %q", summary(a), a.Moved, want)
		}
	}
}

func TestNoneSaysWhatWasCovered(t *testing.T) {
	w := newWorld(60, 1)
	w.behave = func(simulated) *testlog.Failure { return nil }
	c := w.ask(wanted()).Covered
	if c.Runs != w.runs || c.Places != 60 || c.Aside != 60 || c.Timed != 60 || c.LongestMS < 1000 || c.Pairs == 0 || c.LeftOut != nil {
		t.Errorf("after %d runs: %+v", w.runs, c)
	}

	w = newWorld(2000, 1)
	w.took = time.Second
	w.left = 10 * time.Second
	w.behave = func(simulated) *testlog.Failure { return nil }
	c = w.ask(wanted()).Covered
	if c.Timed == 2000 || !slices.Contains(c.LeftOut, "one pause at a time") {
		t.Errorf("with a short budget: %+v", c)
	}
}

// An interrupt can come at any moment. Whatever is said then is true.
func TestEndAtAnyMoment(t *testing.T) {
	causes := map[flake.Cause]bool{}
	for budget := time.Duration(0); budget < 2*time.Second; budget += 7 * ms {
		w := newWorld(60, 1)
		w.left = budget
		w.behave = func(r simulated) *testlog.Failure { return when(r.lateBy(37) > 4*ms) }
		a := w.ask(wanted())
		causes[a.Cause] = true
		isTrue := summary(a) == "pause 37+time" && a.With.Runs >= 10 && a.Without.Runs > 0
		if !isTrue && a.Cause != flake.Unconfirmed && (a.Cause != flake.None || a.Covered.LeftOut == nil) {
			t.Errorf("after %v: %q, %+v", budget, summary(a), a)
		}
	}
	if len(causes) != 3 {
		t.Errorf("the causes were %v", causes)
	}
}

func TestSlowTestGetsItsPausesInGroups(t *testing.T) {
	w := newWorld(3000, 1)
	w.took = 2 * time.Second
	w.behave = func(r simulated) *testlog.Failure { return when(r.lateBy(37) > 4*ms) }
	if got := summary(w.ask(wanted())); got != "pause 37+time" {
		t.Errorf("got %q", got)
	}
}

// With no log, the whole package runs first, and there the test always fails.
func TestOrderIsFoundWithNoLog(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(r.ranBefore("TestB")) }
	if got := summary(w.ask(nil)); got != "order TestB" {
		t.Errorf("got %q", got)
	}
}

func TestHitsOfOtherTestsDoNotMakeThemCulprits(t *testing.T) {
	w := newWorld(20, 1)
	w.visits[6].Hits = len(w.tests)
	w.behave = func(r simulated) *testlog.Failure {
		length, _ := r.late(7, len(r.order))
		return when(length > 4*ms)
	}
	if got := summary(w.ask(nil)); got != "pause 7@1+time" && got != "pause 7+time" {
		t.Errorf("got %q", got)
	}
}

func TestHangThatTheBudgetCannotConfirmIsNotNone(t *testing.T) {
	w := newWorld(20, 1)
	w.left = time.Second
	w.behave = func(r simulated) *testlog.Failure { return map[bool]*testlog.Failure{true: hang()}[r.isPaused(7)] }
	if got := summary(w.ask(hang())); got != "unconfirmed" {
		t.Errorf("got %q", got)
	}
}

func TestPauseThatSeldomWorksStillHasAReplay(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(r.isPaused(7) && r.chance(0.35)) }
	if a := w.ask(wanted()); a.Cause != flake.Unconfirmed || !slices.Contains(a.Trial.Plan.Rules, pause.Rule{Site: site(7)}) || a.With.Failures == 0 {
		t.Errorf("got %+v", a)
	}
}

func TestQuestionThatNamesOnlyATest(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure {
		if slices.Contains(r.order, "TestA") {
			return &testlog.Failure{Kind: testlog.Error, Test: "TestA"}
		}
		return when(r.lateBy(7) > 4*ms)
	}
	if got := summary(Why(Question{Test: "TestTarget", Selects: func(string) bool { return true }}, w)); got != "pause 7+time" {
		t.Errorf("got %q", got)
	}
}

func TestRandomNameInTheMessage(t *testing.T) {
	for _, log := range []*testlog.Failure{nil, failure(10, "job qwerty lost")} {
		w := newWorld(20, 1)
		w.behave = func(r simulated) *testlog.Failure {
			if r.isPaused(9) {
				return failure(10, "job was refused")
			}
			name := []byte("xxxxxx")
			for i := range name {
				name[i] = byte('g' + r.random.IntN(20))
			}
			return map[bool]*testlog.Failure{true: failure(10, "job "+string(name)+" lost")}[r.isPaused(7)]
		}
		if log == nil {
			w.visits = w.visits[:8]
		}
		if got := summary(w.ask(log)); got != "pause 7" {
			t.Errorf("with the log %v: got %q", log, got)
		}
	}
}

func TestTwoPausesThatOnlyAddUpBecomeOne(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(r.lateBy(9)+r.lateBy(11) > 70*ms) }
	if got := summary(w.ask(wanted())); got != "pause 9+time" && got != "pause 11+time" {
		t.Errorf("got %q", got)
	}
}

func TestLogsVeryWordsArePreferred(t *testing.T) {
	const start = "the events are not open, send, send and close, but open and "
	for _, hasExact := range []bool{false, true} {
		w := newWorld(20, 1)
		w.behave = func(r simulated) *testlog.Failure {
			if r.isPaused(9) {
				return failure(10, start+"send")
			}
			return map[bool]*testlog.Failure{true: failure(10, start+"close")}[hasExact && r.lateBy(7) > 4*ms]
		}
		want := map[bool]string{false: "pause 9", true: "pause 7+time"}[hasExact]
		if a := w.ask(failure(10, start+"close")); summary(a) != want || a.Reworded == hasExact {
			t.Errorf("got %q, reworded: %t; want %q", summary(a), a.Reworded, want)
		}
	}
}

// A program with few places gets few trials, so the failure may first come in the last of them.
func TestRareRandomnessInATinyProgram(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(3, seed)
		w.behave = func(r simulated) *testlog.Failure { return when(r.chance(0.01)) }
		if got := summary(w.ask(wanted())); got != "other" {
			t.Errorf("seed %d: got %q", seed, got)
		}
	}
}

func TestNothingToSearch(t *testing.T) {
	w := newWorld(5, 1)
	w.behave = func(simulated) *testlog.Failure { return nil }
	if a := w.ask(&testlog.Failure{Kind: testlog.Error, Test: "TestGone"}); !a.NoTests {
		t.Errorf("got %+v", a)
	}
}
