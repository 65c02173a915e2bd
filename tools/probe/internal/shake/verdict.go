package shake

// This file turns each test that has failed into a flake, a plain failure or a note.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/explain"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

// A verdict adds one package to a session's report.
type verdict struct {
	session   *session
	suite     *suite
	built     *trials.Runner
	explainer explain.Explainer
	broken    []search.Answer // the tests that have failed in each plain run
}

func (v *verdict) reach(ctx context.Context) error {
	r := &v.session.report
	r.Findings = append(r.Findings, v.suite.leaks.Leaks...)
	for _, l := range v.suite.leads {
		cause := baseline.CauseOfFlake(v.explainer.Package, l.failure.Test)
		switch {
		case l.isPlain:
		case v.session.ignore.CoversTest(l.failure.Test):
			continue
		case v.session.baseline.Has(cause):
			v.session.found[cause] = true
			continue
		}
		runner := v.built.Another(v.session.budget)
		v.follow(l, runner)
		if err := runner.Close(); err != nil && ctx.Err() == nil {
			return err
		}
	}
	r.Notes = append(r.Notes, v.suite.leaks.Notes...)
	return v.addBroken(ctx)
}

// addBroken reports the tests that have failed each time, if they also fail with no places in them. Those
// keep small functions from being inlined, which a test of allocations or of stacks can notice.
func (v *verdict) addBroken(ctx context.Context) error {
	if len(v.broken) == 0 || ctx.Err() != nil {
		return nil
	}
	config := v.built.Config
	config.AsItIs = true
	runner, err := trials.New(ctx, config)
	if err != nil {
		return err
	}
	r := &v.session.report
	for _, a := range v.broken {
		t := a.Trial
		t.Limit = v.suite.timeout
		t.Alone = true
		// With no hooks, a hang would take the whole timeout.
		if a.Failure.Kind == testlog.Hang || !slices.ContainsFunc(runner.Run([]search.Trial{t}, passes), passes) {
			r.Failed = append(r.Failed, v.explainer.Flake(a))
			continue
		}
		const format = "%s was not shaken: it failed with the places to pause in it, and passed without. It said: %s"
		r.Notes = append(r.Notes, fmt.Sprintf(format, v.subject(*a.Failure), a.Failure.Summary()))
	}
	return runner.Close()
}

func passes(o search.Outcome) bool { return len(o.Failures) == 0 }

func (v *verdict) subject(f testlog.Failure) string {
	return v.explainer.Package + ": " + cmp.Or(f.Test, "the package")
}

func (v *verdict) follow(l *lead, runner search.Runner) {
	r := &v.session.report
	plain := search.Answer{Cause: flake.Plain, Failure: &l.failure}
	if l.isPlain {
		plain.Trial, plain.Without = v.tryPlainly(l, runner)
		// One that also passes is a flake which has struck by itself.
		if plain.Without.Failures == plain.Without.Runs {
			v.broken = append(v.broken, plain)
			return
		}
	}
	a := search.Explain(v.question(l), l.outcomes, runner)
	isConfirmed := (a.Cause == flake.Paused || a.Cause == flake.Order) && !isStartedOnce(a, runner)
	f := v.explainer.Flake(a)
	cause := baseline.CauseOfFlake(f.Package, f.Test)
	switch {
	// A baseline does not turn the user's own failure green.
	case l.isPlain && (!isConfirmed || v.session.baseline.Has(cause)):
		r.Failed = append(r.Failed, v.explainer.Flake(plain))
	case isConfirmed:
		isSame := func(other flake.Flake) bool { return baseline.CauseOfFlake(other.Package, other.Test) == cause }
		if !slices.ContainsFunc(r.Flakes, isSame) { // as when the package's lead turns out to be a test's
			r.Flakes = append(r.Flakes, f)
		}
		v.session.found[cause] = true
	case a.Cause == flake.Other && a.Without.Failures > 1 && a.Failure.Kind != testlog.Leak:
		a.Cause = flake.Plain // the search's own plain runs have shown that it needs no shaking
		r.Failed = append(r.Failed, v.explainer.Flake(a))
	case !v.addProvenLeaks(l):
		r.Notes = append(r.Notes, v.note(l))
	}
}

// tryPlainly repeats the test of a plain failure by itself, until it passes. It returns the
// trial that shows the failure, and counts the run that had it first too.
func (v *verdict) tryPlainly(l *lead, runner search.Runner) (search.Trial, flake.Tally) {
	const repeats = 3
	first := l.outcomes[0]
	t := search.Trial{Shuffle: v.suite.shuffle}
	tally := flake.Tally{Runs: 1, Failures: 1}
	if l.failure.Test != "" {
		t.Tests = []string{top(l.failure.Test)}
	}
	// Each further run would take as long as the whole package, or its whole timeout.
	if l.failure.Test == "" || (l.failure.Kind == testlog.Hang && !first.Record.Deadlocked) {
		return t, tally
	}
	runner.Announce("plain runs of " + t.Tests[0])
	again := t
	again.Plan.Suite = true
	again.Limit = v.suite.timeout
	again.Alone = true
	for _, o := range runner.Run(slices.Repeat([]search.Trial{again}, repeats), passes) {
		tally.Runs++
		if !passes(o) {
			tally.Failures++
		}
	}
	return t, tally
}

func (v *verdict) question(l *lead) search.Question {
	return search.Question{
		Test: l.failure.Test, Shuffle: v.suite.shuffle, Settled: v.suite.leaks.Settled,
		Selects: func(test string) bool {
			_, found := slices.BinarySearch(v.suite.begun, test)
			return found
		},
	}
}

// isStartedOnce reports whether an answer's leak is a worker of the whole process, which only some orders start.
func isStartedOnce(a search.Answer, runner search.Runner) bool {
	if a.Failure.Kind != testlog.Leak {
		return false
	}
	twice := a.Trial
	twice.Count = 2
	twice.Alone = true
	twice.Limit = runner.Left()
	for _, o := range runner.Run([]search.Trial{twice}, passes) {
		left := slices.DeleteFunc(o.Leftovers, func(l finding.Leftover) bool { return l.Failure() != a.Failure.Text })
		isAnew := func(l finding.Leftover) bool { return l.Unreachable || l.Pass > 1 }
		return len(left) > 0 && len(o.Failures) == 0 && !slices.ContainsFunc(left, isAnew)
	}
	return false
}

// addProvenLeaks reports whether a lead has any. What the collector has shown needs no control.
func (v *verdict) addProvenLeaks(l *lead) bool {
	for _, o := range l.outcomes {
		proven := slices.DeleteFunc(slices.Clone(o.Leftovers), func(left finding.Leftover) bool {
			return !left.Unreachable || top(left.Test) != top(l.failure.Test) || v.suite.leaks.Settled[left.Cause]
		})
		if len(proven) > 0 {
			v.session.report.Findings = append(v.session.report.Findings, leak.Judge{}.Decide(proven).Leaks...)
			return true
		}
	}
	return false
}

func (v *verdict) note(l *lead) string {
	const format = "%s failed in a shaken run, and no cause was confirmed; probe why searches further. It said: %s"
	if l.failure.Kind == testlog.Leak {
		return v.subject(l.failure) + ": in a shaken run " + l.failure.Summary() + ", and no cause was confirmed"
	}
	return fmt.Sprintf(format, v.subject(l.failure), l.failure.Summary())
}
