// Package search looks for the one pause that makes a command fail. It starts no process and reads no clock.
package search

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// A Trial is one run.
type Trial struct {
	Sites  []string // at which to pause
	For    time.Duration
	Test   string // the only one to run, or "" for all that are in question
	Survey bool   // list the sites
}

// An Outcome is how a Trial went.
type Outcome struct {
	Failures []Failure  // those that may be the one in question
	Sites    [][]string // by sort
}

// A Failure is that of a test, or of the whole command if no test is known.
type Failure struct {
	Test    string
	Text    string
	Timeout bool // a long pause gives any test one of these, so it shows nothing by itself
}

// A Runner makes trials, until its budget is spent.
type Runner interface {
	Run(Trial) (_ Outcome, ran bool)
}

// An Answer is what a search has found.
type Answer struct {
	Cause         flake.Cause
	Failure       Failure
	Trial         Trial         // that gives it
	Margin        time.Duration // the shortest pause that did
	With, Without flake.Tally
	Covered       flake.Coverage
}

const (
	// The first pause is about as long as a busy machine makes a process wait. The second outlasts a sleep of a second.
	firstPause  = 250 * time.Millisecond
	secondPause = 1200 * time.Millisecond
	// briefPause runs out no timeout, so one that it brings on is a hang.
	briefPause = 20 * time.Millisecond
	// spareTime is added to a short margin, which a single run shows only roughly.
	spareTime = 10 * time.Millisecond
	// halvings bring the margin within a sixteenth of the pause.
	halvings = 4
	// With so many runs each way, 9 failures against none come by luck under one time in 10,000.
	confirmingRuns = 10
	// If so many plain runs all fail, the test is broken.
	plainRuns = 3
)

type search struct {
	Runner
	Answer
	broken []Failure // the tests that fail anyway
	paused map[string]bool
	spent  bool
}

// Why searches until it has confirmed a cause.
func Why(runner Runner) Answer {
	s := &search{Runner: runner, paused: map[string]bool{}}
	s.Cause = flake.None
	survey := s.run(Trial{Survey: true})
	s.Covered.Places = len(slices.Concat(survey.Sites...))
	s.findBroken(survey.Failures)
	for _, pause := range []time.Duration{firstPause, secondPause} {
		if s.tryAll(survey.Sites, pause) {
			break
		}
	}
	if s.Cause == flake.None && len(s.broken) > 0 {
		s.Cause = flake.Plain
		s.Failure = s.broken[0]
		s.Without = flake.Tally{Runs: plainRuns, Failures: plainRuns}
	}
	s.Covered.Timed = len(s.paused)
	if s.spent && s.Cause != flake.Paused {
		s.Covered.LeftOut = []string{"a pause at each place by itself"}
	}
	return s.Answer
}

func (s *search) run(t Trial) Outcome {
	outcome, ran := s.Run(t)
	if !ran {
		s.spent = true
		return Outcome{}
	}
	s.Covered.Runs++
	for _, site := range t.Sites {
		s.paused[site] = true
		s.Covered.LongestMS = max(s.Covered.LongestMS, float64(t.For.Milliseconds()))
	}
	return outcome
}

// findBroken keeps the survey's failures that every plain run has. The survey is slower, and can bring on others.
func (s *search) findBroken(failures []Failure) {
	s.broken = failures
	for i := 0; i < plainRuns && len(s.broken) > 0; i++ {
		plain := s.run(Trial{})
		s.broken = slices.DeleteFunc(s.broken, func(f Failure) bool { return !slices.ContainsFunc(plain.Failures, f.isSame) })
	}
}

func (f Failure) isSame(other Failure) bool { return f.Test == other.Test }

// tryAll pauses at all sites of a sort, which finds most causes in one run. But two
// pauses can undo each other, so each site is then tried by itself.
func (s *search) tryAll(sorts [][]string, pause time.Duration) (found bool) {
	for _, sites := range sorts {
		if len(sites) > 0 && s.try(Trial{Sites: sites, For: pause}) {
			return true
		}
	}
	for _, sites := range sorts {
		for i := 0; len(sites) > 1 && i < len(sites) && !s.spent; i++ {
			if s.try(Trial{Sites: sites[i : i+1], For: pause}) {
				return true
			}
		}
	}
	return false
}

func (s *search) try(t Trial) (found bool) {
	for _, f := range s.run(t).Failures {
		if !slices.ContainsFunc(s.broken, f.isSame) && s.pursue(t, f) {
			return true
		}
	}
	return false
}

func (s *search) gives(t Trial, f Failure) bool {
	isIt := func(got Failure) bool { return got.isSame(f) && got.Timeout == f.Timeout }
	return slices.ContainsFunc(s.run(t).Failures, isIt)
}

// pursue shrinks a trial that has failed to one test, one site and a short pause, and confirms it.
func (s *search) pursue(t Trial, f Failure) (found bool) {
	if f.Timeout {
		t.For = briefPause
		if !s.gives(t, f) {
			return false
		}
	}
	if s.Cause == flake.None {
		s.Cause = flake.Unconfirmed
		s.Failure = f
	}
	alone := t
	alone.Test = f.Test
	if f.Test != "" && s.gives(alone, f) {
		t = alone
	}
	for len(t.Sites) > 1 {
		first, second := t, t
		first.Sites = t.Sites[:len(t.Sites)/2]
		second.Sites = t.Sites[len(t.Sites)/2:]
		switch {
		case s.gives(first, f):
			t = first
		case s.gives(second, f):
			t = second
		default:
			return false
		}
	}
	return s.confirm(t, f)
}

// margin returns the shortest pause that was seen to give the failure.
func (s *search) margin(t Trial, f Failure) time.Duration {
	passes, fails := time.Duration(0), t.For
	for range halvings {
		t.For = ((passes + fails) / 2).Round(time.Millisecond)
		if s.gives(t, f) {
			fails = t.For
		} else {
			passes = t.For
		}
	}
	return fails
}

// confirm takes turns with a control, so that a change in the machine's load meets both alike.
func (s *search) confirm(t Trial, f Failure) (found bool) {
	margin := s.margin(t, f)
	t.For = 2*margin + spareTime // so that it works on another machine too
	control := t
	control.For = 0
	var with, without flake.Tally
	count := func(tally *flake.Tally, t Trial) {
		if failed := s.gives(t, f); !s.spent {
			tally.Runs++
			if failed {
				tally.Failures++
			}
		}
	}
	for i := 0; i < confirmingRuns && with.Runs-with.Failures < 2; i++ {
		count(&with, t)
		count(&without, control)
	}
	confirmed := confirms(with, without)
	if confirmed || s.With.Runs == 0 {
		s.Failure = f
		s.Trial = t
		s.Margin = margin
		s.With, s.Without = with, without
	}
	if confirmed {
		s.Cause = flake.Paused
	}
	return confirmed
}
