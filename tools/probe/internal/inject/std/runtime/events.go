//go:build ignore

package runtime

// This file carries events to the engine. The engine runs on the goroutine that
// sends the event, one event at a time.

import (
	"internal/runtime/atomic"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

var probeEngine struct {
	handle  func(hookapi.Event) hookapi.Reply // set once, before on
	on      atomic.Bool
	paused  atomic.Int32
	holding atomic.Bool
	due     atomic.Int64
	turn    uint32 // a semaphore, which the race detector does not see
	racectx uintptr

	pausing atomic.Bool // the engine is package pause
	busy    atomic.Bool
	usher   uint32 // a semaphore

	counting atomic.Bool // there is a census

	asleep atomic.Uint32 // whoever clears it must wake the monitor
	alarm  note
}

// ProbeStart starts the engine. The main goroutine calls it, once.
func ProbeStart(engine func(hookapi.Runtime) func(hookapi.Event) hookapi.Reply) {
	probeLearnWaits()
	probeSelf().foreground = true
	probeEngine.handle = engine(hookapi.Runtime{
		Now: probeNow, Self: probeDescribeSelf, Callers: probeCallers, Look: probeLook, Goroutines: probeGoroutines,
		Count: NumGoroutine, AwaitsIO: netpollAnyWaiters, Timers: probeTimers, Firing: probeIsFiring,
		Release: probeRelease, Starve: probeStarve, Starved: probeStarved, Hurry: probeHurry,
		Remnants: probeRemnants, Fire: probeFireNow, SwitchOn: probeSwitchOn,
	})
	if raceenabled {
		probeEngine.racectx = racegostart(0)
	}
	probeEngine.turn = 1
	probeEngine.on.Store(true)
	probeListAll()
	go probeMonitor()
}

func probeNow() int64 { return nanotime() }

// ProbePause keeps calls on files from the engine, which allocates, as by goes from 1 to -1.
func ProbePause(by int32) { probeEngine.paused.Add(by) }

// ProbeForeground reports whether the caller runs a test.
func ProbeForeground() bool { return probeSelf().foreground }

// ProbeSend shows the engine an event, and returns when the caller may go on.
func ProbeSend(event hookapi.Event) (reply hookapi.Reply) {
	if !probeWants(event.Kind) {
		return reply
	}
	self := probeSelf()
	opens := event.Kind <= hookapi.OpenedRoot || event.Kind == hookapi.Listening || event.Kind == hookapi.Connected
	if self.inEngine || (opens && probeEngine.paused.Load() > 0) {
		return reply
	}
	switch event.Kind {
	case hookapi.Look, hookapi.List:
		if !probeEngine.holding.Load() {
			return reply
		}
	case hookapi.BeginTest:
		self.foreground = true
		self.lineage = probeLineage{test: probeRefTo(getg())}
	case hookapi.EndTest:
		probeStopStarving(getg())
	}
	reply = probeHandle(self, event)
	if reply.Wait {
		semacquire(&self.release)
	}
	return reply
}

func probeWants(kind hookapi.Kind) bool {
	switch {
	case !probeEngine.on.Load():
		return false
	case kind >= hookapi.Listening:
		return probeEngine.counting.Load()
	case kind > hookapi.Crash:
		return probeEngine.pausing.Load()
	}
	return true
}

// probeHandle gives the engine its turn.
//
// To the race detector the engine is one more goroutine, whichever runs it. So
// it neither races with itself nor puts the program's goroutines in order. It
// must then share no memory with them, which is why the strings are copied.
func probeHandle(self *probeG, event hookapi.Event) hookapi.Reply {
	gp := getg()
	self.inEngine = true
	event.Path, event.Source = probeClone(event.Path), probeClone(event.Source)
	semacquire(&probeEngine.turn)
	own := gp.racectx
	probeSwitchRace(gp, probeEngine.racectx)
	reply := probeEngine.handle(event)
	probeSwitchRace(gp, own)
	self.held = reply.Wait
	probeEngine.holding.Store(reply.Holding)
	if before := probeEngine.due.Swap(reply.Due); reply.Due != 0 && (before == 0 || reply.Due < before) {
		probeWakeMonitor()
	}
	probeSetBusy(reply.Busy)
	if reply.Off {
		event.Place.Off = true // here, where the race detector does not see it
	}
	self.inEngine = false
	semrelease(&probeEngine.turn)
	return reply
}

func probeClone(s string) string {
	if s == "" {
		return ""
	}
	clone, bytes := rawstring(len(s))
	memmove(unsafe.Pointer(&bytes[0]), unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)))
	return clone
}

// probeSwitchRace also makes the race detector forget the part of the stack that
// the program and the engine use in turn.
func probeSwitchRace(gp *g, racectx uintptr) {
	if raceenabled {
		const deepest = 32 << 10 // more than the engine's frames take
		top := uintptr(unsafe.Pointer(&racectx))
		size := min(top-gp.stack.lo, deepest)
		racemalloc(unsafe.Pointer(top-size), size)
		gp.racectx = racectx
	}
}

func probeRelease(addr uint64) {
	gp := guintptr(addr).ptr()
	gp.probe.held = false
	if gp.probe.unborn {
		gp.probe.unborn = false
		goready(gp, 0)
		return
	}
	semrelease(&gp.probe.release)
}

// ProbeFileCall marks the time that the caller spends on the disk, which must
// not pass for idleness however long it takes.
func ProbeFileCall(by int32) {
	if probeEngine.on.Load() {
		probeSelf().fileCalls += by
	}
}

// ProbeSpec names the spec of Ginkgo's that runs from now on.
func ProbeSpec(text string) { ProbeSend(hookapi.Event{Kind: hookapi.Spec, Path: text}) }

func probeCrash() { ProbeSend(hookapi.Event{Kind: hookapi.Crash}) }

// probeMonitor sends the ticks. It sleeps in the kernel, since Go's timers are
// no finer than a millisecond. That also keeps the runtime from taking starved
// goroutines for a deadlock.
func probeMonitor() {
	for {
		if due := probeEngine.due.Load(); due != 0 && due <= nanotime() {
			ProbeSend(hookapi.Event{Kind: hookapi.Tick})
		}
		noteclear(&probeEngine.alarm)
		probeEngine.asleep.Store(1)
		wait := probeReviewStarved()
		if due := probeEngine.due.Load(); due != 0 && (wait < 0 || due-nanotime() < wait) {
			wait = max(due-nanotime(), 1)
		}
		notetsleepg(&probeEngine.alarm, wait)
		if !probeEngine.asleep.CompareAndSwap(1, 0) {
			notetsleepg(&probeEngine.alarm, -1) // the wake-up must land before the note is cleared
		}
	}
}

func probeWakeMonitor() {
	if probeEngine.asleep.CompareAndSwap(1, 0) {
		notewakeup(&probeEngine.alarm)
	}
}
