package policy

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const (
	// fullHolds writes from one site into one directory are held. Higher, a test that
	// waits for each of many writes crawls. Lower, the last of a short burst is missed.
	fullHolds = 64
	// The next briefHolds are held only while the owner runs, and the rest not at all.
	// Higher, a bulk writer is slow. Lower, the last of a long burst is missed.
	briefHolds = 1024
	// idleSurveys in a row show that a program is idle. Higher, each awaited write costs
	// more. Lower, work that is being handed over is missed, since a survey is no snapshot.
	idleSurveys = 2
)

// A hold is a call in a temporary directory that has not been released.
type hold struct {
	call       trace.Call
	root       *root
	brief      bool
	gap        time.Duration // since the last write from its site, or 0
	sleeps     int           // how many timers it has been held for
	sleepUntil time.Duration // when the last of them fires
	timers     []Timer       // those of them that the test did not sleep on itself
	missed     string        // the path that its test last looked for in vain
	misses     int           // how many times in a row
}

// holdIfRacy holds a write into directories in use, if it could race.
func (m *Machine) holdIfRacy(c *trace.Call) {
	for r := range m.roots.around(c.Path) {
		// A mkdir -p of the directory itself puts nothing in it.
		if r.path == c.Path || r.folder {
			continue
		}
		r.owner = livingOwner(r.owner)
		if ordered(c.Actor, r.owner) {
			// A goroutine's own directory may still lie within the test's.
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

func (m *Machine) worthHolding(r *root, c *trace.Call) bool {
	switch {
	case m.heldEnough(r, c):
		return false
	case c.Process.StartedBy.Is(r.owner) && m.world.WaitsForChild(r.owner):
		// The test is in cmd.Run.
		return false
	case m.paused(r, flushing):
		// A read waits for a file that takes a create and then a rename.
		return false
	}
	// A write with no directory fails. If it is part of a mkdir -p, a write
	// that can succeed comes next.
	return m.world.Exists(parent(c.Path))
}

// heldEnough reports whether c's site has used up its holds in r.
func (m *Machine) heldEnough(r *root, c *trace.Call) bool {
	n := r.writes[c.Site].count
	return n >= fullHolds+briefHolds || (n >= fullHolds && !m.world.Running(r.owner))
}

// count adds c to the calls from its site, and returns how many that makes.
func (r *root) count(c *trace.Call) int {
	if r.writes == nil {
		r.writes = map[uint64]writeCount{}
	}
	n := r.writes[c.Site].count + 1
	r.writes[c.Site] = writeCount{n, c.At}
	return n
}

func (m *Machine) holdCounted(r *root, c *trace.Call) {
	h := m.hold(r, *c)
	if before, ok := r.writes[c.Site]; ok {
		h.gap = c.At - before.latest
	}
	h.brief = r.count(c) > fullHolds
}

func (m *Machine) hold(r *root, c trace.Call) *hold {
	h := &hold{call: c, root: r}
	m.holds = append(m.holds, h)
	m.pollSoon(r)
	return h
}

func (m *Machine) releaseHold(h *hold) {
	m.holds = slices.DeleteFunc(m.holds, func(other *hold) bool { return other == h })
	m.release(&h.call)
	m.pollSoon(h.root)
	// A test that slept to let the write happen may now fail without it, unless
	// it has removed the directory already.
	if h.sleeps > 0 && h.root.removal == nil {
		m.noteDelay(h.root, h.call)
	}
}

func (m *Machine) pollSoon(r *root) {
	r.changed = m.now
	r.idle = 0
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
			m.releaseHold(h)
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
	if r.beingRemoved() {
		m.reviewRemoval(r)
		return
	}
	r.owner = livingOwner(r.owner)
	subject := r.owner
	if r.removal != nil {
		subject = r.removal.Owner
	}
	// An owner that is held in another directory, as a bats test is in that of
	// bats, would look as if it waited for these writes.
	if h := m.heldElsewhere(subject, r); h != nil {
		m.releaseHold(h)
		m.pollSoon(r)
		return
	}
	activity := m.world.Survey(subject)
	if r.removal != nil && activity.State == Ended {
		for _, h := range holds {
			m.releaseLate(h)
		}
		return
	}
	var newest verdict
	for _, h := range holds {
		newest = m.judge(h, activity)
		if newest == letGo {
			m.releaseHold(h)
		}
	}
	// A script that removes another directory is not waiting for these writes, but for the probe.
	settles := func(p *pause) bool { return !p.call.IsGo() && p.subject.Process == subject.Process }
	if newest != idle || slices.ContainsFunc(m.pauses, settles) {
		r.idle = 0
		return
	}
	r.idle++
	if r.idle < idleSurveys {
		r.poll = m.nextPoll(m.now)
		return
	}
	m.releaseAwaited(holds, activity)
}

// heldElsewhere returns a's hold in a directory other than r that is in use, if it has one.
func (m *Machine) heldElsewhere(a trace.Actor, r *root) *hold {
	for _, h := range m.holds {
		if h.root != r && h.root.removal == nil && h.call.Is(a) {
			return h
		}
	}
	return nil
}

// releaseAwaited lets one of an idle program's holds go. The others may yet race.
func (m *Machine) releaseAwaited(holds []*hold, a Activity) {
	h := likeliestAwaited(holds, a)
	m.judgeWait(h, a)
	// Close takes the mutex that the writer has, and so waits only by luck. A
	// logger's mutex around t.Log is no news.
	if a.State == Locking && h.call.Op != trace.Use {
		m.noteHidden(h.call)
	}
	if h.sleeps > 0 {
		// The test waited for the write, and the timer was an unrelated ticker.
		m.backoff.add(h.call.Site, forTimer)
	}
	m.releaseHold(h)
}
