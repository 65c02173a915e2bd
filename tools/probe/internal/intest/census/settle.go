package census

// This file decides how long the exit waits for what is on its way out.

import (
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

const (
	// A sleep is waited for if it ends within this long after its test did. Higher, an exit
	// is slower. Lower, a goroutine that blocks for good after its sleep is missed.
	quickSleep = 500 * time.Millisecond
	// Work is waited for this long. Higher, one that spins slows each exit. Lower, more tests are run again.
	quickWork = 100 * time.Millisecond
	// Patience takes the place of both, and so is how long a bounded loop may outlive its test.
	Patience = time.Second
	// LoopRounds show that a goroutine is in a loop, and then a quick census does not wait for it.
	LoopRounds = 3

	// A look is no snapshot, so all must be blocked at each look for this long.
	// With I/O it is longer, since the kernel may have yet to wake a thread.
	quiet   = 100 * time.Microsecond
	quietIO = 2 * time.Millisecond
)

type settling struct {
	workUntil  time.Duration // 0 before the first look
	quietSince time.Duration
	collected  bool
}

func isActive(g hookapi.Goroutine) bool {
	return g.State == hookapi.Running || g.State == hookapi.InFileCall || g.State == hookapi.Held
}

// settle returns how long to wait before the next look, or 0 if it is time to count.
func (t *Taker) settle() (wait time.Duration, collect bool) {
	s := &t.settling
	now := t.now()
	var left []hookapi.Remnant
	for _, r := range t.runtime.Remnants(MaxLeft, false) {
		if t.tests[r.Starter].answers() {
			left = append(left, r)
		}
	}
	if len(left)+len(t.sockets) == 0 {
		return 0, false
	}
	if s.workUntil == 0 {
		s.workUntil = now + t.workTime()
	}
	needed := quiet
	isBusy := t.runtime.Firing()
	for i := range left {
		isBusy = isBusy || isActive(left[i].Goroutine)
		if left[i].Goroutine.State == hookapi.AwaitingIO || left[i].Goroutine.State == hookapi.InSyscall {
			needed = quietIO
		}
	}
	// A finalizer, or a worker of the whole process, may be about to end one.
	self := t.runtime.Self().ID
	t.runtime.Goroutines(func(g hookapi.Goroutine) { isBusy = isBusy || (g.ID != self && isActive(g)) })
	if isBusy && now < s.workUntil {
		s.quietSince = 0
		return quiet, false
	}
	if due, ok := t.nextSleep(left); ok {
		s.quietSince = 0
		s.workUntil = max(s.workUntil, due+quickWork)
		return max(due-now, quiet), false
	}
	if s.quietSince == 0 {
		s.quietSince = now
	}
	if now-s.quietSince < needed {
		return needed, false
	}
	if !s.collected {
		*s = settling{collected: true, workUntil: now + quickWork}
		return quiet, true
	}
	return 0, false
}

func (t *Taker) workTime() time.Duration {
	if t.census.Manner == Patient {
		return Patience
	}
	return quickWork
}

// nextSleep returns when the first timer is due that is worth waiting for. A callback is not: it may be a
// watchdog that fails its test.
func (t *Taker) nextSleep(left []hookapi.Remnant) (first time.Duration, ok bool) {
	now := t.now()
	timers := t.timers(now + Patience)
	consider := func(due, limit time.Duration) {
		if max(due, now) < limit && (!ok || due < first) {
			first = due
			ok = true
		}
	}
	for i := range left {
		test := t.tests[left[i].Starter]
		for _, timer := range timers.of[left[i].Goroutine.ID] {
			switch due := time.Duration(timer.When); {
			case t.census.Manner == Patient:
				consider(due, test.ended+Patience)
			case !timer.Periodic && left[i].Rounds < LoopRounds:
				consider(due, test.ended+quickSleep)
			}
		}
	}
	return first, ok
}

// A timerTable says who is waiting for what.
type timerTable struct {
	of      map[uint64][]hookapi.Timer // by the goroutine that it wakes
	pending map[string]bool            // the top-level tests that have a callback or a deadline to come
}

func (t *Taker) timers(until time.Duration) timerTable {
	table := timerTable{map[uint64][]hookapi.Timer{}, map[string]bool{}}
	for _, timer := range t.runtime.Timers(nil, int64(until)) {
		if timer.Waiter.ID != 0 {
			table.of[timer.Waiter.ID] = append(table.of[timer.Waiter.ID], timer)
			continue
		}
		if test := t.tests[timer.Test]; test != nil {
			table.pending[test.top()] = true
		}
	}
	return table
}
