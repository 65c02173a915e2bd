package policy

import (
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// likeliestAwaited guesses which of an idle program's holds, oldest first, it
// waits for. A wrong guess can lose a finding, and cannot make one.
//
// That is the newest, because the program got past the older ones without them.
// But a write that a timer set off shows no such progress, unless the test polls.
func likeliestAwaited(holds []*hold, a Activity) *hold {
	i := len(holds) - 1
	if slices.ContainsFunc(a.Timers, func(t Timer) bool { return t.Kind == Progress && t.Foreground }) {
		return holds[i]
	}
	for i > 0 && holds[i].setOffByTimer(holds[:i]) {
		i--
	}
	return holds[i]
}

// setOffByTimer reports whether h's writer is a timer's callback, or woke while an older write was held.
func (h *hold) setOffByTimer(older []*hold) bool {
	c, owner := &h.call, h.root.owner.Process
	if c.Stack != nil && len(c.Stack.Origin) > 0 && c.Stack.Origin[0].Function == trace.TimerStart {
		return true
	}
	child := c.Process.Below(owner)
	woke := func(t Timer) bool {
		return t.Due <= c.At && (c.IsGo() && t.Process == c.Process && t.ID == c.Goroutine.ID || child != nil && t.Process.Below(owner) == child)
	}
	return slices.ContainsFunc(older, func(o *hold) bool { return slices.ContainsFunc(o.wakes, woke) })
}
