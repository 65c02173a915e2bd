package pause

// This file decides when a pause ends.

import (
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const (
	// MaxAside is how long a goroutine stands aside at most, since another may spin while it waits for it.
	// A thin rule gets less: there are many in a run, and together they must not pass a deadline.
	MaxAside     = 50 * time.Millisecond
	maxThinAside = 2 * time.Millisecond
	// Thin rules rest while goroutines have stood aside for more than this and a share of the run.
	thinAllowance = 50 * time.Millisecond
	thinShare     = 4
	// Each test of a suite has this much, whatever those before it have used.
	testAllowance = 3 * time.Millisecond

	// A look at the goroutines is no snapshot, so all must be blocked at each look for this long.
	// With I/O it is longer, since the kernel has yet to wake the thread that polls.
	settle   = 10 * time.Microsecond
	settleIO = 150 * time.Microsecond
	// A goroutine that has been in one system call for this long is taken to be blocked there.
	longSyscall = time.Millisecond
)

type paused struct {
	addr       uint64
	since, due time.Duration
	rank       uint64 // 0 unless its rule is thin
}

type syscallState struct {
	number uint32
	since  time.Duration
}

// A queue holds the goroutines that are paused.
type queue struct {
	aside       []paused // they go on one at a time, in this order
	timed       []paused
	childrenDue time.Duration

	stoodAside time.Duration           // in all
	counted    time.Duration           // up to when
	quietSince time.Duration           // or 0 if something ran at the last look
	syscalls   map[uint64]syscallState // by the goroutine's address
}

func (q *queue) allows(rule Rule, now time.Duration) bool {
	return !rule.Thin || q.stoodAside < thinAllowance+now/thinShare
}

func (q *queue) refill(now time.Duration) {
	q.stoodAside = min(q.stoodAside, thinAllowance+now/thinShare-testAllowance)
}

func (q *queue) isHolding(now time.Duration) bool {
	return len(q.aside)+len(q.timed) > 0 || now < q.childrenDue
}

// due returns when the next timed pause ends.
func (q *queue) due() (first time.Duration, ok bool) {
	for _, p := range q.timed {
		if !ok || p.due < first {
			first = p.due
			ok = true
		}
	}
	return first, ok
}

// hold pauses a goroutine. Under thin rules, many stand aside at once. If they went on in the order of
// their coming, each pause would undo the one before. So the seed ranks them by their sort, as the PCT scheduler does.
func (e *Engine) hold(addr uint64, rule Rule, sort string) {
	q := &e.queue
	q.quietSince = 0
	switch {
	case rule.For > 0:
		q.timed = append(q.timed, paused{addr, e.now, e.now + rule.For, 0})
	case rule.Thin:
		rank := trace.Mix(trace.MixText(e.session.Plan.Seed, sort), e.session.Plan.Seed) | 1
		at := len(q.aside)
		for at > 0 && q.aside[at-1].rank < rank {
			at--
		}
		q.aside = slices.Insert(q.aside, at, paused{addr, e.now, e.now + maxThinAside, rank})
	default:
		q.aside = append(q.aside, paused{addr, e.now, e.now + MaxAside, 0})
	}
}

func (e *Engine) tick() {
	q := &e.queue
	q.timed = slices.DeleteFunc(q.timed, func(p paused) bool {
		if p.due <= e.now {
			e.release(p)
		}
		return p.due <= e.now
	})
	if e.dying {
		q.aside = nil // an exit must not overtake the panic
	}
	next := slices.IndexFunc(q.aside, func(p paused) bool { return p.due <= e.now })
	switch {
	case next >= 0:
		e.record.Overran = e.record.Overran || !e.ending
	case len(q.aside) > 0 && e.hasSettled():
		next = 0
	default:
		return
	}
	p := q.aside[next]
	q.aside = slices.Delete(q.aside, next, next+1)
	e.record.Asides++
	// The time in which several have stood aside counts once.
	q.stoodAside += e.now - max(p.since, q.counted)
	q.counted = e.now
	e.release(p)
}

func (e *Engine) release(p paused) {
	e.queue.quietSince = 0
	e.runtime.Release(p.addr)
}

// hasSettled reports whether every goroutine that is not paused has been blocked for long enough.
func (e *Engine) hasSettled() bool {
	q := &e.queue
	switch {
	case e.othersRun():
		q.quietSince = 0
		return false
	case q.quietSince == 0:
		q.quietSince = e.now
		return false
	case e.runtime.AwaitsIO():
		return e.now-q.quietSince >= settleIO
	}
	return e.now-q.quietSince >= settle
}

// runningNow is what a look at the other goroutines has seen. There is one at many hits, so it makes no garbage.
type runningNow struct {
	some, background bool
	visit            func(hookapi.Goroutine)
}

func (e *Engine) noteRunning(g hookapi.Goroutine) {
	if g.Addr != e.self.Addr && (g.State != hookapi.InSyscall || !e.queue.isStuck(g, e.now)) {
		e.running.some = true
		e.running.background = e.running.background || !g.Foreground
	}
}

func (e *Engine) othersRun() bool {
	e.running.some = e.runtime.Firing()
	e.running.background = false
	e.runtime.Goroutines(e.running.visit)
	return e.running.some
}

func (e *Engine) backgroundRuns() bool { return e.othersRun() && e.running.background }

// isAlone reports whether there is nobody for the goroutine in hand to stand aside for, as in most of a suite.
func (e *Engine) isAlone() bool {
	return len(e.queue.aside) == 0 && !e.runtime.AwaitsIO() && !e.othersRun()
}

func (q *queue) isStuck(g hookapi.Goroutine, now time.Duration) bool {
	if q.syscalls == nil {
		q.syscalls = map[uint64]syscallState{}
	}
	state, seen := q.syscalls[g.Addr]
	if !seen || state.number != g.Calls {
		state = syscallState{g.Calls, now}
		q.syscalls[g.Addr] = state
	}
	return now-state.since >= longSyscall
}

// drain lets those that are still paused at the exit go on, and waits for what they do next.
// That may be the failure, such as a t.Log after its test. An exit can always be that slow.
func (e *Engine) drain() {
	q := &e.queue
	// A census waits for the goroutines that are left, and their order still decides what leaks.
	e.ending = e.ending || e.session.Plan.Census == census.Off
	if e.dying {
		e.reply.Wait = true
		return
	}
	isLate := len(q.aside)+len(q.timed) > 0
	for _, p := range q.timed {
		e.release(p)
	}
	q.timed = nil
	if e.ending {
		for _, p := range q.aside {
			e.release(p)
		}
		q.aside = nil
	}
	e.awaitChildren()
	if isLate && !e.reply.Wait {
		e.reply.Wait = true
		e.hold(e.self.Addr, Rule{}, "")
	}
}
