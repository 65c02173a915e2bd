package shake

// This file makes the runs of one package, and collects what fails in them.

import (
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// A setting is what the user asks of one package.
type setting struct {
	tests     []string // nil for all that the command selects
	shuffle   string   // the seed of the plain order, or ""
	keepOrder bool
	timeout   time.Duration
	runs      int
	seed      uint64
	knowsLeak func(finding.Finding) bool
}

// A suite is the tests of one package.
type suite struct {
	setting
	runner search.Runner
	survey survey

	begun   []string        // the top-level tests of the plain run
	lonely  []string        // those of them in which a pause can change nothing
	ran     bool            // some of them did not skip
	took    time.Duration   // that run
	dropped map[string]bool // the tests that would end a run early, or that fail plainly
	made    int             // shaken runs
	spent   time.Duration   // in them, added up
	leaks   leak.Verdict    // of the plain run
	leads   []*lead
}

// A lead is a top-level test that has failed, or with no name, the package.
type lead struct {
	failure  testlog.Failure  // the first
	isPlain  bool             // it came with no pause
	outcomes []search.Outcome // the first few that have it
}

// maxOutcomes of a lead are kept. More would only repeat what those show.
const maxOutcomes = 3

func newSuite(runner search.Runner, s setting) *suite {
	return &suite{setting: s, runner: runner, survey: newSurvey(), dropped: map[string]bool{}}
}

func top(test string) string {
	name, _, _ := strings.Cut(test, "/")
	return name
}

func (u *suite) shake() {
	u.runPlainly()
	// A run that takes this long has hung, or the machine is far busier than it was.
	const slowdown, spare = 4, 10 * time.Second
	limit := slowdown*u.took + spare
	for u.made < u.runs && u.ran && u.runner.Left() > 0 {
		tests := slices.DeleteFunc(slices.Clone(u.begun), func(test string) bool { return u.dropped[test] })
		if len(tests) == 0 {
			return
		}
		u.runner.Announce("shaken runs")
		var batch []search.Trial
		for run := u.made; run < min(u.made+round, u.runs); run++ {
			t := u.survey.plan(u.seed, run)
			t.Tests = tests
			t.Limit = limit
			t.Plan.Lonely = u.lonely
			if t.Shuffle == "" || u.keepOrder {
				t.Shuffle = u.shuffle
			}
			batch = append(batch, t)
		}
		for _, o := range u.runToEnd(batch) {
			u.spent += o.Took
			u.note(o, false)
		}
		if u.runner.Left() > 0 {
			u.made += len(batch)
		}
	}
}

func (u *suite) runPlainly() {
	u.runner.Announce("a plain run")
	plain := search.Trial{
		Tests: u.tests, Shuffle: u.shuffle, Plan: pause.Plan{Suite: true, Survey: true}, Limit: u.timeout, Alone: true,
	}
	outcomes := u.runToEnd([]search.Trial{plain})
	var left []finding.Leftover
	crowded := map[string]bool{}
	for _, o := range outcomes {
		u.took += o.Took
		u.ran = u.ran || o.Record.Ran
		u.begun = append(u.begun, o.Record.Begun...)
		left = append(left, o.Leftovers...)
		for _, test := range o.Record.Crowded {
			crowded[test] = true
		}
	}
	slices.Sort(u.begun)
	u.begun = slices.Compact(u.begun)
	u.lonely = slices.DeleteFunc(slices.Clone(u.begun), func(test string) bool { return crowded[test] })
	u.leaks = leak.Judge{Repeat: u.repeat, Known: u.knowsLeak}.Decide(left)
	for _, o := range outcomes {
		o.Leftovers = nil
		u.note(o, true)
	}
}

func (u *suite) repeat(r leak.Repeat) (left []finding.Leftover, ok bool) {
	t := search.Trial{Tests: r.Tests, Count: r.Count, Plan: pause.Plan{Census: r.Manner}, Limit: u.timeout, Alone: true}
	outcomes := u.run([]search.Trial{t})
	if len(outcomes) == 0 || len(outcomes[0].Failures) > 0 || outcomes[0].NoTests {
		return nil, false
	}
	return outcomes[0].Leftovers, true
}

func (u *suite) run(trials []search.Trial) []search.Outcome {
	return u.runner.Run(trials, func(search.Outcome) bool { return false })
}

// runToEnd makes trials, and goes on with the tests that a panic, a hang or an exit has kept from their turn.
func (u *suite) runToEnd(trials []search.Trial) (all []search.Outcome) {
	for len(trials) > 0 {
		outcomes := u.run(trials)
		all = append(all, outcomes...)
		trials = nil
		for _, o := range outcomes {
			if rest := u.rest(o); len(rest) > 0 {
				o.Trial.Tests = rest
				trials = append(trials, o.Trial)
			}
		}
	}
	return all
}

// rest returns the tests that a run has not finished, less any that ended it early.
func (u *suite) rest(o search.Outcome) []string {
	record := o.Record
	if record.Ended || len(o.Failures) == 0 {
		return nil
	}
	gone := map[string]bool{}
	for _, test := range record.Begun {
		gone[test] = true
	}
	// Parallel tests have all begun by then, and most were only waiting.
	culprit := culpritOf(o)
	for _, test := range record.Running {
		gone[test] = culprit == ""
	}
	if culprit != "" {
		gone[culprit] = true
		u.dropped[culprit] = true
	}
	all := o.Trial.Tests
	if all == nil {
		all = record.Listed
	}
	rest := slices.DeleteFunc(slices.Clone(all), func(test string) bool { return gone[test] || u.dropped[test] })
	if len(rest) == len(all) {
		return nil // it fails before the first test
	}
	return rest
}

// culpritOf returns the top-level test that has ended a run early, or "".
func culpritOf(o search.Outcome) string {
	for _, f := range o.Failures {
		if f.Kind != testlog.Error && f.Kind != testlog.Race {
			return top(f.Test)
		}
	}
	return ""
}

// note learns from a run.
func (u *suite) note(o search.Outcome, isPlain bool) {
	u.survey.learn(o.Record)
	o.Record.Visits = nil
	o.Record.Taken = nil
	seen := map[string]bool{}
	for _, f := range o.WithLeaks(u.leaks.Settled) {
		test := top(f.Test)
		if seen[test] {
			continue
		}
		seen[test] = true
		i := slices.IndexFunc(u.leads, func(l *lead) bool { return top(l.failure.Test) == test })
		if i < 0 {
			i = len(u.leads)
			u.leads = append(u.leads, &lead{failure: f, isPlain: isPlain})
		}
		if l := u.leads[i]; len(l.outcomes) < maxOutcomes && l.isPlain == isPlain {
			l.outcomes = append(l.outcomes, o)
		}
		u.dropped[test] = u.dropped[test] || isPlain
	}
}

func (u *suite) coverage() flake.Shaking {
	if !u.ran {
		return flake.Shaking{}
	}
	c := flake.Shaking{Packages: 1, Tests: len(u.begun), Runs: u.made}
	c.RunSeconds = u.spent.Seconds() / float64(max(u.made, 1))
	c.Places, c.Tried = u.survey.places()
	return c
}
