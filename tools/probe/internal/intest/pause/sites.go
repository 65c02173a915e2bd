package pause

// This file decides, at each place, whether to pause.

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const (
	// SurveyedHits is how many a survey counts at one site. Each takes a fraction of a
	// microsecond, which in a hot loop would make a test miss its deadlines.
	SurveyedHits = 500
	// maxHits is how many a rule without a Hit looks at, for the same reason.
	maxHits = 5000
	// thinContests are those in which a thin rule picks a select's arm. For ever, it could starve the others.
	thinContests = 8
	// A thin rule pauses at each of the first few hits, where starts and shutdowns are.
	thinFirst = 3
	// notedHits are those that the search may try singly.
	notedHits = 8
	// smallPlan is as many rules as a replay has. Stacks for all of a larger one would take too long.
	smallPlan = 6
)

type ruleState struct {
	rule  Rule
	hits  int
	taken int // its index in the record, plus one

	byTest map[string]int // in a suite: the hits, of which those of the test in hand are above
}

// fires counts a hit by a goroutine of the rule's sort.
func (s *ruleState) fires(seed uint64) bool {
	s.hits++
	switch {
	case s.rule.Hit > 0:
		return s.hits == s.rule.Hit
	case s.hits > maxHits:
		return false
	case s.rule.Thin && s.hits > thinFirst:
		// The chance is 2/n, so each tenfold stretch of hits gets as many pauses.
		return trace.Mix(trace.MixText(seed, s.rule.Site), uint64(s.hits))%uint64(s.hits) < 2
	}
	return true
}

func (s *ruleState) isSpent() bool {
	if s.rule.Hit > 0 {
		return s.hits >= s.rule.Hit
	}
	return s.hits >= maxHits
}

type siteState struct {
	hits   int
	visits []int // indexes in the record

	turn, inTurn int // in a suite: the last turn in which it was reached, and how often then
}

func (e *Engine) stateOf(site string) *siteState {
	if e.sites[site] == nil {
		e.sites[site] = new(siteState)
	}
	return e.sites[site]
}

func (e *Engine) reach(event hookapi.Event) {
	site := event.Place.Site
	plan := &e.session.Plan
	if plan.OneIn > 0 && e.rules[site] == nil && trace.MixText(trace.Mix(1, plan.Seed), site)%uint64(plan.OneIn) == 0 {
		e.rules[site] = []*ruleState{{rule: Rule{Site: site, Thin: true}}}
	}
	rule, goroutine := e.hit(site, event.PC)
	if plan.Suite && (plan.Survey || e.rules[site] != nil) {
		// A goroutine with no places, such as a dependency's, shows only by running.
		if plan.Survey && (event.Kind == hookapi.Start || !e.self.Foreground || e.backgroundRuns()) {
			e.noteCrowd()
		}
		e.reply.Off = e.rests(event.Place)
	} else {
		e.reply.Off = !e.isWatched(site)
	}
	switch {
	case rule == nil:
	case event.Kind == hookapi.Start:
		e.reply.Hold = true
		e.hold(uint64(event.Handle), *rule, site)
	case rule.Thin && e.isAlone():
	default:
		e.reply.Wait = true
		e.hold(e.self.Addr, *rule, goroutine)
	}
}

func (e *Engine) isWatched(site string) bool {
	if s := e.sites[site]; s != nil && s.hits < SurveyedHits {
		return true
	}
	return slices.ContainsFunc(e.rules[site], func(s *ruleState) bool { return !s.isSpent() })
}

// hit notes that the goroutine in hand has come to a site, and returns the rule that fires, if one does,
// and its sort. For a go statement, entry is the function that it starts.
func (e *Engine) hit(site string, entry uintptr) (fired *Rule, goroutine string) {
	rules := e.rules[site]
	if e.ending || (len(rules) == 0 && !e.session.Plan.Survey) {
		return nil, ""
	}
	var pcs []uintptr
	goroutine = AnyTest
	// A suite has very many hits, and shows no stack.
	if !e.session.Plan.Suite || !e.inTest() {
		pcs = e.stacks.read()
		goroutine = e.stacks.goroutine(pcs)
	}
	if e.session.Plan.Survey {
		e.visit(site, goroutine, pcs)
	}
	for _, s := range rules {
		if s.rule.In != "" && s.rule.In != goroutine {
			continue
		}
		if e.session.Plan.Suite {
			s.focus(e.topTests[e.self.Test])
		}
		if s.fires(e.session.Plan.Seed) && fired == nil && e.queue.allows(s.rule, e.now) {
			fired = &s.rule
			e.noteTaken(s, pcs, entry)
		}
	}
	return fired, goroutine
}

func (e *Engine) visit(site, goroutine string, pcs []uintptr) {
	s := e.stateOf(site)
	s.hits++
	visits := &e.record.Visits
	i := slices.IndexFunc(s.visits, func(index int) bool { return (*visits)[index].Goroutine == goroutine })
	if i < 0 {
		i = len(s.visits)
		s.visits = append(s.visits, len(*visits))
		*visits = append(*visits, Visit{
			Site: site, Goroutine: goroutine, Function: e.stacks.function(pcs), Depth: len(pcs), First: e.now,
			InTest: e.inTest(), InChild: e.session.InChild,
		})
	}
	v := &(*visits)[s.visits[i]]
	v.Hits++
	v.Last = e.now
	if e.queue.isHolding(e.now) && !e.failed {
		e.overtakings++ // Windows's clock is too coarse to put them in order
		v.During = e.overtakings
	}
}

func (e *Engine) inTest() bool { return e.self.Foreground && !e.session.InChild }

func (e *Engine) noteTaken(s *ruleState, pcs []uintptr, entry uintptr) {
	if s.taken > 0 {
		if taken := &e.record.Taken[s.taken-1]; len(taken.Hits) < notedHits {
			taken.Hits = append(taken.Hits, s.hits)
		}
		return
	}
	taken := Taken{Rule: s.rule, Hits: []int{s.hits}, InTest: e.inTest() && entry == 0, InChild: e.session.InChild}
	isSmall := len(e.session.Plan.Rules) <= smallPlan && !e.session.Plan.Suite
	if isSmall {
		taken.Stack = agent.Symbolize(pcs)
		taken.StartedBy = agent.Symbolize(e.self.PCs[:])
	}
	if isSmall && entry != 0 {
		taken.StartedBy = taken.Stack
		taken.Stack = agent.Symbolize([]uintptr{entry + 1}) // it takes return addresses
	}
	e.record.Taken = append(e.record.Taken, taken)
	s.taken = len(e.record.Taken)
	if isSmall {
		e.record.save(e.session.Dir) // the pause may end in a kill or a fatal error
	}
}

// contest notes what a select takes, after the plan has had its say.
func (e *Engine) contest(event hookapi.Event) {
	arms := strings.Split(event.Place.Arms, "\n")
	e.reply.Arm = event.Arm
	var ready []string
	for i, arm := range arms {
		if event.Ready&(1<<i) == 0 {
			continue
		}
		ready = append(ready, arm)
		if rules := e.rules[arm]; len(rules) > 0 && e.picks(rules[0]) {
			e.reply.Arm = i
			e.noteTaken(rules[0], e.stacks.read(), 0)
		}
	}
	if !e.session.Plan.Survey || e.failed {
		e.reply.Off = !slices.ContainsFunc(arms, func(arm string) bool { return len(e.rules[arm]) > 0 })
		return
	}
	taken := arms[e.reply.Arm]
	choices := &e.record.Choices
	i := slices.IndexFunc(*choices, func(c Choice) bool { return slices.Contains(arms, c.Taken) })
	if i < 0 {
		i = len(*choices)
		*choices = append(*choices, Choice{Function: e.stacks.function(e.stacks.read())})
	}
	(*choices)[i].Taken = taken
	(*choices)[i].Others = slices.DeleteFunc(ready, func(arm string) bool { return arm == taken })
}

// picks counts a contest in which a rule's arm is ready, and reports whether it is to be taken.
func (e *Engine) picks(s *ruleState) bool {
	if e.session.Plan.Suite {
		s.focus(e.topTests[e.self.Test])
	}
	s.hits++
	return !s.rule.Thin || s.hits <= thinContests
}

func programName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".exe") }

func (e *Engine) slowChild(site string) {
	if rule, _ := e.hit(site, 0); rule != nil {
		e.reply.Delay = int64(rule.For)
		e.queue.childrenDue = max(e.queue.childrenDue, e.now+rule.For)
	}
}

// awaitChildren keeps the process alive until it has let its stopped children go on.
func (e *Engine) awaitChildren() {
	const slack = 20 * time.Millisecond // for the timer's goroutine to run
	if left := e.queue.childrenDue - e.now; left > 0 {
		e.reply.Wait = true
		e.hold(e.self.Addr, Rule{For: left + slack}, "")
	}
}
