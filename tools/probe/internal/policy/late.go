package policy

import (
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// late handles a write that follows the removal of r. It returns false if the
// program removed the directory on purpose and now uses its name again.
func (m *Machine) late(r *root, c *trace.Call) bool {
	rm := r.removal
	owner := rm.Owner.Process
	head := c.Process.Below(owner)
	switch {
	case r.temp == trace.TestTemp,
		r.temp == trace.UniqueTemp && rm.By.Within(trace.Cleanup|trace.Deferred):
		// The removal was teardown, and nobody else can know the name.
		m.record(rm, *c)
	case c.Process == owner && !c.IsGo() && rm.rested:
		// The program went to sleep after the removal, and a timer woke it.
		m.record(rm, *c).doubtful = true
	case c.Process == owner && (!c.IsGo() || ordered(c.Actor, rm.Owner)),
		c.Process != owner && head == nil && c.Process.Parent() != nil,
		head != nil && head.Serial > rm.serial,
		c.Process == owner && r.temp == trace.NamedTemp:
		// The writer is the owner, or is not the owner's, or was started later.
		m.reuse(r)
		return false
	default:
		// It is late if the owner ends without waiting for it.
		if r.count(c) <= fullHolds {
			m.hold(r, *c)
			return true
		}
	}
	m.release(c)
	return true
}

// convict lets go of a write after a removal, whose owner has ended without it.
func (m *Machine) convict(h *hold) {
	if m.world.Waiting(h.call.ID) {
		m.record(h.root.removal, h.call)
	}
	m.let(h)
}

// reuse puts r back in use.
func (m *Machine) reuse(r *root) {
	r.removal = nil
	m.gates = slices.DeleteFunc(m.gates, func(g *gate) bool { return g.root == r && g.kind == resting })
}
