package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// A Removal is the removal of a temporary directory, its retries included.
type Removal struct {
	Dir       string
	Temp      trace.Temp
	Maker     trace.Actor // who made the directory
	By        trace.Call  // the removal's first call
	Owner     trace.Actor // who should have waited for the writers
	Confirmed bool        // it removed the directory, or a write broke it; else it may have been no removal

	remover trace.Actor   // of the current attempt
	open    bool          // an attempt is under way
	last    time.Duration // the remover's latest call
	ending  bool          // the final rmdir has been released
	broken  int           // how many rmdirs have failed of a write
	serial  int           // of the newest process when it began
	rested  bool          // afterwards, the owner slept until a timer
	races   []*Race
	landed  []landing
}

// A landing is a write that was released during the removal.
type landing struct {
	race *Race
	call trace.Call
	at   time.Duration
}

// maxLandings bounds the writes checked at each rmdir.
const maxLandings = 64

// underRemoval returns the outermost root around path that is being removed.
func (m *Machine) underRemoval(path string) (outermost *root) {
	for _, r := range slices.Clone(m.opened) {
		switch {
		case !inside(path, r.path):
		case r.removal.ending && !m.world.Exists(r.path):
			m.close(r)
		case outermost == nil || len(r.path) < len(outermost.path):
			outermost = r
		}
	}
	return outermost
}

// remove handles an unlink or rmdir.
func (m *Machine) remove(c *trace.Call) {
	r := m.underRemoval(c.Path)
	switch {
	case r == nil:
		m.begin(c)
	case r.removal.isRemover(c.Actor) || c.Path == r.path && c.Op == trace.Rmdir:
		r.removal.remover = c.Actor
		m.advance(r, *c)
	case slices.ContainsFunc(r.removal.landed, func(l landing) bool { return l.call.Path == c.Path && l.call.Process == c.Process }):
		// The writer tidies up, which must not undo the write that was just forced.
		m.hold(r, *c)
	default:
		m.release(c)
	}
}

func (rm *Removal) isRemover(a trace.Actor) bool {
	// Node spreads one removal over a pool of threads.
	return a.Process == rm.remover.Process && a.Goroutine.ID == rm.remover.Goroutine.ID
}

// target returns the root whose removal c begins, if any. Go and Node begin
// with an rmdir of the directory. rm and Python open it and work from within.
func (m *Machine) target(c *trace.Call) (target *root) {
	for r := range m.roots.around(c.Path) {
		switch {
		case r.temp == trace.TestTemp && !c.Within(trace.Cleanup):
			// A test may wipe its own directory.
		case r.path == c.Path:
			if c.Op == trace.Rmdir && m.world.Exists(r.path) {
				target = r
			}
		case r.lister == c.Process && m.world.HasOpen(c.Process, r.path):
			target = r
		case r.lister == c.Process:
			r.lister = nil
		}
	}
	if target == nil && c.Temp != trace.NotTemp && m.roots.byPath[c.Path] == nil && m.world.Exists(c.Path) {
		// It was made before the command began, or has been forgotten.
		owner := c.Actor
		if !c.IsGo() && c.Process.Parent() != nil {
			owner = c.Process.StartedBy
		}
		target = m.roots.add(c.Path, c.Temp, owner)
	}
	return target
}

// begin starts a removal, or another attempt at one, if c is its first call.
func (m *Machine) begin(c *trace.Call) {
	r := m.target(c)
	if r == nil {
		m.release(c)
		return
	}
	r.owner = heir(r.owner)
	if r.removal != nil && r.removal.ending {
		m.retract(r.removal, func(race *Race) bool { return race.doubtful })
		r.removal = nil
	}
	m.claim(r, c)
	retry := r.removal != nil
	if !retry {
		r.removal = &Removal{Dir: r.path, Temp: r.temp, Maker: r.owner, By: *c, Owner: r.owner}
		if c.IsGo() {
			r.removal.Owner = c.Actor
		}
	}
	rm := r.removal
	rm.remover, rm.open, rm.last = c.Actor, true, m.now
	m.opened = append(m.opened, r)
	if retry {
		m.advance(r, *c)
		return
	}
	m.reviewGate(m.gate(settling, r, *c, rm.Owner))
	rm.serial = m.world.Newest()
}

// claim takes over the holds below r, whose removal c begins.
func (m *Machine) claim(r *root, c *trace.Call) {
	for _, h := range slices.Clone(m.holds) {
		switch {
		case !inside(h.call.Path, r.path):
		case (h.naps > 0 || m.now-h.call.At >= m.limits.Hold/5) && h.root.removal == nil && m.world.Failed(c.Actor):
			// The test slept or spun to let this write happen, and failed without
			// it. That is the probe's doing, and no race.
			m.delayed(h.root, h.call)
			m.let(h)
		default:
			if h.naps > 0 {
				m.delayed(h.root, h.call)
			}
			h.root, h.naps = r, 0
			m.stir(r)
		}
	}
}

// race handles a write that arrives while r is being removed.
func (m *Machine) race(r *root, c trace.Call) {
	rm := r.removal
	// An event loop that is held cannot drive the removal on.
	drivesRemoval := c.Foreground && !c.IsGo() && c.Process == rm.remover.Process
	// A mkdir of a directory that exists does nothing, unless it waits for that
	// directory to go. If it cannot wait so long, a real write may follow.
	cannotWait := c.Op == trace.Mkdir && m.world.Exists(c.Path) && (c.Path == r.path ||
		slices.ContainsFunc(m.gates, func(g *gate) bool { return g.kind == forcing && inside(g.call.Path, c.Path) }))
	if drivesRemoval || cannotWait || !m.world.Exists(parent(c.Path)) {
		m.land(r, c)
		m.release(&c)
		return
	}
	m.hold(r, c)
}

// land records a write that goes on during the removal of r.
func (m *Machine) land(r *root, c trace.Call) {
	blamed := r.removal
	if inner := m.roots.removed(c.Path); inner != nil && inner.removal.By.Within(trace.Cleanup) {
		blamed = inner.removal // the test's own cleanup came first
	}
	race := m.record(blamed, c)
	if rm := r.removal; len(rm.landed) < maxLandings && (c.Op != trace.Mkdir || !m.world.Exists(c.Path)) {
		rm.landed = append(rm.landed, landing{race, c, m.now})
	}
}

// advance lets the remover's call go on, after any held write that can break it.
func (m *Machine) advance(r *root, c trace.Call) {
	rm := r.removal
	rm.last = m.now
	if breakers := m.breakers(r, &c); len(breakers) > 0 {
		for _, h := range breakers {
			m.land(r, h.call)
			m.let(h)
		}
		m.gate(forcing, r, c, rm.Owner).lands = breakers[0].call.Path
		return
	}
	if c.Op == trace.Rmdir && !c.Within(trace.FirstAttempt) {
		m.checkBroken(rm, c)
	}
	if c.Op == trace.Rmdir && c.Path == r.path && m.world.Empty(r.path) {
		m.end(r, c)
	}
	m.release(&c)
}

// breakers returns the held writes that must go before c for the removal to fail.
func (m *Machine) breakers(r *root, c *trace.Call) []*hold {
	rm := r.removal
	// Once is enough, or a remover that retries would never succeed. Outside
	// Go the first error may be one that the remover expects, so it is twice.
	again := rm.broken == 1 && !c.IsGo() && c.Process == rm.By.Process
	if len(m.holds) == 0 || m.stopped || rm.broken > 0 && !again || len(rm.landed) == maxLandings {
		return nil
	}
	breakers := slices.DeleteFunc(m.holdsIn(r), func(h *hold) bool {
		if c.Op == trace.Unlink {
			return h.call.Source != c.Path
		}
		return h.call.Op > trace.Bind || parent(h.call.Path) != c.Path
	})
	if len(breakers) == 0 || c.Op == trace.Rmdir && !m.world.Empty(c.Path) {
		return nil
	}
	if c.Within(trace.FirstAttempt) {
		return breakers[:1] // the others are needed for the attempt that counts
	}
	return breakers
}

// checkBroken notes the writes that the rmdir c is about to fail of.
func (m *Machine) checkBroken(rm *Removal, c trace.Call) {
	broken := false
	for _, l := range rm.landed {
		if parent(l.call.Path) != c.Path || !m.world.Exists(l.call.Path) {
			continue
		}
		broken = true
		if race := l.race; race.Broke == nil || race.Retried {
			race.Write, race.After, race.Broke, race.Retried = l.call, l.at-race.Removal.By.At, &c, false
		}
	}
	if broken {
		rm.broken++
		rm.Confirmed = true
	}
}

// end notes that the rmdir c is about to remove r itself.
func (m *Machine) end(r *root, c trace.Call) {
	rm := r.removal
	rm.ending, rm.Confirmed = true, true
	for _, race := range rm.races {
		race.Retried = race.Broke != nil
	}
	for _, l := range rm.landed {
		l.race.Retried = l.race.Broke != nil
	}
	if !c.IsGo() && c.Process == rm.Owner.Process && rm.Temp == trace.UniqueTemp && !m.stopped {
		m.gate(resting, r, c, rm.Owner)
	}
	// Removals that ended earlier are closed here, so that none stays open for ever.
	for _, other := range slices.Clone(m.opened) {
		if other != r && (other.removal.ending && !m.world.Exists(other.path) || m.abandoned(other)) {
			m.close(other)
		}
	}
}

// isOver reports whether the write c shows that r's remover has given up.
func (m *Machine) isOver(r *root, c *trace.Call) bool {
	return c.Is(r.removal.remover) && (c.IsGo() || c.Foreground) || m.abandoned(r)
}

// abandoned reports whether r's remover has been silent for too long.
func (m *Machine) abandoned(r *root) bool {
	limit := m.limits.Hold * workFactor
	if r.removal.broken > 0 {
		limit = m.limits.Hold / 2
	}
	return m.now-r.removal.last > limit && !m.gated(r)
}

func (m *Machine) gated(r *root) bool {
	return slices.ContainsFunc(m.gates, func(g *gate) bool { return g.root == r && g.kind <= forcing })
}

// reviewRemoval closes r's removal once the remover has finished or stopped.
func (m *Machine) reviewRemoval(r *root) {
	if m.gated(r) {
		return
	}
	if m.world.Exists(r.path) && !m.abandoned(r) {
		activity := m.world.Survey(r.removal.Owner)
		if r.idle++; activity.Busy || activity.State == Running {
			r.idle = 0
		}
		if r.idle < idleSurveys {
			return
		}
	}
	m.close(r)
}

// close ends the current attempt to remove r, and lets its holds go.
func (m *Machine) close(r *root) {
	rm := r.removal
	rm.Confirmed = rm.Confirmed || !m.world.Exists(r.path)
	for _, h := range m.holdsIn(r) {
		if rm.Confirmed && h.call.Op <= trace.Bind {
			m.land(r, h.call)
		}
		m.let(h)
	}
	rm.open, rm.landed = false, nil
	m.opened = slices.DeleteFunc(m.opened, func(other *root) bool { return other == r })
	if !rm.Confirmed {
		m.retract(rm, func(*Race) bool { return true })
		r.removal = nil
	}
}
