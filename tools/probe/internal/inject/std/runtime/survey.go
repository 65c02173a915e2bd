//go:build ignore

package runtime

// This file shows the engine the goroutines and timers. It stops nothing, so
// what it reads may be changing.

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// probeWaits says what each waitReason means. It goes by their text, since each
// release adds and renumbers them.
var probeWaits [256]struct {
	state     hookapi.State
	blocks    bool // the goroutine waits for the program, not for the runtime
	starvable bool
}

func probeLearnWaits() {
	for i := range probeWaits {
		wait := &probeWaits[i]
		text := waitReason(i).String()
		wait.state = hookapi.Blocked
		switch {
		case text == "sleep":
			wait.state = hookapi.Sleeping
			wait.starvable = true
		case text == "chan receive":
			wait.state = hookapi.Receiving
			wait.starvable = true
		case stringslite.HasPrefix(text, "sync.") && stringslite.HasSuffix(text, "Lock"):
			wait.state = hookapi.Locking
			wait.starvable = true
		case stringslite.HasPrefix(text, "chan "), stringslite.HasPrefix(text, "select"),
			stringslite.HasPrefix(text, "sync."):
			wait.starvable = true
		case text == "IO wait":
			wait.state = hookapi.AwaitingIO
		case text != "semacquire" && text != "coroutine" && !stringslite.HasPrefix(text, "synctest"):
			wait.state = hookapi.Running
		}
		wait.blocks = wait.state != hookapi.Running
	}
}

func (lineage *probeLineage) describe() hookapi.Lineage {
	return hookapi.Lineage{Test: lineage.test.id, PCs: lineage.pcs, Timed: lineage.timed}
}

// probeUnknown stays empty.
var probeUnknown probeG

func probeDescribe(gp *g) hookapi.Goroutine {
	own := &gp.probe
	if own.id != gp.goid {
		own = &probeUnknown
	}
	d := hookapi.Goroutine{
		ID: gp.goid, Addr: uint64(uintptr(unsafe.Pointer(gp))), Foreground: own.foreground,
		State: hookapi.Running, Calls: gp.probe.syscalls, Unseen: own.unseen, Unwaited: own.unwaited,
		Lineage: own.lineage.describe(),
	}
	switch status := probeStatus(gp); {
	case status == _Gidle || status == _Gdead || status > _Gpreempted: // which leaves out threads of C that are not in Go
		d.State = hookapi.Ended
	case own.held:
		d.State = hookapi.Held
	case own.inEngine:
	case status == _Gsyscall && own.fileCalls > 0:
		d.State = hookapi.InFileCall
	case status == _Gsyscall:
		d.State = hookapi.InSyscall
	case status == _Gwaiting:
		d.State = probeWaits[gp.waitreason].state
		if d.State == hookapi.Sleeping && probeInBubble(gp) {
			d.State = hookapi.Blocked // a bubble's clock stands still until all in it wait
		}
		if timer := gp.timer; d.State == hookapi.Sleeping && timer != nil {
			d.Wake = timer.when
		}
		if d.State == hookapi.Sleeping && d.Wake == 0 {
			d.State = hookapi.Running // its timer has just fired, or is about to be set
		}
	}
	return d
}

func probeDescribeSelf() hookapi.Goroutine { return probeDescribe(getg()) }

func probeLook(id, addr uint64) hookapi.Goroutine {
	if gp := (probeRef{guintptr(addr), id}).live(); gp != nil {
		return probeDescribe(gp)
	}
	return hookapi.Goroutine{}
}

// probeFiring counts the timers that have left their heap and have yet to start or wake a goroutine.
var probeFiring atomic.Int32

func probeIsFiring() bool { return probeFiring.Load() > 0 }

// probeFireNow is given a timer that its owner keeps alive.
func probeFireNow(addr uintptr) { (*(**timer)(unsafe.Pointer(&addr))).reset(nanotime(), 0) }

// probeTimers cannot allocate while it holds the locks, so it starts again if
// the buffer proves too small.
func probeTimers(buffer []hookapi.Timer, until int64) []hookapi.Timer {
	for {
		scan := probeTimerScan{buffer: buffer[:cap(buffer)], until: until}
		lock(&allpLock)
		for _, pp := range allp {
			if pp == nil {
				continue
			}
			pp.timers.lock()
			// A timer that has been reset to an earlier time keeps its old place in the heap for a while.
			moved := pp.timers.minWhenModified.Load()
			scan.below(pp.timers.heap, 0, moved == 0 || moved > until)
			pp.timers.unlock()
		}
		unlock(&allpLock)
		if scan.found <= len(scan.buffer) {
			return scan.buffer[:scan.found]
		}
		buffer = make([]hookapi.Timer, 2*scan.found)
	}
}

type probeTimerScan struct {
	buffer []hookapi.Timer
	until  int64
	found  int
}

// below adds the timers from one place in a heap downwards. If the heap is in order, it stops at a late one.
func (s *probeTimerScan) below(heap []timerWhen, i int, inOrder bool) {
	if i >= len(heap) || (inOrder && heap[i].when > s.until) {
		return
	}
	if t := heap[i].timer; t.when <= s.until {
		if d, ok := probeDescribeTimer(t); ok {
			s.found++
			if s.found <= len(s.buffer) {
				s.buffer[s.found-1] = d
			}
		}
	}
	for child := 1; child <= timerHeapN; child++ {
		s.below(heap, i*timerHeapN+child, inOrder)
	}
}

func probeDescribeTimer(t *timer) (d hookapi.Timer, ok bool) {
	t.lock()
	d = hookapi.Timer{When: t.when, Periodic: t.period > 0, Addr: uintptr(unsafe.Pointer(t))}
	arg := t.arg
	var waiter *g
	// isChan is not set where go.mod asks for the timers of Go 1.22.
	if e := efaceOf(&arg); e._type != nil && e._type.Kind() == abi.Chan {
		if first := (*hchan)(e.data).recvq.first; first != nil {
			waiter = first.g
		}
	}
	ok = t.when > 0 && t.state&timerZombie == 0
	t.unlock()
	switch arg := arg.(type) {
	case *g:
		waiter = arg
		d.Sleep = true
	case func():
		if arg == nil {
			return d, false
		}
		d.Callback = abi.FuncPCABIInternal(arg)
		d.Lineage = t.probe.describe()
		return d, ok
	case *pollDesc:
		if waiter := max(arg.rg.Load(), arg.wg.Load()); waiter > pdWait {
			d.Lineage = guintptr(waiter).ptr().probe.lineage.describe()
		}
		return d, ok
	}
	if !ok || waiter == nil || isSystemGoroutine(waiter, false) {
		return d, false
	}
	d.Waiter = probeDescribe(waiter)
	return d, true
}
