// Package search finds the smallest cause of a test's failure: an order of tests, or one
// or two pauses. It starts no process and reads no clock. A [Runner] does both for it.
//
// The steps (steps.go) make trials, cheapest first. A trial that has the failure is pursued
// (pursue.go): shrunk (shrink.go), made steady, moved to the place that says most (move.go),
// shortened (polish.go), and at last confirmed against a control (confirm.go).
// [Why] starts from a log or from nothing, and [Explain] from a run that has failed (lead.go).
package search

import (
	"cmp"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// A Trial is one run of a package's tests.
type Trial struct {
	Tests   []string // each may be a subtest; nil for all that the command selects
	Shuffle string   // the seed of -shuffle, or ""
	Count   int      // as with -count; 0 for once
	Plan    pause.Plan
	Limit   time.Duration // after which it is taken to hang
	Alone   bool          // no other trial runs beside it, and it is isolated no more than go test would
}

// An Outcome is how a Trial went.
type Outcome struct {
	Trial     Trial
	Failures  []testlog.Failure
	Record    pause.Record
	Leftovers []finding.Leftover // if there was a census
	Took      time.Duration
	NoTests   bool // none ran, or all skipped
}

// A Runner makes trials.
type Runner interface {
	// Run starts trials in order, side by side, until enough has returned true for one, or
	// the time is up. It returns the outcomes of the first so many, with none left out.
	Run(trials []Trial, enough func(Outcome) bool) []Outcome
	// Left returns what remains of the budget, which is 0 after an interrupt.
	Left() time.Duration
	// Cost returns how much one more trial adds to a long batch, if its pauses take so long.
	Cost(pauses time.Duration) time.Duration
	// AddDependencies gives places to the packages of other modules too, and reports whether there are any.
	AddDependencies() bool
	// Announce says what the search is doing.
	Announce(activity string)
}

// A Question is what to search for.
type Question struct {
	Failure *testlog.Failure       // nil if any will do
	Test    string                 // with no Failure: the test that has to fail, or "" for any
	Shuffle string                 // the seed of the log or of the command, or ""
	Selects func(test string) bool // whether the command runs a top-level test
	// Settled has the Cause of each leftover that is no failure, since plain runs leave it too.
	Settled map[string]bool
}

// An Answer is what a search has found.
type Answer struct {
	Cause   flake.Cause
	Failure *testlog.Failure // as a trial had it; nil for flake.None
	Trial   Trial            // the replay
	Record  pause.Record     // of a run of the replay that failed, with a survey

	Shortest []time.Duration // for each rule of the replay
	Window   []pause.Visit   // the first and the last place at which the first rule does the same
	With     flake.Tally
	Without  flake.Tally

	Needs    []string          // for an order: it fails unless these run first
	OnlyTest string            // that the command selects, if there is just one
	Cure     bool              // it always fails, and the Trial makes it pass
	Reworded bool              // its message is only much like the log's
	Moved    bool              // the failure is at another line than in the log
	NoTests  bool              // there was nothing to search
	Others   []testlog.Failure // a few that came up, and are not the one in question
	Covered  flake.Coverage
}

type searcher struct {
	Question
	runner Runner
	budget time.Duration

	want     *testlog.Failure // the Question's, or the one that is being pursued
	curing   bool             // the test always fails, so it is a pass that is looked for
	inTurn   bool             // trials side by side make each other fail
	strict   bool             // a message has to have the log's very words
	timeless bool             // only pauses that take no time may be blamed
	slack    time.Duration    // added to each limit, since a test can take longer to fail than to pass

	own     *scope   // the failed test, or all of them
	scopes  []*scope // own, and those with more tests
	before  []string // tests after which the failure has come, but not every time
	history history

	stuck         *testlog.Failure // a hang that keeps coming, and has yet to have a patient run
	weak          []Trial          // their failure has come again, but no cause came of it
	lenient       bool             // nothing better has turned up, so those are pursued
	rewordings    int              // that have been looked into
	firstSight    time.Duration    // of the failure
	confirmations int              // so far
	moved         *Outcome         // the first with the failure at another line
	secondBest    *Answer          // it was confirmed, but only on one processor, or in other words than the log's
	lead          *Answer          // the best that was not confirmed
	answer        *Answer
}

// Why makes a search.
func Why(q Question, runner Runner) Answer {
	s := newSearcher(q, runner)
	if !s.begin() {
		return Answer{Cause: flake.None, NoTests: true}
	}
	return s.search(s.steps())
}

func newSearcher(q Question, runner Runner) *searcher {
	return &searcher{Question: q, runner: runner, budget: runner.Left(), want: q.Failure, history: newHistory()}
}

func (s *searcher) search(steps []*step) Answer {
	// Each step has its share first, so that none can starve those after it.
	for _, step := range steps {
		if !step.basic && s.answer == nil {
			s.answer = s.secondBest // the steps that are likeliest to find a better one have had their turn
		}
		s.take(step, s.budget/time.Duration(step.parts))
	}
	for _, step := range steps {
		s.take(step, s.runner.Left())
	}
	s.answer = cmp.Or(s.answer, s.secondBest)
	a := s.conclude(steps)
	a.Moved = a.Failure != nil && s.Failure != nil && testlog.Compare(*s.Failure, *a.Failure) == testlog.Moved
	if selected := s.selected(s.own); len(selected) == 1 {
		a.OnlyTest = selected[0]
	}
	a.Others = s.history.others(s.want)
	a.Covered = s.history.coverage(s.scopes)
	if a.Cause != flake.None {
		a.Covered.FirstSeconds = s.firstSight.Round(time.Millisecond).Seconds()
	}
	for _, step := range steps {
		if s.answer == nil && !step.isDone() && !slices.Contains(a.Covered.LeftOut, step.name) {
			a.Covered.LeftOut = append(a.Covered.LeftOut, step.name)
		}
	}
	return a
}

// take goes on with a step for some time, and pursues each failure.
func (s *searcher) take(step *step, share time.Duration) {
	end := s.runner.Left() - share
	hasTime := func() bool { return s.runner.Left() > max(end, 0) }
	for s.answer == nil && !step.isDone() && hasTime() {
		s.runner.Announce(step.name)
		if !step.made {
			step.queue = step.make()
			step.made = s.runner.Left() > 0 // its own first runs may have been cut short
			continue
		}
		outcomes := s.run(step.queue, func(o Outcome) bool { return s.isLead(o) || s.isReworded(o) || !hasTime() })
		if len(outcomes) == 0 {
			return
		}
		step.queue = step.queue[len(outcomes):]
		pursued := false
		for _, o := range outcomes {
			s.learnWording(o)
			switch {
			case s.answer != nil:
			case s.isLead(o) && pursued && !hasTime():
				step.queue = append([]Trial{o.Trial}, step.queue...)
			case s.isLead(o):
				s.pursue(o)
				pursued = true
			case len(o.Failures) > 0 && step.splits && !s.curing:
				// One pause of a group has broken something else, and may hide what another does.
				step.queue = append(halves(o.Trial), step.queue...)
			}
		}
	}
	// A cause that fails nine times in ten is kept while its step may still have a better one.
	if s.answer == nil && s.lead != nil && s.lead.Cause != flake.Unconfirmed {
		s.answer = s.lead
	}
}

// run makes trials, and learns from each.
func (s *searcher) run(trials []Trial, enough func(Outcome) bool) []Outcome {
	trials = slices.Clone(trials)
	for i := range trials {
		trials[i].Alone = trials[i].Alone || s.inTurn
		if trials[i].Limit == 0 {
			trials[i].Limit = s.limit(trials[i])
		}
	}
	if enough == nil {
		enough = func(Outcome) bool { return false }
	}
	outcomes := s.runner.Run(trials, func(o Outcome) bool {
		o.Failures = s.relevant(o)
		if s.firstSight == 0 && len(o.Failures) > 0 && s.hits(o) {
			s.firstSight = s.budget - s.runner.Left()
		}
		return enough(o)
	})
	for i := range outcomes {
		o := &outcomes[i]
		o.Failures = s.relevant(*o)
		s.history.add(*o, s.isPatient(o.Trial))
		s.scopeOf(o.Trial).learn(*o)
		if _, likeness := s.match(*o); likeness == testlog.Moved && s.moved == nil {
			s.moved = o
		}
		// Whatever is made of it gets its own.
		o.Trial.Limit = 0
		o.Trial.Alone = false
	}
	return outcomes
}

// conclude says what can be said when no step has more to do.
func (s *searcher) conclude(steps []*step) Answer {
	if s.answer != nil {
		if s.curing {
			s.answer.Cause = flake.Unconfirmed
			s.answer.Cure = true
			s.answer.Failure = s.history.example(s.want)
		}
		return *s.answer
	}
	// Among many leads, luck puts one a little above its control.
	if s.lead != nil && !s.curing && isFarAbove(s.lead.With, s.baseRate(s.lead.Trial)) {
		return *s.lead
	}
	s.curing = false
	failure := s.history.example(s.want)
	if failure == nil && s.stuck != nil {
		return Answer{Cause: flake.Unconfirmed, Failure: s.stuck}
	}
	if failure == nil {
		return Answer{Cause: flake.None}
	}
	s.want = failure
	a := Answer{Cause: flake.Unconfirmed, Failure: failure, Trial: s.own.base}
	a.Without = s.history.tally(s.want, func(r *run) bool { return r.isPlain() && !r.oneCPU && r.alone })
	changed := s.history.tally(s.want, func(r *run) bool { return !r.isPlain() || r.oneCPU })
	searched := !slices.ContainsFunc(steps, func(step *step) bool { return step.basic && !step.isDone() })
	timingMatters := isFarAbove(changed, a.Without) || isFarAbove(a.Without, changed)
	if searched && a.Without.Failures > 0 && !timingMatters {
		a.Cause = flake.Other
		return a
	}
	a.Without = s.history.tally(s.want, (*run).isPlain)
	return a
}
