package quiesce

import (
	"fmt"
	"runtime"
	"strings"
)

// A remnant is one sort of thing that keeps an owner from having closed.
type remnant struct {
	what string
	pc   uintptr // 0 where they are only counted
}

// A census counts remnants, in the order in which they were met.
type census struct {
	order []remnant
	count map[remnant]int

	withResources bool
}

func (c *census) add(what string, pc uintptr, n int) {
	r := remnant{what, pc}
	if n > 0 && c.count[r] == 0 {
		c.order = append(c.order, r)
	}
	c.count[r] += n
}

// remains describes the work that an owner still holds, a line for each sort. It needs o.mu.
func (o *Owner) remains(withResources bool) (lines []string) {
	c := &census{count: map[remnant]int{}, withResources: withResources}
	o.addTo(c)
	for _, r := range c.order {
		line := r.what
		if r.pc != 0 {
			line += from(r.pc)
		}
		lines = append(lines, fmt.Sprintf("%d × %s", c.count[r], line))
	}
	return lines
}

func from(pc uintptr) string {
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	return fmt.Sprintf(", from %s at %s:%d", frame.Function, frame.File, frame.Line)
}

// listed returns the end of a message, with each line indented.
func listed(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return ":\n\t" + strings.Join(lines, "\n\t")
}

func (o *Owner) addTo(c *census) {
	for s := o.sites.Load(); s != nil; s = s.next {
		c.add(s.what, s.pc, s.len())
	}
	c.add("call in flight", 0, o.calls.len())
	if o.held == nil {
		return
	}
	for _, child := range o.children() {
		child.mu.Lock()
		child.addTo(c)
		child.mu.Unlock()
	}
	for i := len(o.held.resources) - 1; i >= 0 && c.withResources; i-- {
		c.add(o.held.resources[i].what, o.held.resources[i].pc, 1)
	}
}
