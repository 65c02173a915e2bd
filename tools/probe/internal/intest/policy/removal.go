package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Removal is the removal of a directory, its retries included.
type Removal struct {
	Dir       string
	Temp      trace.Temp
	Maker     trace.Actor // who made the directory
	By        trace.Call  // the removal's first call
	Owner     trace.Actor // who should have waited for the writers
	Confirmed bool        // it removed the directory, or a write broke it; else it may have been no removal
	Adopted   bool        // the directory may be older than the run
	Failed    bool        // its test had failed before it began

	remover    trace.Actor   // of the current attempt
	open       bool          // an attempt is under way
	last       time.Duration // the remover's latest call
	ending     bool          // the final rmdir has been released
	broken     int           // how many rmdirs have failed because of a write
	serial     int           // of the newest process when it began
	putOff     bool          // it has yet to settle
	ownerSlept bool          // afterwards, until a timer
	races      []*Race
	released   []releasedWrite // during the current attempt
}

const (
	// A write that has been held for Hold/spinShare may be why a test that never slept has
	// failed. Higher, a test's own failure hides its race. Lower, the probe's doing is called a race.
	spinShare = 5
	// A remover that has failed gets Hold/retryShare to try again. Higher, a retry after a
	// short sleep meets no write. Lower, writers stay held after it has given up.
	retryShare = 2
)

// underRemoval returns the outermost root around path that is being removed.
func (m *Machine) underRemoval(path string) (outermost *root) {
	for _, r := range slices.Clone(m.opened) {
		switch {
		case !inside(path, r.path):
		case m.finished(r):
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
	// An os.Remove that failed was only a try, whatever was open then.
	if r != nil && c.Within(trace.FirstAttempt) && c.Is(r.removal.remover) && !r.removal.By.Within(trace.RemoveAll) {
		m.close(r)
		r = nil
	}
	if r == nil {
		m.begin(c)
		return
	}
	rm := r.removal
	// Node spreads one removal over a pool of threads.
	sameRemover := c.Process == rm.remover.Process && c.Goroutine.ID == rm.remover.Goroutine.ID
	// A script runs rm on the contents, and then rmdir.
	takesOver := c.Path == r.path && c.Op == trace.Rmdir
	undoes := func(w releasedWrite) bool { return w.call.Path == c.Path && w.call.Process == c.Process }
	switch {
	case sameRemover, takesOver:
		rm.remover = c.Actor
		m.advance(r, *c)
	case slices.ContainsFunc(rm.released, undoes):
		// The writer tidies up, which must not undo the write that was just forced.
		m.hold(r, *c)
	default:
		m.release(c)
	}
}

// target returns the root whose removal c begins, if any.
func (m *Machine) target(c *trace.Call) (target *root) {
	for r := range m.roots.around(c.Path) {
		switch {
		case r.temp == trace.TestTemp && !c.Within(trace.Cleanup):
			// A test may wipe its own directory.
		case r.temp == trace.NotTemp && !byProgram(c.Actor):
		case r.path == c.Path:
			// Go and Node begin with an rmdir of the directory.
			if c.Op == trace.Rmdir && m.world.Exists(r.path) {
				target = r
			}
		case r.lister != c.Process:
		case m.world.HasOpen(c.Process, r.path):
			// rm and Python open it and work from within.
			target = r
		default:
			r.lister = nil // it only listed the directory
		}
	}
	if target != nil {
		return target
	}
	if c.Temp == trace.NotTemp || m.roots.byPath[c.Path] != nil || !m.world.Exists(c.Path) {
		return nil
	}
	// It was made before the command began, or has been forgotten.
	owner := c.Actor
	if !c.IsGo() && c.Process.Parent() != nil {
		owner = c.Process.StartedBy // the script that ran rm
	}
	target = m.roots.add(c.Path, c.Temp, owner)
	target.adopted = true
	return target
}

// begin starts a removal, or another attempt at one, if c is its first call.
func (m *Machine) begin(c *trace.Call) {
	r := m.target(c)
	if r == nil {
		m.release(c)
		return
	}
	r.owner = livingOwner(r.owner)
	if r.removal != nil && r.removal.ending {
		// The directory came back and is removed again, so the program knew of it.
		m.retract(r.removal, func(race *Race) bool { return race.doubtful })
		r.removal = nil
	}
	m.claim(r, c)
	retry := r.removal != nil
	if !retry {
		r.removal = &Removal{
			Dir: r.path, Temp: r.temp, Maker: r.owner, By: *c, Owner: r.owner,
			Adopted: r.adopted, Failed: m.world.Failed(c.Actor),
		}
		if c.IsGo() {
			// Whichever goroutine removes it should have waited. rm only acts for its script.
			r.removal.Owner = c.Actor
		}
	}
	rm := r.removal
	rm.remover = c.Actor
	rm.open = true
	rm.last = m.now
	m.opened = append(m.opened, r)
	if retry {
		m.advance(r, *c)
		return
	}
	// Node begins with an rmdir whose error it expects. Its event loop drives the removal, so a write of
	// that loop's cannot be held. To break anything, a timer must fire later, when a directory is about to go.
	byPool := !c.IsGo() && !c.Foreground && c.Process == rm.Owner.Process
	rm.putOff = byPool && c.Op == trace.Rmdir && !m.limits.Spare
	if rm.putOff {
		m.advance(r, *c)
	} else {
		m.reviewPause(m.pause(settling, r, *c, rm.Owner))
	}
	rm.serial = m.world.Newest()
}

// claim takes over the holds below r, whose removal c begins.
func (m *Machine) claim(r *root, c *trace.Call) {
	for outer := range m.roots.around(r.path) {
		m.suspectDoubted(outer)
	}
	for _, h := range slices.Clone(m.holds) {
		if !inside(h.call.Path, r.path) {
			continue
		}
		noticeable := h.sleeps > 0 || m.now-h.call.At >= m.limits.Hold/spinShare
		if noticeable && h.root.removal == nil && m.world.Failed(c.Actor) {
			// The test slept or spun to let this write happen, and failed without
			// it. That is the probe's doing, and no race.
			m.noteDelay(h.root, h.call)
			m.releaseHold(h)
			continue
		}
		if h.sleeps > 0 {
			// It may have failed where that cannot be seen, as a script does.
			m.noteDelay(h.root, h.call)
		}
		h.root = r
		h.sleeps = 0
		m.pollSoon(r)
	}
}

// end notes that the rmdir c is about to remove r itself.
func (m *Machine) end(r *root, c trace.Call) {
	rm := r.removal
	rm.ending = true
	rm.Confirmed = true
	for _, race := range rm.races {
		race.Retried = race.Broke != nil
	}
	for _, w := range rm.released {
		w.race.Retried = w.race.Broke != nil
	}
	// Node's timers run on the owner's own thread. Only its sleep tells their writes from a reuse.
	if !c.IsGo() && c.Process == rm.Owner.Process && rm.Temp == trace.UniqueTemp && !m.stopped {
		m.pause(watching, r, c, rm.Owner).watched = rm
	}
	// Earlier removals are closed here, so that none stays open for ever.
	for _, other := range slices.Clone(m.opened) {
		if m.finished(other) || m.abandoned(other) {
			m.close(other)
		}
	}
}

// finished reports whether r's final rmdir has been released, and has had its effect.
func (m *Machine) finished(r *root) bool { return r.removal.ending && !m.world.Exists(r.path) }

// givenUp reports whether the write c shows that r's remover has given up, as when a
// test tries os.Remove and goes on. A thread of Node's pool does other jobs in between.
func (m *Machine) givenUp(r *root, c *trace.Call) bool {
	movedOn := c.Is(r.removal.remover) && (c.IsGo() || c.Foreground)
	return movedOn || m.abandoned(r)
}

// abandoned reports whether r's remover has been silent for too long.
func (m *Machine) abandoned(r *root) bool {
	limit := m.limits.Hold * workFactor
	if r.removal.broken > 0 {
		limit = m.limits.Hold / retryShare
	}
	return m.now-r.removal.last > limit && !m.removerPaused(r)
}

func (m *Machine) removerPaused(r *root) bool {
	return m.paused(r, settling) || m.paused(r, sparing) || m.paused(r, forcing)
}

// reviewRemoval closes r's removal once the remover has finished or stopped.
func (m *Machine) reviewRemoval(r *root) {
	if m.removerPaused(r) {
		return
	}
	if !m.world.Exists(r.path) || m.abandoned(r) {
		m.close(r)
		return
	}
	if m.world.Survey(r.removal.Owner).working() {
		r.idle = 0
		return
	}
	// The remover has failed, and now waits for a writer.
	r.idle++
	if r.idle >= idleSurveys {
		m.close(r)
	}
}

// close ends the current attempt to remove r, and lets its holds go.
func (m *Machine) close(r *root) {
	rm := r.removal
	rm.Confirmed = rm.Confirmed || !m.world.Exists(r.path)
	for _, h := range m.holdsIn(r) {
		if rm.Confirmed && h.call.Op.IsWrite() {
			m.noteWrite(r, h.call)
		}
		m.releaseHold(h)
	}
	rm.open = false
	rm.released = nil
	m.opened = slices.DeleteFunc(m.opened, func(other *root) bool { return other == r })
	if !rm.Confirmed {
		// It was only a try, such as os.Remove of a directory that may be empty.
		m.retract(rm, func(*Race) bool { return true })
		r.removal = nil
	}
}
