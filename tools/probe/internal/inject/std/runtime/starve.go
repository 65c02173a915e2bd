//go:build ignore

package runtime

// This file lets a background goroutine run only while its test is blocked. A
// goroutine that nothing waits for then reaches its mutex, and its write, after
// the test has done with them.

import (
	"internal/runtime/atomic"
	"internal/stringslite"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// probeStarving is the state of a test that starves others. probeQueues.lock guards it.
type probeStarving struct {
	limit       int64 // 0 if it does not
	count       int32 // how many times it has done so
	timeouts    uint8 // how often its limit has run out
	removals    int32 // it is inside so many calls of os.RemoveAll
	first, last guintptr
	since       int64    // when the monitor first saw the present queue, or 0
	next        guintptr // in probeQueues.tests

	syscall uint32 // the call that the monitor last saw it in
	stuck   bool   // it saw that call twice
}

var probeQueues struct {
	lock     mutex
	tests    guintptr     // those whose queue is not empty
	starving atomic.Int32 // how many tests starve others
	total    atomic.Uint64
}

const (
	probeReviewEvery = 2e6 // nanoseconds
	// Each timeout leaves a quarter of the limit. A test that has this many
	// spins while it waits, and starves nothing more.
	probeMaxTimeouts = 3
	// Nor does one that has starved this often, since starving costs it its parallelism.
	probeMaxCount = 10_000
)

func probeStarved() uint64 { return probeQueues.total.Load() }

func probeStarve(id, addr uint64, limit int64) {
	lock(&probeQueues.lock)
	if test := (probeRef{guintptr(addr), id}).live(); test != nil && test.probe.starving.limit == 0 {
		test.probe.starving.limit = limit
		probeQueues.starving.Add(1)
	}
	unlock(&probeQueues.lock)
	probeWakeMonitor()
}

func probeStopStarving(test *g) {
	lock(&probeQueues.lock)
	if test.probe.starving.limit != 0 {
		test.probe.starving.limit = 0
		probeQueues.starving.Add(-1)
	}
	queue := probeTakeQueue(test)
	unlock(&probeQueues.lock)
	probeRun(queue)
}

// ProbeRemoving lets everything run during a removal, as by goes from 1 to -1.
func ProbeRemoving(by int32) {
	if probeEngine.on.Load() {
		probeSelf().starving.removals += by
		probeYield(getg())
	}
}

var probeHurrying atomic.Bool

func probeHurry() { probeHurrying.Store(true) }

// probeHandOver runs when test, which may be any goroutine, starts or wakes gp.
func probeHandOver(test, gp *g) {
	if !test.probe.foreground || test.probe.inEngine || probeInBubble(gp) {
		return
	}
	test.probe.unwaited = gp.gopc
	// Hurrying is the opposite of starving. The test yields at its next call, as
	// under the scheduler's own preemption, so that gp runs first.
	if s := &test.probe.starving; probeHurrying.Load() && s.count < probeMaxCount {
		s.count++
		test.preempt = true
		test.stackguard0 = stackPreempt
	}
}

// probeStarvable remembers some go statements whose goroutines may be starved.
var probeStarvable [64]atomic.Uintptr

// probeExempt reports whether gp is the runtime's own, or one that package os
// needs while the test is in a system call.
func probeExempt(gp *g) bool {
	known := &probeStarvable[gp.gopc%uintptr(len(probeStarvable))]
	if known.Load() == gp.gopc {
		return false
	}
	creator := funcname(findfunc(gp.gopc))
	if stringslite.HasPrefix(creator, "runtime.") || stringslite.HasPrefix(creator, "os.") ||
		stringslite.HasPrefix(creator, "os/") {
		return true
	}
	known.Store(gp.gopc)
	return false
}

// probePutAside queues gp, which is runnable, until test blocks.
func probePutAside(gp, test *g) bool {
	if test == nil || test.probe.starving.limit == 0 || test.probe.starving.timeouts == probeMaxTimeouts {
		return false
	}
	if probeYields(test) || probeInBubble(gp) || probeExempt(gp) {
		return false
	}
	s := &test.probe.starving
	lock(&probeQueues.lock)
	// A test shows that it is blocked before it takes the lock to empty its queue.
	aside := s.limit != 0 && !probeYields(test)
	if aside {
		gp.schedlink = 0
		if s.first == 0 {
			s.first.set(gp)
			s.next = probeQueues.tests
			probeQueues.tests.set(test)
		} else {
			s.last.ptr().schedlink.set(gp)
		}
		s.last.set(gp)
		probeQueues.total.Add(1)
		s.count++
		if s.count == probeMaxCount {
			s.timeouts = probeMaxTimeouts
		}
	}
	unlock(&probeQueues.lock)
	return aside
}

// probeYields reports whether a test lets the others run.
func probeYields(test *g) bool {
	s := &test.probe.starving
	switch probeStatus(test) {
	case _Gwaiting:
		if probeWaits[test.waitreason].blocks && !test.probe.inEngine {
			return true
		}
	case _Gsyscall:
		if s.stuck && s.syscall == test.probe.syscalls {
			return true
		}
	}
	return s.removals > 0 || s.timeouts == probeMaxTimeouts || probeEngine.paused.Load() > 0
}

// probeParked runs on the system stack when gp has been parked.
func probeParked(gp *g) {
	if gp.probe.starter.id != 0 && probeWaits[gp.waitreason].starvable && gp.probe.starter.live() == nil {
		gp.probe.rounds++
	}
	// Neither a sleep nor a mutex is a wait for a goroutine.
	if wait := &probeWaits[gp.waitreason]; gp.probe.unwaited != 0 && wait.starvable &&
		wait.state != hookapi.Sleeping && wait.state != hookapi.Locking {
		gp.probe.unwaited = 0
	}
	if s := &gp.probe.starving; s.limit != 0 && (s.timeouts < probeMaxTimeouts || s.first != 0) && probeYields(gp) {
		probeYield(gp)
	}
}

// probeYield runs the goroutines that test has starved.
func probeYield(test *g) {
	if test.probe.starving.limit != 0 {
		lock(&probeQueues.lock)
		queue := probeTakeQueue(test)
		unlock(&probeQueues.lock)
		probeRun(queue)
	}
}

func probeTakeQueue(test *g) (queue guintptr) {
	s := &test.probe.starving
	queue = s.first
	if queue != 0 {
		link := &probeQueues.tests
		for link.ptr() != test {
			link = &link.ptr().probe.starving.next
		}
		*link = s.next
		s.first = 0
		s.since = 0
	}
	return queue
}

// probeRun queues goroutines in the order in which they would have been.
func probeRun(queue guintptr) {
	if queue == 0 {
		return
	}
	mp := acquirem()
	for queue != 0 {
		gp := queue.ptr()
		queue = gp.schedlink
		gp.schedlink = 0
		runqput(mp.p.ptr(), gp, true)
	}
	wakep()
	releasem(mp)
}

// probeReviewStarved runs the goroutines whose test waits in a way that the
// scheduler does not see: in a system call, or by spinning. It returns how soon
// to call it again, or -1.
func probeReviewStarved() int64 {
	if probeQueues.starving.Load() == 0 {
		return -1
	}
	var due guintptr
	now := nanotime()
	lock(&probeQueues.lock)
	for test := probeQueues.tests.ptr(); test != nil; {
		s := &test.probe.starving
		next := s.next.ptr()
		if s.since == 0 {
			s.since = now
		}
		s.stuck = probeStatus(test) == _Gsyscall && test.probe.fileCalls == 0 && s.syscall == test.probe.syscalls
		s.syscall = test.probe.syscalls
		expired := now-s.since > s.limit>>(2*s.timeouts)
		if expired && s.timeouts < probeMaxTimeouts {
			s.timeouts++
		}
		if expired || probeYields(test) {
			s.last.ptr().schedlink = due
			due = probeTakeQueue(test)
		}
		test = next
	}
	unlock(&probeQueues.lock)
	probeRun(due)
	return probeReviewEvery
}
