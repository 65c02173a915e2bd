package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// A gate holds one call until the rest of the program has come to rest.
type gate struct {
	kind    gateKind
	call    trace.Call
	root    *root
	subject trace.Actor // whom to survey
	since   time.Duration
	poll    time.Duration
	idle    int

	awaited map[timerID]*awaited // settling: the timers waited for
	quiet   time.Duration        // settling: when the last of them fires
	lands   string               // forcing: a path that the released write makes
}

type gateKind uint8

const (
	settling gateKind = iota // a removal's first call waits for writers to show themselves
	forcing                  // a removal's call waits for a write that breaks it
	flushing                 // a read or an exit waits for writes that it expects
	resting                  // no call waits: see whether the owner sleeps after a removal
)

type awaited struct {
	Timer
	times int
}

// The stages of a settle, as fractions of its limit. At first every timer is
// waited for, then only those that have not already fired pollingNaps times,
// then none that is new. Each stage, and the wait for running work, is cut by
// strikes.
const (
	anyTimerShare = 20
	newTimerShare = 4
	workShare     = 2
)

// maxFired bounds the memory of timers that were waited for in vain.
const maxFired = 1 << 16

func (m *Machine) gate(kind gateKind, r *root, c trace.Call, subject trace.Actor) *gate {
	g := &gate{kind: kind, call: c, root: r, subject: subject, since: m.now, quiet: m.now, poll: m.nextPoll(m.now)}
	m.gates = append(m.gates, g)
	return g
}

// flush lets holds go, and c once they have had their effect.
func (m *Machine) flush(c *trace.Call, holds []*hold) {
	if len(holds) == 0 {
		m.release(c)
		return
	}
	for _, h := range holds {
		m.let(h)
	}
	subject := c.Actor
	if r := holds[0].root; c.Op != trace.Exit {
		subject = r.owner
	}
	m.gate(flushing, holds[0].root, *c, subject)
}

func (m *Machine) reviewGate(g *gate) {
	g.poll = m.nextPoll(g.since)
	activity := m.world.Survey(g.subject)
	age := m.now - g.since
	busy := activity.Busy || activity.State == Running
	var over bool
	switch g.kind {
	case settling:
		busy, over = m.settles(g, activity, busy)
	case forcing:
		over = age >= m.limits.Hold*workFactor || age >= m.limits.Hold/5 && m.world.Exists(g.lands)
	case flushing:
		over = age >= m.limits.Hold
	case resting:
		over = age >= m.limits.Settle/newTimerShare || activity.State == Ended
	}
	if g.idle++; busy {
		g.idle = 0
	}
	switch {
	case g.idle >= idleSurveys && g.kind == resting:
		if rm := g.root.removal; rm != nil {
			rm.rested = len(activity.Timers) > 0
		}
		m.open(g)
	case over || g.idle >= idleSurveys || g.idle > 0 && activity.Alone:
		m.open(g)
	case g.idle > 0:
		g.poll = m.nextPoll(m.now)
	}
}

// settles reports whether a removal has anything to wait for, and whether it
// has waited too long for it.
func (m *Machine) settles(g *gate, a Activity, busy bool) (waiting, over bool) {
	cutoff := timeoutCutoff(g.since, a.Timers, func(t Timer) bool {
		return t.Kind == Timeout && t.Foreground || t.Kind == Deadline && !g.call.Within(trace.Cleanup)
	})
	for _, t := range a.Timers {
		if t.Due < cutoff && m.awaits(g, t) {
			waiting = true
		}
	}
	site := uint64(g.subject.Process.Serial)
	if busy && m.now-g.quiet >= m.strikes.patience(site, forRest, m.limits.Settle/workShare) {
		m.strikes.add(site, forRest)
		return true, true
	}
	return waiting || busy, m.now >= cutoff || m.now-g.since >= 2*m.limits.Settle
}

// awaits reports whether the settle g waits for t, and remembers if so.
func (m *Machine) awaits(g *gate, t Timer) bool {
	id := timerID{t.Process, t.ID}
	teardown := g.call.Within(trace.Cleanup | trace.Deferred)
	if t.Kind == Deadline || t.Foreground || m.fired[id] || m.strikes.out(t.Site, forRest) || m.limits.Gentle && !teardown {
		return false
	}
	before := g.awaited[id]
	if before != nil && t.Due <= before.Due {
		return true
	}
	limit, age := m.strikes.patience(t.Site, forRest, m.limits.Settle), m.now-g.since
	polls := before != nil && before.times >= pollingNaps
	if t.Due-g.since > limit || age > limit/newTimerShare || polls && age > limit/anyTimerShare {
		return false
	}
	if before == nil {
		if g.awaited == nil {
			g.awaited = map[timerID]*awaited{}
		}
		before = new(awaited)
		g.awaited[id] = before
	}
	before.Timer = t
	before.times++
	g.quiet = max(g.quiet, t.Due)
	return true
}

// open ends a gate.
func (m *Machine) open(g *gate) {
	m.gates = slices.DeleteFunc(m.gates, func(other *gate) bool { return other == g })
	switch rm := g.root.removal; {
	case g.kind == resting:
	case g.kind == flushing || rm == nil || !rm.open:
		m.release(&g.call)
	case g.kind == settling:
		m.settled(g)
		fallthrough
	default:
		m.advance(g.root, g.call)
	}
}

func (m *Machine) settled(g *gate) {
	m.actions = append(m.actions, Action{Inspect: g.root.removal})
	if len(g.awaited) > 0 && !g.call.Within(trace.Cleanup) {
		m.delayed(g.root, g.call)
	}
	if len(m.holdsIn(g.root)) > 0 || len(g.root.removal.races) > 0 {
		return
	}
	if len(m.fired) > maxFired {
		clear(m.fired)
	}
	sites := map[uint64]bool{}
	for id, t := range g.awaited {
		if t.Due <= m.now {
			m.fired[id], sites[t.Site] = true, true
		}
	}
	for site := range sites {
		m.strikes.add(site, forRest)
	}
}
