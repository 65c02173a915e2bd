package search

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// A scope is some tests in some order, and what their runs have shown.
type scope struct {
	selection string
	base      Trial         // with no plan
	took      time.Duration // the quickest plain run
	testTime  time.Duration // the part of that which its tests took
	listed    []string      // all that the command selects, in this order
	visits    []pause.Visit
	atSite    map[string][]int // indexes in visits
}

// find returns the scope's visit of the same site by the same sort of goroutine, or nil.
func (sc *scope) find(v pause.Visit) *pause.Visit {
	for _, i := range sc.atSite[v.Site] {
		if sc.visits[i].Goroutine == v.Goroutine {
			return &sc.visits[i]
		}
	}
	return nil
}

// selection is the same for trials that run the same tests in the same order.
func selection(t Trial) string { return fmt.Sprint(t.Tests, t.Shuffle, t.Count) }

func plain(t Trial) Trial {
	return Trial{Tests: t.Tests, Shuffle: t.Shuffle, Count: t.Count}
}

// scopeOf makes one if need be.
func (s *searcher) scopeOf(t Trial) *scope {
	name := selection(t)
	i := slices.IndexFunc(s.scopes, func(sc *scope) bool { return sc.selection == name })
	if i < 0 {
		i = len(s.scopes)
		s.scopes = append(s.scopes, &scope{selection: name, base: plain(t), atSite: map[string][]int{}})
	}
	return s.scopes[i]
}

// learn adds up the surveys, since the places that are reached differ from run to run.
func (sc *scope) learn(o Outcome) {
	isPlain := len(o.Trial.Plan.Rules) == 0
	hung := slices.ContainsFunc(o.Failures, func(f testlog.Failure) bool { return f.Kind == testlog.Hang })
	// One that failed may have stopped early.
	if isPlain && !hung && (sc.took == 0 || (o.Took < sc.took && len(o.Failures) == 0)) {
		sc.took = o.Took
		sc.testTime = o.Record.TestTime
	}
	if sc.listed == nil {
		sc.listed = o.Record.Listed
	}
	for _, v := range o.Record.Visits {
		if known := sc.find(v); known == nil {
			sc.atSite[v.Site] = append(sc.atSite[v.Site], len(sc.visits))
			sc.visits = append(sc.visits, v)
		} else if isPlain {
			known.Hits = max(known.Hits, v.Hits)
		}
	}
}

// visitsOf returns those that a rule of a trial can fire at. If the trial's own
// tests have had no survey, those of any tests have to do.
func (s *searcher) visitsOf(t Trial, rule pause.Rule) (visits []pause.Visit) {
	scopes := s.scopes
	if own := s.scopeOf(t); own.atSite[rule.Site] != nil {
		scopes = []*scope{own}
	}
	for _, sc := range scopes {
		for _, i := range sc.atSite[rule.Site] {
			if v := sc.visits[i]; rule.In == "" || rule.In == v.Goroutine {
				visits = append(visits, v)
			}
		}
	}
	return visits
}

// hitsOf returns how often a rule that pauses at every hit is likely to.
func (s *searcher) hitsOf(t Trial, rule pause.Rule) (hits int) {
	for _, v := range s.visitsOf(t, rule) {
		hits = max(hits, v.Hits)
	}
	return max(hits, 1)
}

// pauseTime returns how long a trial's timed pauses take, one after another.
func (s *searcher) pauseTime(t Trial) (total time.Duration) {
	for _, rule := range t.Plan.Rules {
		if rule.For > 0 && rule.Hit == 0 {
			total += rule.For * time.Duration(s.hitsOf(t, rule)+1)
		} else {
			total += rule.For
		}
	}
	return total
}

// usualTime returns how long a trial takes if it passes, with no pause.
func (s *searcher) usualTime(t Trial) time.Duration {
	longest := time.Duration(0)
	for _, sc := range s.scopes {
		longest = max(longest, sc.took)
	}
	// Tests that have not run in this order yet are some of those that have.
	return cmp.Or(s.scopeOf(t).took, longest)
}

// limit returns when a trial is taken to hang. Each real hang costs that long, so it is short,
// and a hang is believed only when it has outlasted a patient limit too.
func (s *searcher) limit(t Trial) time.Duration {
	const (
		least    = 250 * time.Millisecond
		slowdown = 3 // of a trial with pauses, beside others
	)
	return least + slowdown*s.usualTime(t) + s.pauseTime(t) + s.slack
}

func (s *searcher) patientLimit(t Trial) time.Duration {
	// With no log, it has to outlast the test's own deadlines, which would give a better message.
	patience := 10 * time.Second
	if s.Failure != nil {
		patience = 2 * time.Second
	}
	patience = min(patience, max(s.budget/12, time.Second))
	return (patience + 2*(s.limit(t)-s.slack)).Round(time.Second)
}

func (s *searcher) isPatient(t Trial) bool { return t.Limit >= s.patientLimit(t) }

// baseRate returns how often a trial's control has had what is wanted. For an order
// of tests, which has no pause to leave out, that is the test by itself.
func (s *searcher) baseRate(t Trial) flake.Tally {
	if len(t.Plan.Rules) == 0 {
		t = withPlan(s.own.base, t.Plan)
	}
	return s.plainRate(t)
}

// plainRate returns how often a trial's tests have had what is wanted, with no pause.
func (s *searcher) plainRate(t Trial) flake.Tally {
	wanted := selection(t)
	tally := s.history.tally(s.want, func(r *run) bool {
		return r.isPlain() && r.oneCPU == t.Plan.OneCPU && r.selection == wanted
	})
	if s.curing {
		tally.Failures = tally.Runs - tally.Failures
	}
	return tally
}

// A candidate is one hit of one visit.
type candidate struct {
	pause.Visit
	hit int
}

func (c candidate) rule(length time.Duration) pause.Rule {
	return pause.Rule{Site: c.Site, In: c.Goroutine, Hit: c.hit, For: length}
}

// rank puts the likeliest first: background goroutines before the test's own, and among
// each those that run nearest to the moment of the failure. A child process as a whole says
// less than a place in it, and so comes last.
func (s *searcher) rank(sc *scope, candidates []candidate) {
	moment := s.momentOfFailure(sc)
	tier := func(c candidate) int {
		prefix, _ := pause.Split(c.Site)
		switch {
		case isChild(c.Site):
			return 2
		case c.InTest && prefix != pause.GoPrefix:
			return 1
		}
		return 0
	}
	distance := func(c candidate) time.Duration {
		if c.hit > 1 {
			return (c.Last - moment).Abs()
		}
		return (c.First - moment).Abs()
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(tier(a), tier(b)), cmp.Compare(distance(a), distance(b)))
	})
}

// momentOfFailure returns when a plain run comes nearest to the line that fails, or else when it ends.
func (s *searcher) momentOfFailure(sc *scope) (moment time.Duration) {
	var file string
	var line, nearest int
	if s.want != nil {
		file, line = Where(*s.want)
	}
	for _, v := range sc.visits {
		name, at := Line(v.Site)
		switch {
		case path.Base(name) == file && at <= line && at > nearest:
			nearest = at
			moment = v.Last
		case nearest == 0:
			moment = max(moment, v.Last)
		}
	}
	return moment
}

// Where returns the line of a failure, in a file's base name, or "" if it has none.
func Where(f testlog.Failure) (file string, line int) {
	switch {
	case len(f.Frames) > 0:
		return path.Base(f.Frames[0].File), f.Frames[0].Line
	case len(f.Messages) > 0:
		last := f.Messages[len(f.Messages)-1]
		return last.File, last.Line
	}
	return "", 0
}

// Line takes a site apart. The file comes after its package's import path.
func Line(site string) (file string, line int) {
	_, rest := pause.Split(site)
	colon := strings.LastIndexByte(rest, ':')
	if colon < 0 || isChild(site) {
		return "", 0
	}
	number, _, _ := strings.Cut(rest[colon+1:], "#")
	line, _ = strconv.Atoi(number) // the probe has written it
	return rest[:colon], line
}

func top(test string) string {
	name, _, _ := strings.Cut(test, "/")
	return name
}
