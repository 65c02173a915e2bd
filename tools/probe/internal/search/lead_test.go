package search

import (
	"slices"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// explainShaken explains a run of all the tests, in which every other place has stood aside.
func (w *world) explainShaken(shuffle string) Answer {
	t := Trial{Shuffle: shuffle, Plan: pause.Plan{Suite: true}}
	for _, v := range w.visits {
		if _, line := Line(v.Site); line%2 == 1 {
			rule := pause.Rule{Site: v.Site, In: v.Goroutine, Thin: true}
			if v.InTest {
				rule.In = pause.AnyTest
			}
			t.Plan.Rules = append(t.Plan.Rules, rule)
		}
	}
	return Explain(Question{Test: "TestTarget", Selects: func(string) bool { return true }}, []Outcome{w.run(t)}, w)
}

func TestExplainShrinksAShakenRun(t *testing.T) {
	for _, line := range []int{3, 7} { // in the test's own goroutine, and in another
		w := newWorld(60, 1)
		w.behave = func(r simulated) *testlog.Failure { return when(r.isPaused(line)) }
		a := w.explainShaken("5")
		if a.Cause != flake.Paused || a.Trial.Plan.Suite || !slices.Equal(a.Trial.Plan.Rules, []pause.Rule{{Site: site(line)}}) {
			t.Errorf("got %+v", a)
		}
	}
}

func TestExplainBlamesNoPauseThatTakesTime(t *testing.T) {
	w := newWorld(60, 1)
	w.spins = true
	w.behave = func(r simulated) *testlog.Failure {
		// Beside a goroutine that spins, standing aside lasts for as long as it may.
		return when(r.isPaused(7) && (r.lateBy(7) == 0 || r.lateBy(7) > 10*ms))
	}
	if a := w.explainShaken(""); a.Cause == flake.Paused {
		t.Errorf("got %+v", a)
	}
}

func TestExplainBlamesNothingForLuck(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(60, seed)
		w.behave = func(r simulated) *testlog.Failure { return when(r.chance(0.2)) }
		if a := w.explainShaken("5"); a.Cause == flake.Paused || a.Cause == flake.Order {
			t.Errorf("seed %d: got %+v", seed, a)
		}
	}
}

func TestExplainFindsBothSortsOfOrder(t *testing.T) {
	w := newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(r.ranBefore("TestE")) }
	if a := w.explainShaken("5"); a.Cause != flake.Order || !slices.Equal(a.Trial.Tests, []string{"TestE", "TestTarget"}) {
		t.Errorf("got %+v", a)
	}
	w = newWorld(20, 1)
	w.behave = func(r simulated) *testlog.Failure { return when(!r.ranBefore("TestC")) }
	if a := w.explainShaken("5"); a.Cause != flake.Order || !slices.Equal(a.Needs, []string{"TestC"}) || a.Without.Failures > 0 {
		t.Errorf("got %+v", a)
	}
}
