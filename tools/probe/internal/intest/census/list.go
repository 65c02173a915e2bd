package census

// This file makes the list at the end.

import (
	"runtime"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A likeness is equal for what needs only one Leftover.
type likeness struct {
	test        *testRun
	stack       [hookapi.StackDepth]uintptr
	started     hookapi.Lineage
	unreachable bool
}

func (t *Taker) save() {
	timers := t.timers(t.now() + Soon)
	alike := map[likeness]*Leftover{}
	// add reports whether it is the first of its likeness.
	add := func(like likeness) (*Leftover, bool) {
		l, known := alike[like]
		if !known {
			test := like.test
			l = &Leftover{
				Test: test.name, Pass: test.pass, Took: test.ended - test.began, Stack: symbolize(like.stack[:]),
				Unreachable: like.unreachable, Pending: timers.pending[test.top()], Age: t.now() - test.ended,
			}
			alike[like] = l
			t.census.Left = append(t.census.Left, l)
		}
		l.Count++
		return l, !known
	}
	remnants := t.runtime.Remnants(MaxLeft, true)
	t.census.Truncated = len(remnants) == MaxLeft
	for i := range remnants {
		r := &remnants[i]
		test := t.starterOf(r)
		if !test.answers() {
			continue
		}
		l, isFirst := add(likeness{test, r.Stack, r.Goroutine.Lineage, r.Unreachable})
		if isFirst {
			l.describe(r)
		}
		l.Moves = l.Moves || isActive(r.Goroutine) || len(timers.of[r.Goroutine.ID]) > 0
		l.Rounds = min(l.Rounds, r.Rounds)
	}
	addSocket := func(s *socket, dropped bool) {
		if s.test.answers() {
			l, _ := add(likeness{test: s.test, stack: s.stack, unreachable: dropped})
			l.Sort = s.sort
			l.State = s.network
		}
	}
	for _, s := range t.sockets {
		addSocket(s, false)
	}
	for _, s := range t.dropped {
		addSocket(s, true)
	}
	agent.SaveJSON(t.dir, "", Suffix, &t.census)
}

// starterOf returns the test that answers for a goroutine. A worker that parallel tests share works for the
// one that has started it, so what it starts in a function of another test's belongs to that other.
func (t *Taker) starterOf(r *hookapi.Remnant) *testRun {
	test := t.tests[r.Starter]
	if test == nil || r.Root[0] == r.Goroutine.PCs[0] {
		return test
	}
	for _, pc := range r.Goroutine.PCs {
		name := holderOf(pc)
		// The starter may have called that test as a helper.
		isCalled := slices.ContainsFunc(r.Root[:], func(pc uintptr) bool { return holderOf(pc) == name })
		if runs := t.runs[name]; len(runs) >= test.pass && name != test.top() && !isCalled {
			r.Root = hookapi.Remnant{}.Root
			return runs[test.pass-1]
		}
	}
	return test
}

// holderOf returns the top-level function in whose text a call stands.
func holderOf(pc uintptr) string {
	function := runtime.FuncForPC(pc - 1).Name()
	_, name, _ := strings.Cut(function[strings.LastIndexByte(function, '/')+1:], ".")
	name, _, _ = strings.Cut(name, ".")
	return name
}

func (l *Leftover) describe(r *hookapi.Remnant) {
	l.Started = symbolize(r.Goroutine.PCs[:])
	l.Timed = r.Goroutine.Timed
	l.Root = symbolize(r.Root[:])
	l.Rounds = r.Rounds
	l.Outside = r.Goroutine.State == hookapi.AwaitingIO || r.Goroutine.State == hookapi.InSyscall
	switch {
	case r.Goroutine.State == hookapi.InSyscall:
		l.State = "syscall"
	case r.Waits == "" || isActive(r.Goroutine):
		l.State = "running"
	default:
		l.State = r.Waits
	}
}

func symbolize(pcs []uintptr) []trace.Frame {
	for len(pcs) > 0 && pcs[len(pcs)-1] == 0 {
		pcs = pcs[:len(pcs)-1]
	}
	return agent.Symbolize(pcs)
}
