package search

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// A program says how a trial fails.
type program struct {
	fails func(Trial) []Failure
	runs  int // that the budget has left
}

func (p *program) Run(t Trial) (Outcome, bool) {
	p.runs--
	return Outcome{Failures: p.fails(t), Sites: [][]string{{"start:a", "start:b", "start:c"}, nil, {"a.js:1", "a.js:2"}}}, p.runs >= 0
}

func pauses(t Trial, site string, margin time.Duration) bool {
	return slices.Contains(t.Sites, site) && t.For >= margin
}

func when(fails bool, f Failure) []Failure {
	if fails {
		return []Failure{f}
	}
	return nil
}

func TestWhy(t *testing.T) {
	const ms = time.Millisecond
	flaky := Failure{Test: "flaky"}
	timeout := Failure{Test: "flaky", Timeout: true}
	paused := 0
	random := rand.New(rand.NewPCG(1, 2))
	for _, tt := range []struct {
		name   string
		fails  func(Trial) []Failure
		runs   int
		cause  flake.Cause
		site   string
		margin time.Duration
		alone  bool
	}{
		{"a slow start", func(t Trial) []Failure { return when(pauses(t, "start:b", 100*ms), flaky) }, 40, flake.Paused, "start:b", 110 * ms, true},
		{"behind a sleep of a second", func(t Trial) []Failure { return when(pauses(t, "a.js:2", time.Second), flaky) }, 50, flake.Paused, "a.js:2", 1050 * ms, true},
		{
			"two pauses undo each other", func(t Trial) []Failure { return when(pauses(t, "a.js:1", ms) && !pauses(t, "a.js:2", ms), flaky) },
			50, flake.Paused, "a.js:1", 16 * ms, true,
		},
		{"it needs the other tests", func(t Trial) []Failure { return when(pauses(t, "start:a", ms) && t.Test == "", flaky) }, 50, flake.Paused, "start:a", 16 * ms, false},
		{
			"another test is broken", func(t Trial) []Failure { return append(when(pauses(t, "start:c", ms), flaky), Failure{Test: "broken"}) },
			50, flake.Paused, "start:c", 16 * ms, true,
		},
		{"a hang", func(t Trial) []Failure { return when(pauses(t, "start:a", 15*ms), timeout) }, 50, flake.Paused, "start:a", 15 * ms, true},
		{name: "only a long pause runs out its time", fails: func(t Trial) []Failure { return when(t.For > time.Second, timeout) }, runs: 50, cause: flake.None},
		{name: "it always fails", fails: func(Trial) []Failure { return []Failure{flaky} }, runs: 50, cause: flake.Plain},
		{name: "it fails by chance", fails: func(t Trial) []Failure { return when(!t.Survey && random.IntN(3) > 0, flaky) }, runs: 500, cause: flake.Unconfirmed},
		{
			name: "a pause only makes it likelier", runs: 500, cause: flake.Unconfirmed,
			fails: func(t Trial) []Failure {
				paused++
				return when(t.For > 0 && paused%7 > 1, flaky)
			},
		},
		{name: "the budget ends first", fails: func(t Trial) []Failure { return when(pauses(t, "start:a", ms), flaky) }, runs: 18, cause: flake.Unconfirmed},
	} {
		a := Why(&program{tt.fails, tt.runs})
		if a.Cause != tt.cause {
			t.Errorf("%s: got %+v", tt.name, a)
		}
		if tt.cause == flake.Paused && (!slices.Equal(a.Trial.Sites, []string{tt.site}) || a.Margin != tt.margin || (a.Trial.Test != "") != tt.alone) {
			t.Errorf("%s: got %+v", tt.name, a)
		}
	}
}
