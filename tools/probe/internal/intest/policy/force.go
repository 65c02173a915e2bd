package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A releasedWrite is one that went on during a removal.
type releasedWrite struct {
	race *Race
	call trace.Call
	at   time.Duration
}

// maxReleased bounds the writes that are checked at each rmdir. Higher, a writer in a
// loop keeps the removal waiting. Lower, harmless writes crowd out the one that breaks it.
const maxReleased = 64

// race handles a write that arrives while r is being removed.
func (m *Machine) race(r *root, c trace.Call) {
	// An event loop that is held cannot drive the removal on.
	drivesRemoval := c.Foreground && !c.IsGo() && c.Process == r.removal.remover.Process
	// A write with no directory fails, and the mkdir -p that may follow is the one to hold.
	fails := !m.world.Exists(parent(c.Path))
	if drivesRemoval || fails || m.futileMkdir(r, c) || m.paused(r, sparing) {
		m.noteWrite(r, c)
		m.release(&c)
		return
	}
	m.hold(r, c)
}

// futileMkdir reports whether c makes a directory that exists, and cannot be held
// until that has gone. It then does nothing, and a real write may follow.
func (m *Machine) futileMkdir(r *root, c trace.Call) bool {
	waitsWithin := func(p *pause) bool { return p.kind == forcing && inside(p.call.Path, c.Path) }
	return m.remakes(c) && (c.Path == r.path || slices.ContainsFunc(m.pauses, waitsWithin))
}

func (m *Machine) remakes(c trace.Call) bool { return c.Op == trace.Mkdir && m.world.Exists(c.Path) }

// noteWrite records a write that goes on during the removal of r.
func (m *Machine) noteWrite(r *root, c trace.Call) {
	rm := r.removal
	blamed := rm
	if inner := m.roots.removed(c.Path); inner != nil && inner.removal.By.Within(trace.Cleanup) {
		blamed = inner.removal // the test's own cleanup came before that of TestMain
	}
	race := m.record(blamed, c)
	if len(rm.released) < maxReleased && !m.remakes(c) {
		rm.released = append(rm.released, releasedWrite{race, c, m.now})
	}
}

// spare lets the held writes happen before the removal that c begins, and reports whether
// there were any. Only os.RemoveAll has yet to list the directory by then. Another remover
// would not know of them, so there they stay held until it has finished.
func (m *Machine) spare(r *root, c trace.Call) bool {
	holds := m.holdsIn(r)
	if !m.limits.Spare || len(holds) == 0 || !c.Within(trace.RemoveAll) {
		return false
	}
	for _, h := range holds {
		if h.call.Op.IsWrite() {
			m.noteWrite(r, h.call)
		}
		m.releaseHold(h)
	}
	m.pause(sparing, r, c, r.removal.Owner)
	return true
}

// advance lets the remover's call go on, after any held write that can break it.
func (m *Machine) advance(r *root, c trace.Call) {
	rm := r.removal
	rm.last = m.now
	if rm.putOff && m.world.Empty(c.Path) {
		m.pause(settling, r, c, rm.Owner)
		return
	}
	breakers := m.breakers(r, &c)
	if len(breakers) > 0 {
		for _, h := range breakers {
			m.noteWrite(r, h.call)
			m.releaseHold(h)
		}
		m.pause(forcing, r, c, rm.Owner).written = breakers[0].call.Path
		return
	}
	if c.Op == trace.Rmdir {
		if !c.Within(trace.FirstAttempt) { // whose error os.RemoveAll drops
			m.checkBroken(rm, c)
		}
		if c.Path == r.path && m.world.Empty(r.path) {
			m.end(r, c)
		}
	}
	m.release(&c)
}

// breakers returns the held writes that must go before c for the removal to fail.
func (m *Machine) breakers(r *root, c *trace.Call) []*hold {
	rm := r.removal
	// Once is enough, or a remover that retries would never succeed. Outside
	// Go the first error may be one that the remover expects, so it is twice.
	again := rm.broken == 1 && !c.IsGo() && c.Process == rm.By.Process
	if m.stopped || m.limits.Spare || (rm.broken > 0 && !again) || len(rm.released) == maxReleased {
		return nil
	}
	breakers := slices.DeleteFunc(m.holdsIn(r), func(h *hold) bool {
		if c.Op == trace.Unlink {
			// A rename must go before the remover takes its source away.
			return h.call.Source != c.Path
		}
		return !h.call.Op.IsWrite() || parent(h.call.Path) != c.Path
	})
	// An rmdir that fails anyway would waste the write.
	if len(breakers) == 0 || (c.Op == trace.Rmdir && !m.world.Empty(c.Path)) {
		return nil
	}
	if c.Within(trace.FirstAttempt) {
		return breakers[:1] // the others are needed for the attempt that counts
	}
	return breakers
}

// checkBroken notes the writes that are about to make the rmdir c fail.
func (m *Machine) checkBroken(rm *Removal, c trace.Call) {
	broken := false
	for _, w := range rm.released {
		if parent(w.call.Path) != c.Path || !m.world.Exists(w.call.Path) {
			continue
		}
		broken = true
		// The first failure is the one that the test reports, unless a retry got past it.
		if race := w.race; race.Broke == nil || race.Retried {
			race.Write = w.call
			race.After = w.at - race.Removal.By.At
			race.Broke = &c
			race.Retried = false
		}
	}
	if broken {
		rm.broken++
		rm.Confirmed = true
	}
}
