package policy

import "github.com/afterclose/afterclose/tools/probe/internal/intest/trace"

// A removal settles before its first call: it waits for timers and running work,
// either of which may be about to write. The shares are of Limits.Settle, as
// backoff has shortened it.
const (
	// A timer that keeps firing is followed for Settle/tickerShare. Higher, a loop
	// that writes on its tenth turn is missed. Lower, a ticker slows each test.
	tickerShare = 20
	// A timer that is armed after Settle/newTimerShare is not waited for. Higher, a
	// write behind two sleeps is missed. Lower, a chain of timers slows each test.
	newTimerShare = 4
	// Running work gets Settle/workShare after the last timer. Higher, a goroutine
	// that computes and then writes is missed. Lower, one that spins slows each test.
	workShare = 2
	// No removal settles for more than Settle*settleFactor. Higher, the timer of a
	// stopped process stalls it for longer. Lower, the work after a late timer is cut off.
	settleFactor = 2
	// maxFired bounds the memory of timers that were waited for in vain. Higher, it
	// takes more memory. Lower, a large suite waits for the same ones again.
	maxFired = 1 << 16
)

type awaitedTimer struct {
	Timer
	times int
}

// reviewSettle reports whether a removal has anything to wait for, and whether it
// has waited too long for it.
func (m *Machine) reviewSettle(p *pause, a Activity) (waiting, over bool) {
	cutoff := timeoutCutoff(p.since, a.Timers, func(t Timer) bool {
		// A test gives Close, which removes the directory, a second to return.
		testWaits := t.Kind == Timeout && t.Foreground
		// A context may be needed after a removal, unless the test is over.
		stillNeeded := t.Kind == Deadline && !p.call.Within(trace.Cleanup)
		return testWaits || stillNeeded
	})
	for _, t := range a.Timers {
		if t.Due < cutoff && m.mayWrite(t) && m.await(p, t) {
			waiting = true
			m.suspect(Suspect{Test: p.subject.For, Site: t.Site})
		}
	}
	if a.Stirring != 0 {
		// Work that is under way may have been told to stop just before it would have written.
		m.suspect(Suspect{Test: p.subject.For, Site: a.Stirring, Early: true, Weak: true})
	}
	if m.limits.Mode == Gentle {
		waiting = false
		p.lastDue = p.since
	}
	site := uint64(p.subject.Process.Serial)
	limit := m.unlessGentle(m.limits.Settle/workShare, gentlePause)
	if a.working() && m.now-p.lastDue >= m.backoff.shorten(site, forRest, limit) {
		m.backoff.add(site, forRest)
		if a.Stirring != 0 {
			m.suspect(Suspect{Test: p.subject.For, Site: a.Stirring})
		}
		return true, true
	}
	return waiting || a.working(), m.now >= cutoff || m.now-p.since >= m.limits.Settle*settleFactor
}

// mayWrite reports whether t is the sort of timer that a removal waits for.
func (m *Machine) mayWrite(t Timer) bool {
	switch {
	case t.Kind == Deadline, t.Foreground:
		// A context's end starts no work, and a parallel test's sleep is its own business.
		return false
	case m.fired[t.id()], m.backoff.leaked(t.Site):
		// A ticker that an earlier test leaked has been given its chance.
		return false
	}
	return true
}

// await reports whether p has time to wait for t, and remembers if so.
func (m *Machine) await(p *pause, t Timer) bool {
	before := p.awaited[t.id()]
	if t.Due <= before.Due { // it is waited for already
		return true
	}
	limit := m.backoff.shorten(t.Site, forRest, m.limits.Settle)
	age := m.now - p.since
	ticks := before.times >= pollingSleeps
	if t.Due-p.since > limit || age > limit/newTimerShare || (ticks && age > limit/tickerShare) {
		return false
	}
	if p.awaited == nil {
		p.awaited = map[timerID]awaitedTimer{}
	}
	p.awaited[t.id()] = awaitedTimer{t, before.times + 1}
	p.lastDue = max(p.lastDue, t.Due)
	return true
}

// settled notes what p has waited for, and whether that was in vain.
func (m *Machine) settled(p *pause) {
	rm := p.root.removal
	rm.putOff = false
	// A test may well remove a folder from under the code that it tests.
	if !p.root.folder || p.call.Within(trace.Cleanup|trace.Deferred) {
		m.actions = append(m.actions, Action{Inspect: rm})
	}
	if len(p.awaited) > 0 && !p.call.Within(trace.Cleanup) {
		// The test goes on, and may fail because the timer has fired.
		m.noteDelay(p.root, p.call)
	}
	if len(m.holdsIn(p.root)) > 0 || len(rm.races) > 0 {
		return // the next test's timer may write too
	}
	if len(m.fired) > maxFired {
		clear(m.fired)
	}
	sites := map[uint64]bool{}
	for id, t := range p.awaited {
		// The gentle mode gives a timer its chance by naming a suspect.
		if t.Due <= m.now || m.limits.Mode == Gentle {
			m.fired[id] = true
			sites[t.Site] = true
		}
	}
	for site := range sites {
		m.backoff.add(site, forRest)
	}
}
