package pause

// This file ends a run in which nothing can happen any more, long before its timeout would.

import (
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

const (
	// A look is no snapshot, so it takes several. More often, they would disturb the tests.
	deadlockLooks = 3
	deadlockGap   = 40 * time.Millisecond
)

type deadlockWatch struct {
	next   time.Duration // or 0 if there is no watch
	looks  int
	cCalls int64 // that the runtime has made for itself
}

func (e *Engine) watchForDeadlock() {
	w := &e.deadlock
	if w.next == 0 || e.now < w.next {
		return
	}
	w.next = e.now + deadlockGap
	alarm, isDead := e.lookForDeadlock()
	if !isDead {
		w.looks = 0
		return
	}
	w.looks++
	if w.looks == deadlockLooks {
		w.next = 0
		e.record.Deadlocked = true
		e.runtime.Fire(alarm) // package testing then says which tests were running, and where
	}
}

// lookForDeadlock reports whether only the timer of -timeout, which it returns, can still wake anything.
func (e *Engine) lookForDeadlock() (alarm uintptr, isDead bool) {
	// A thread of C's could call back at any time.
	isAlive := e.queue.isHolding(e.now) || e.runtime.AwaitsIO() || runtime.NumCgoCall() != e.deadlock.cCalls
	lookAtGoroutines := func() { e.runtime.Goroutines(func(hookapi.Goroutine) { isAlive = true }) }
	lookAtGoroutines()
	if isAlive {
		return 0, false
	}
	for _, timer := range e.runtime.Timers(nil, math.MaxInt64) {
		if strings.Contains(runtime.FuncForPC(timer.Callback).Name(), "testing.(*M).") {
			alarm = timer.Addr
		} else {
			isAlive = true
		}
	}
	isAlive = isAlive || e.runtime.Firing()
	lookAtGoroutines()
	return alarm, !isAlive && alarm != 0
}
