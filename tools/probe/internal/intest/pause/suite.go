package pause

// This file shares the pauses out among the tests of a suite, so that the first do not use them up.

import "github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"

// turnHits is how many of a site are looked at in a turn. With more, a hot loop slows each test.
const turnHits = 100

// nextTurn is called when a top-level test begins, or makes way for a parallel one. The goroutine in hand runs it.
func (e *Engine) nextTurn(test string) {
	e.topTests[e.self.ID] = test // the examples share one
	if !e.session.Plan.Suite || e.lonely[test] {
		return
	}
	e.turn++
	e.queue.refill(e.now)
	for _, place := range e.resting {
		e.runtime.SwitchOn(place)
	}
	e.resting = e.resting[:0]
}

// noteCrowd marks the test in hand as one in which a pause can change the order of something.
func (e *Engine) noteCrowd() {
	if test := e.topTests[e.self.Test]; e.session.Plan.Survey && !e.crowded[test] {
		e.crowded[test] = true
		e.record.Crowded = append(e.record.Crowded, test)
	}
}

// rests counts a hit in a suite, and reports whether there have been enough for this turn.
func (e *Engine) rests(place *hookapi.Place) bool {
	s := e.stateOf(place.Site)
	if s.turn != e.turn {
		s.turn = e.turn
		s.inTurn = 0
	}
	s.inTurn++
	if s.inTurn < turnHits && !e.lonely[e.topTests[e.self.Test]] {
		return false
	}
	e.resting = append(e.resting, place)
	return true
}

// focus makes the hits those of one test.
func (s *ruleState) focus(test string) {
	if s.byTest == nil {
		s.byTest = map[string]int{}
	}
	s.hits = s.byTest[test]
	s.byTest[test]++ // the caller is about to count this one
}
