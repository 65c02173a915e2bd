package search

// This file says which trials are made, and in what order.

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// A step is one sort of trial.
type step struct {
	name   string
	parts  int            // at first it gets one in so many parts of the budget
	make   func() []Trial // is called once, when the steps before have had their turn
	basic  bool           // timing cannot be ruled out unless it is done
	splits bool           // its trials are groups of timed pauses

	made  bool
	queue []Trial
}

func (s *step) isDone() bool { return s.made && len(s.queue) == 0 }

func (s *searcher) steps() []*step {
	// The rest are too dear for a test that always fails: they could only show a pass.
	further := func(make func() []Trial) func() []Trial {
		return func() []Trial {
			if s.curing {
				return nil
			}
			return make()
		}
	}
	hasNoLog := s.Failure == nil
	var wider *scope
	var isQuick bool
	var dependencies []pause.Visit
	return []*step{
		{name: "plain runs", parts: 20, make: s.choiceTrials},
		{name: "orders of tests", parts: 20, make: further(func() (trials []Trial) {
			trials, isQuick = s.orderTrials(max(s.budget/60, time.Second))
			return trials
		})},
		{name: "pauses that take no time", parts: 8, basic: true, make: func() []Trial {
			return s.asideTrials(s.own, s.own.visits)
		}},
		{name: "timed pauses", parts: 4, basic: true, splits: true, make: func() []Trial {
			return s.timedTrials(s.own, ends(s.own.visits), s.lengths(s.own), true)
		}},
		{name: "pauses in the tests before it", parts: 8, make: further(func() []Trial {
			wider = s.widerScope()
			return s.asideTrials(wider, wider.newVisits(s.own))
		})},
		{name: "pauses in the tests before it", parts: 6, splits: true, make: further(func() []Trial {
			return s.timedTrials(wider, ends(wider.newVisits(s.own)), s.lengths(wider), true)
		})},
		{name: "orders of tests", parts: 4, make: further(func() (trials []Trial) {
			if !isQuick {
				trials, _ = s.orderTrials(s.runner.Left() / 3)
			}
			return trials
		})},
		{name: "one pause at a time", parts: 6, make: further(s.singleTrials)},
		{name: "pairs of pauses", parts: 8, make: further(s.pairTrials)},
		{name: "a second look at rare failures", parts: 6, make: further(s.weakTrials)},
		{name: "the log's message at another line", parts: 4, made: hasNoLog, make: further(s.movedTrials)},
		{name: "long pauses", parts: 6, splits: true, make: further(func() []Trial {
			return s.timedTrials(s.own, ends(s.own.visits), s.longLengths(), true)
		})},
		{name: "the log's message at another line", parts: 4, made: hasNoLog, make: further(s.movedTrials)},
		{name: "pauses in dependencies", parts: 6, splits: true, make: further(func() []Trial {
			dependencies = s.dependencyVisits()
			aside := s.asideTrials(s.own, dependencies)
			return append(aside, s.timedTrials(s.own, ends(dependencies), s.lengths(s.own), true)...)
		})},
		{name: "plain repeats", parts: 10, make: s.repeatTrials},
		{name: "plain repeats", parts: 10, make: s.aloneTrials},
	}
}

// choiceTrials gives a test that often fails by itself the chance to show that a select does it.
func (s *searcher) choiceTrials() []Trial {
	if s.curing || s.baseRate(s.own.base).Failures == 0 {
		return nil
	}
	return repeat(8, withPlan(s.own.base, pause.Plan{Survey: true}))
}

// orderTrials returns other orders of the tests, if the first of them ends within a limit.
func (s *searcher) orderTrials(limit time.Duration) (trials []Trial, ended bool) {
	const seeds = 8
	selected := s.selected(s.own)
	twice := Trial{Tests: s.own.base.Tests, Shuffle: s.Shuffle, Count: 2}
	if s.own.base.Tests == nil || len(selected) > 1 {
		whole := Trial{Shuffle: s.Shuffle}
		if s.own.base.Tests != nil {
			o, ok := s.survey(whole, limit)
			// If it was cut short, the failed test may have had its turn all the same.
			if s.isLead(o) && hasPlainFailure(o) {
				s.pursue(o)
			}
			if !ok || s.scopeOf(whole).took == 0 {
				return nil, false
			}
			trials = append(trials, whole)
		}
		// A log with no seed is of a run in this order. One with a seed may be of an older list of tests.
		for seed := 1; seed <= seeds && len(selected) > 1 && (s.Failure == nil || s.Shuffle != ""); seed++ {
			trials = append(trials, Trial{Shuffle: strconv.Itoa(seed)})
		}
	}
	// Many sound tests cannot run twice in one process, so that counts only if it explains a log.
	if s.Failure != nil {
		trials = append(trials, twice)
	}
	return trials, true
}

func (s *searcher) selected(sc *scope) []string {
	return slices.DeleteFunc(slices.Clone(sc.listed), func(test string) bool { return !s.Selects(test) })
}

// widerScope adds the tests whose goroutines may still run during the failed one: all if they are
// quick, and otherwise the one before it. If there is none, it is the search's own scope.
func (s *searcher) widerScope() *scope {
	if s.own.base.Tests == nil {
		return s.own
	}
	failed := top(s.own.base.Tests[0])
	selected := s.selected(s.own)
	whole := s.scopeOf(Trial{Shuffle: s.Shuffle})
	base := Trial{Tests: []string{failed}, Shuffle: s.Shuffle}
	switch i := slices.Index(selected, failed); {
	case s.before != nil:
		base.Tests = s.before
	case len(selected) > 1 && whole.took > 0 && whole.took < 2*s.own.took+200*time.Millisecond:
		base = whole.base
	case i > 0:
		base.Tests = []string{selected[i-1], failed}
	}
	sc := s.scopeOf(base)
	if sc != s.own {
		s.survey(base, s.runner.Left()/4)
		s.plainRuns(sc)
	}
	return sc
}

// newVisits returns those that another scope lacks, or has less often.
func (sc *scope) newVisits(other *scope) []pause.Visit {
	if sc == nil { // its step never had a turn
		return nil
	}
	return slices.DeleteFunc(slices.Clone(sc.visits), func(v pause.Visit) bool {
		known := other.find(v)
		return known != nil && known.Hits >= v.Hits
	})
}

func (s *searcher) dependencyVisits() []pause.Visit {
	known := len(s.own.visits)
	if !s.runner.AddDependencies() {
		return nil
	}
	s.survey(s.own.base, s.runner.Left())
	s.plainRuns(s.own)
	return slices.Clone(s.own.visits[known:])
}

// asideTrials has many places stand aside in each run.
func (s *searcher) asideTrials(sc *scope, visits []pause.Visit) (trials []Trial) {
	const fewest, most = 24, 240
	visits = slices.DeleteFunc(slices.Clone(visits), func(v pause.Visit) bool { return isChild(v.Site) })
	if len(visits) == 0 {
		return nil
	}
	random := rand.New(rand.NewPCG(1, uint64(len(s.history.runs))))
	for i := range min(max(2*len(visits), fewest), most) {
		oneIn := pause.Density(uint64(i))
		// On one processor the order is the same every time, which helps the shrinking.
		plan := pause.Plan{Seed: random.Uint64(), OneCPU: i%4 != 3, Survey: i%5 == 4}
		for _, j := range random.Perm(len(visits))[:max(1, len(visits)/oneIn)] {
			plan.Rules = append(plan.Rules, pause.Rule{Site: visits[j].Site, In: visits[j].Goroutine, Thin: true})
		}
		trials = append(trials, withPlan(sc.base, plan))
	}
	return trials
}

// ends returns the first and the last hit of each visit, where things start and shut down.
func ends(visits []pause.Visit) (candidates []candidate) {
	for _, v := range visits {
		candidates = append(candidates, candidate{v, 1})
		if v.Hits > 1 && v.Hits < pause.SurveyedHits {
			candidates = append(candidates, candidate{v, v.Hits})
		}
	}
	return candidates
}

// lengths returns how long the timed pauses are. One that is longer than the tests outlasts any
// sleep of theirs, and the log says how long the test took to fail at a deadline.
func (s *searcher) lengths(sc *scope) []time.Duration {
	const short = 20 * time.Millisecond
	if sc == nil {
		return nil
	}
	length := short + sc.testTime + sc.testTime/2
	if s.Failure != nil && s.Failure.Kind != testlog.Hang {
		length = max(length, short+s.Failure.Took+s.Failure.Took/4)
	}
	length = roundUp(min(length, max(s.budget/20, short)))
	// Where a run is slow, many short pauses in each find most faults much sooner.
	if length > 10*short {
		return []time.Duration{short, length}
	}
	return []time.Duration{length}
}

// longLengths are for deadlines that a passing run never comes to. They pass the usual 100 ms and 1 s.
func (s *searcher) longLengths() []time.Duration {
	tried := slices.Max(s.lengths(s.own))
	return slices.DeleteFunc([]time.Duration{250 * time.Millisecond, 1200 * time.Millisecond},
		func(length time.Duration) bool { return length <= tried })
}

// timedTrials has a timed pause at each candidate. If grouped, and one a run would take too long,
// a run has several. They are in one sort of goroutine, where they cannot undo each other.
func (s *searcher) timedTrials(sc *scope, candidates []candidate, lengths []time.Duration, grouped bool) []Trial {
	if len(candidates) == 0 {
		return nil
	}
	s.rank(sc, candidates)
	var trials []Trial
	for _, length := range lengths {
		size := 1
		if grouped {
			size = s.groupSize(len(candidates), length)
		}
		open := map[string]int{} // the last trial for each sort of goroutine
		for _, c := range candidates {
			i, ok := open[c.Goroutine]
			if !ok || len(trials[i].Plan.Rules) == size {
				i = len(trials)
				open[c.Goroutine] = i
				trials = append(trials, sc.base)
			}
			trials[i].Plan.Rules = append(trials[i].Plan.Rules, c.rule(length))
		}
	}
	return trials
}

func (s *searcher) groupSize(candidates int, length time.Duration) int {
	const parts = 12
	affordable := max(1, int(s.budget/parts/s.runner.Cost(length)))
	size := 1
	// A group saves nothing once its pauses take longer than the rest of the run.
	for size*affordable < candidates && s.runner.Cost(2*time.Duration(size)*length) < 3*s.runner.Cost(length)/2 {
		size *= 2
	}
	return size
}

// singleTrials has one pause a run: those that have only been in groups, and the hits between the first and the last.
func (s *searcher) singleTrials() (trials []Trial) {
	const maxHit, maxEvery = 16, 40
	sc := s.own
	length := slices.Max(s.lengths(sc))
	var aside, timed []candidate
	if all := ends(sc.visits); s.groupSize(len(all), length) > 1 {
		timed = all
	}
	for _, v := range sc.visits {
		if !isChild(v.Site) {
			aside = append(aside, candidate{Visit: v})
		}
		// Goroutines of one sort may all have to be late.
		if v.Hits > 1 && v.Hits <= maxEvery {
			timed = append(timed, candidate{Visit: v})
		}
		for hit := 2; hit < v.Hits && hit <= maxHit; hit++ {
			timed = append(timed, candidate{v, hit})
		}
	}
	trials = s.timedTrials(sc, aside, []time.Duration{0}, false)
	for i := range trials {
		trials[i].Plan.OneCPU = true
	}
	return append(trials, s.timedTrials(sc, timed, []time.Duration{length}, false)...)
}

// pairTrials has two sorts of goroutine be late. One is later, so that the other can land in its window.
func (s *searcher) pairTrials() (trials []Trial) {
	const most = 300
	length := slices.Max(s.lengths(s.own))
	candidates := ends(s.own.visits)
	s.rank(s.own, candidates)
	for j, b := range candidates {
		for _, a := range candidates[:j] {
			if len(trials) == most {
				return trials
			}
			if a.Goroutine != b.Goroutine {
				trials = append(trials,
					withRules(s.own.base, a.rule(length), b.rule(2*length)),
					withRules(s.own.base, a.rule(2*length), b.rule(length)))
			}
		}
	}
	return trials
}

// weakTrials gives a few leads another chance. They come late, since most are failures that came by themselves.
func (s *searcher) weakTrials() []Trial {
	const most, runs = 3, 3
	s.lenient = true
	return repeat(runs, s.weak[:min(len(s.weak), most)]...)
}

// movedTrials settles for the log's message at another line, as after an edit. That comes
// late, since two assertions of one test can have the same words.
func (s *searcher) movedTrials() []Trial {
	if s.moved == nil || s.history.example(s.want) != nil {
		return nil
	}
	failure, _ := s.match(*s.moved)
	s.want = &failure
	return append(repeat(4, s.moved.Trial), s.timedTrials(s.own, ends(s.own.visits), s.lengths(s.own), false)...)
}

// repeatTrials gives a failure that has not come yet a last chance to come by itself.
func (s *searcher) repeatTrials() []Trial {
	const fewest, most, while = 200, 1000, 4 * time.Second
	if s.history.example(s.want) != nil {
		return nil
	}
	return repeat(min(max(fewest, int(while/s.runner.Cost(0))), most), s.own.base)
}

// aloneTrials tells a failure that is merely rare from one that the pauses, or other trials, have brought on.
func (s *searcher) aloneTrials() []Trial {
	const fewest = 20
	if s.history.example(s.want) == nil {
		return nil
	}
	alone := s.own.base
	alone.Alone = true
	// At the rate so far, that is enough to see it fifteen times. The rate is rough, and it must not be missed.
	return repeat(max(fewest, 15*len(s.history.runs)/s.history.sightings(s.want)), alone)
}

func repeat(times int, trials ...Trial) []Trial { return slices.Repeat(trials, times) }

func withPlan(t Trial, plan pause.Plan) Trial {
	t.Plan = plan
	return t
}

func withRules(t Trial, rules ...pause.Rule) Trial {
	t.Plan.Rules = rules
	return t
}

func halves(t Trial) []Trial {
	rules := t.Plan.Rules
	if len(rules) < 2 || rules[0].For == 0 {
		return nil
	}
	return []Trial{withRules(t, rules[:len(rules)/2]...), withRules(t, rules[len(rules)/2:]...)}
}
