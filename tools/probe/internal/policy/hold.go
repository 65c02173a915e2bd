package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

const (
	// fullHolds writes from one site into one directory are held. The next
	// briefHolds are held only while the owner runs, and the rest not at all.
	fullHolds, briefHolds = 64, 1024
	// workFactor lengthens the limit while the test is getting on with its own
	// work, since the hold then costs it nothing.
	workFactor = 10
	// gentleShare is the fraction of the limits that is left in the gentle mode.
	gentleShare = 200
	// pollingNaps is how many sleeps in a row show that a test polls.
	pollingNaps = 3
	// pollingLooks is how many looks for one file show the same.
	pollingLooks = 10
	// idleSurveys in a row show that a program is idle. One is not enough: a
	// survey is no snapshot, and can miss work being handed over.
	idleSurveys = 2
)

// A hold is a call in a temporary directory that has not been released.
type hold struct {
	call     trace.Call
	root     *root
	brief    bool
	naps     int           // how many timers it has been held for
	napUntil time.Duration // when the last of them fires
	wakes    []Timer       // those of them that the test did not sleep on itself
	sought   string        // the path that its test last missed
	looks    int           // how many times in a row
}

// consider holds a write into directories in use, if it could race.
func (m *Machine) consider(c *trace.Call) {
	for r := range m.roots.around(c.Path) {
		if r.path == c.Path || r.removal != nil {
			continue
		}
		if r.owner = heir(r.owner); ordered(c.Actor, r.owner) {
			continue
		}
		if m.worthHolding(r, c) {
			m.holdCounted(r, c)
			return
		}
		break
	}
	m.release(c)
}

// count adds c to the calls from its site, and returns how many that makes.
func (r *root) count(c *trace.Call) int {
	if r.writes == nil {
		r.writes = map[uint64]int{}
	}
	r.writes[c.Site]++
	return r.writes[c.Site]
}

func (m *Machine) holdCounted(r *root, c *trace.Call) { m.hold(r, *c).brief = r.count(c) > fullHolds }

// heldEnough reports whether c's site has used up its holds in r.
func (m *Machine) heldEnough(r *root, c *trace.Call) bool {
	n := r.writes[c.Site]
	return n >= fullHolds+briefHolds || n >= fullHolds && !m.world.Running(r.owner)
}

func (m *Machine) worthHolding(r *root, c *trace.Call) bool {
	switch {
	case m.heldEnough(r, c):
		return false
	case c.Process.StartedBy.Is(r.owner) && m.world.WaitsForChild(r.owner):
		return false
	case slices.ContainsFunc(m.gates, func(g *gate) bool { return g.kind == flushing && g.root == r }):
		return false
	}
	// A write with no directory fails. If it is part of a mkdir -p, a write
	// that can succeed comes next.
	return m.world.Exists(parent(c.Path))
}

func (m *Machine) hold(r *root, c trace.Call) *hold {
	h := &hold{call: c, root: r}
	m.holds = append(m.holds, h)
	m.stir(r)
	return h
}

// let releases a hold.
func (m *Machine) let(h *hold) {
	m.holds = slices.DeleteFunc(m.holds, func(other *hold) bool { return other == h })
	m.release(&h.call)
	m.stir(h.root)
	if h.naps > 0 && h.root.removal == nil {
		m.delayed(h.root, h.call)
	}
}

func (m *Machine) stir(r *root) {
	r.stirred, r.idle = m.now, 0
	r.poll = m.nextPoll(m.now)
}

// holdsIn returns r's holds, oldest first, after letting go of those whose
// writer was killed: it wrote nothing.
func (m *Machine) holdsIn(r *root) []*hold {
	var holds []*hold
	for _, h := range slices.Clone(m.holds) {
		switch {
		case h.root != r:
		case m.world.Waiting(h.call.ID):
			holds = append(holds, h)
		default:
			m.let(h)
		}
	}
	return holds
}

// review releases those of r's holds for which waiting has become pointless.
func (m *Machine) review(r *root) {
	holds := m.holdsIn(r)
	if len(holds) == 0 {
		return
	}
	rm := r.removal
	if rm != nil && rm.open {
		m.reviewRemoval(r)
		return
	}
	r.owner = heir(r.owner)
	subject := r.owner
	if rm != nil {
		subject = rm.Owner
	}
	// An owner that is held in another directory, as a bats test is in that of
	// bats, would look as if it waited for these writes.
	if i := slices.IndexFunc(m.holds, func(h *hold) bool { return h.root != r && h.root.removal == nil && h.call.Is(subject) }); i >= 0 {
		m.let(m.holds[i])
		m.stir(r)
		return
	}
	activity := m.world.Survey(subject)
	last := keep
	for _, h := range holds {
		if rm != nil && activity.State == Ended {
			m.convict(h)
		} else if last = m.judge(h, activity); last == letGo {
			m.let(h)
		}
	}
	if last != idle {
		r.idle = 0
		return
	}
	// Something waits for one of the writes, and only one goes.
	if r.idle++; r.idle < idleSurveys {
		r.poll = m.nextPoll(m.now)
		return
	}
	h := likeliestAwaited(holds, activity)
	if activity.State == Locking && h.call.Op != trace.Use {
		m.hidden(h.call)
	}
	if h.naps > 0 {
		m.strikes.add(h.call.Site, forTimer)
	}
	m.let(h)
}

type verdict uint8

const (
	keep verdict = iota
	letGo
	idle // nothing more will happen unless a write goes on
)

// judge decides on one hold, by what the directory's owner is doing.
func (m *Machine) judge(h *hold, a Activity) verdict {
	limit := m.limits.Hold
	if m.limits.Gentle {
		if limit /= gentleShare; a.State == Sleeping {
			return letGo
		}
	}
	blocked := a.State != Running && a.State != Sleeping
	cutoff := timeoutCutoff(h.call.At, a.Timers, func(t Timer) bool {
		return t.Kind == Deadline || t.Kind == Timeout && blocked
	})
	switch {
	case m.now >= cutoff, h.brief && a.State != Running:
		return letGo
	case a.State == Running:
		return m.until(h, forOwner, limit*workFactor)
	case a.State == Sleeping:
		if a.Wake-h.call.At > limit {
			return letGo
		}
		if h.nap(m.now, a.Wake); h.naps < pollingNaps {
			return keep
		}
		return m.until(h, forTimer, limit/5)
	case a.Busy && a.State == WaitingChild:
		return m.until(h, forWork, limit*workFactor)
	case a.Busy:
		return m.until(h, forWork, limit)
	case a.State == Locking || a.State == Ended || m.limits.Gentle:
		return idle
	}
	// All is at rest, but a timer may yet move the owner on, unless it is that of
	// a process which the writer started.
	next := Timer{Due: min(cutoff, h.call.At+m.strikes.patience(h.call.Site, forTimer, limit))}
	found := false
	for _, t := range a.Timers {
		writers := h.call.Process != h.root.owner.Process && t.Process.Below(h.call.Process) != nil
		if t.Kind == Progress && t.Due < next.Due && !writers {
			next, found = t, true
		}
	}
	if found {
		if !slices.ContainsFunc(h.wakes, func(t Timer) bool { return t.Process == next.Process && t.ID == next.ID }) {
			h.wakes = append(h.wakes, next)
		}
		if h.nap(m.now, next.Due); h.naps <= pollingNaps && m.now-h.call.At < limit {
			return keep
		}
	}
	return idle
}

// until keeps h until its patience for w runs out.
func (m *Machine) until(h *hold, w wait, limit time.Duration) verdict {
	if m.now-h.call.At < m.strikes.patience(h.call.Site, w, limit) {
		return keep
	}
	m.strikes.add(h.call.Site, w)
	m.delayed(h.root, h.call)
	return letGo
}

func (h *hold) nap(now, until time.Duration) {
	if now >= h.napUntil && until > h.napUntil {
		h.naps++
		h.napUntil = until
	}
}

// timeoutCutoff returns when a delay that began at since must end, so as to
// use at most half of the time left by any of the timers that count.
func timeoutCutoff(since time.Duration, timers []Timer, counts func(Timer) bool) time.Duration {
	cutoff := time.Duration(1<<63 - 1)
	for _, t := range timers {
		if counts(t) {
			cutoff = min(cutoff, since+(t.Due-since)/2)
		}
	}
	return cutoff
}

// look handles a read. A test that looks for a file that is not there, after a
// sleep or again and again, expects a held write to have happened, so it happens first.
func (m *Machine) look(c *trace.Call) {
	if r := m.roots.byPath[c.Path]; r != nil && !c.IsGo() {
		r.lister = c.Process
	}
	var expected []*hold
	if c.Foreground && !c.Within(trace.RemoveAll) {
		for _, h := range m.holds {
			if h.root.removal != nil || h.call.Op != trace.Use && !inside(c.Path, h.root.path) || !m.misses(c, h) {
				continue
			}
			if h.sought != c.Path {
				h.sought, h.looks = c.Path, 0
			}
			if h.looks++; h.naps > 0 || h.looks >= pollingLooks {
				expected = append(expected, h)
			}
		}
	}
	m.flush(c, expected)
}

// misses reports whether the read c may come out differently for want of h.
func (m *Machine) misses(c *trace.Call, h *hold) bool {
	if c.Op == trace.List && c.IsGo() && inside(h.call.Path, c.Path) && !m.world.Exists(h.call.Path) {
		return true
	}
	return !m.world.Exists(c.Path)
}
