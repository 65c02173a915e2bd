// Package policy decides when a trapped call may go on.
//
// It is a state machine: [Machine.Call] and [Machine.Tick] take an event and
// the time, consult a [World], and return actions. It makes no system call and
// reads no clock, and the only thing that it can do to a program is delay it.
//
// A write into a temporary directory is held until waiting is pointless
// (hold.go). If the directory's removal begins first, nothing waited for the
// write. The remover is then held until the program has come to rest (gate.go),
// and the write is let go just before the rmdir that it breaks (removal.go).
// Writes that come later still are judged in late.go. A goroutine's call to its
// test is held like a write, with the test's end for the removal (use.go).
//
// The package is also compiled into the user's tests, within the bounds that
// package patch describes.
package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// Limits bounds the delays.
type Limits struct {
	Hold   time.Duration // how long a write is held while its test sleeps or waits
	Settle time.Duration // how far ahead a removal waits for a timer or a sleeping process
	Gentle bool          // hold nothing while time passes that the test may rely on
}

// An Action is either to release a call or to inspect a directory. Actions are
// carried out in order.
type Action struct {
	Release uint64   // the ID of a call, unless Inspect is set
	Inspect *Removal // its directory is about to go: look for open files now
}

// MaxHeld is the most calls that a Machine holds at once.
const MaxHeld = 2048

// A Machine is the policy's state. It releases every call exactly once.
type Machine struct {
	limits  Limits
	world   World
	now     time.Duration
	actions []Action
	stopped bool

	roots   rootSet
	tests   map[*trace.Test]*root // those that a goroutine has used
	holds   []*hold               // oldest first
	gates   []*gate
	opened  []*root // those with a removal under way
	strikes strikes
	fired   map[timerID]bool // timers that a removal has already waited for
	result  Result
}

// New returns a Machine that knows no directory yet.
func New(limits Limits, world World) *Machine {
	return &Machine{limits: limits, world: world, roots: newRootSet(), tests: map[*trace.Test]*root{}, strikes: strikes{}, fired: map[timerID]bool{}}
}

// Watches reports whether path lies in a temporary directory. Other calls need
// not be shown to the Machine, unless they exit or their Temp is set.
func (m *Machine) Watches(path string) bool { return m.roots.nearest(path) != nil }

// Idle reports whether nothing is held and no removal has met a write. A Go
// program's unlinks then need not be shown to the Machine.
func (m *Machine) Idle() bool {
	return len(m.holds) == 0 && len(m.gates) == 0 &&
		!slices.ContainsFunc(m.opened, func(r *root) bool { return len(r.removal.races) > 0 })
}

// Call takes a trapped call. The result is valid until the next event.
func (m *Machine) Call(c *trace.Call) []Action {
	m.now, m.actions = c.At, m.actions[:0]
	switch {
	case m.stopped || len(m.holds)+len(m.gates) >= MaxHeld:
		m.release(c)
	case c.Op == trace.Exit:
		m.exit(c)
	case c.Op == trace.Look || c.Op == trace.List:
		m.look(c)
	case c.Op == trace.Unlink || c.Op == trace.Rmdir:
		m.remove(c)
	default:
		m.write(c)
	}
	return m.actions
}

// Due returns when Tick should next be called, if at all.
func (m *Machine) Due() (due time.Duration, ok bool) {
	for _, h := range m.holds {
		if !ok || h.root.poll < due {
			due, ok = h.root.poll, true
		}
	}
	for _, g := range m.gates {
		if !ok || g.poll < due {
			due, ok = g.poll, true
		}
	}
	return due, ok
}

// Tick looks again at what is held. The result is valid until the next event.
func (m *Machine) Tick(now time.Duration) []Action {
	m.now, m.actions = now, m.actions[:0]
	for _, g := range slices.Clone(m.gates) {
		if g.poll <= now {
			m.reviewGate(g)
		}
	}
	for _, h := range slices.Clone(m.holds) {
		if r := h.root; r.poll <= now {
			r.poll = m.nextPoll(r.stirred)
			m.review(r)
		}
	}
	return m.actions
}

// Stop releases everything, and from then on holds nothing.
func (m *Machine) Stop(now time.Duration) []Action {
	m.now, m.actions, m.stopped = now, m.actions[:0], true
	for len(m.gates) > 0 {
		m.open(m.gates[0])
	}
	for len(m.opened) > 0 {
		m.close(m.opened[0])
	}
	for len(m.holds) > 0 {
		m.let(m.holds[0])
	}
	return m.actions
}

func (m *Machine) release(c *trace.Call) {
	m.actions = append(m.actions, Action{Release: c.ID})
}

// nextPoll looks often at first, when most waits end, and less often later.
func (m *Machine) nextPoll(since time.Duration) time.Duration {
	const soonest, latest = 30 * time.Microsecond, 5 * time.Millisecond
	return m.now + min(soonest+(m.now-since)/8, latest)
}

// write sorts a write by the state of the directories around it.
func (m *Machine) write(c *trace.Call) {
	r := m.underRemoval(c.Path)
	if r != nil && m.isOver(r, c) {
		m.close(r)
		r = m.underRemoval(c.Path)
	}
	if r != nil {
		m.race(r, *c)
		return
	}
	if r := m.roots.removed(c.Path); r != nil && m.late(r, c) {
		return
	}
	m.consider(c)
	if c.Op == trace.Mkdir && c.Temp != trace.NotTemp && !m.world.Exists(c.Path) {
		m.roots.add(c.Path, c.Temp, c.Actor)
	}
}

// exit ends what the exiting process was part of.
func (m *Machine) exit(c *trace.Call) {
	for _, r := range slices.Clone(m.opened) {
		if r.removal.remover.Process == c.Process {
			m.close(r)
		}
	}
	var own []*hold
	for _, h := range slices.Clone(m.holds) {
		switch rm := h.root.removal; {
		case rm != nil && !rm.open && rm.Owner.Process == c.Process:
			m.convict(h)
		case rm == nil && h.call.Process == c.Process:
			own = append(own, h)
		}
	}
	// Exiting now would lose writes that only the probe kept from happening.
	m.flush(c, own)
}
