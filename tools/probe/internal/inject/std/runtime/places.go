//go:build ignore

package runtime

// This file is what the places in a user's code call, and carries out the pauses
// that package pause decides on.

import (
	"internal/runtime/sys"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// probeDecided says that package testing has chosen an engine, or none. A package
// that does not import testing can be initialised before that.
var probeDecided bool

// ProbeStartPauses is ProbeStart for package pause. With nil, it says that there will be no pauses.
func ProbeStartPauses(engine func(hookapi.Runtime) func(hookapi.Event) hookapi.Reply) {
	if engine != nil {
		probeEngine.pausing.Store(true)
		ProbeStart(engine)
		go probeUsher()
	}
	probeDecided = true
}

// ProbePausing reports whether the engine is package pause.
func ProbePausing() bool { return probeEngine.pausing.Load() }

// probeMayPause reports whether the caller can be paused at a place.
func probeMayPause(place *hookapi.Place) bool {
	if !probeEngine.pausing.Load() {
		place.Off = probeDecided
		return false
	}
	// A bubble has a schedule of its own, and a goroutine that is pinned to its processor cannot wait.
	gp := getg()
	return !probeInBubble(gp) && gp.m.locks == 0 && probeEngine.paused.Load() == 0
}

// probeAt runs before a statement.
//
//go:linkname probeAt
//go:noinline
func probeAt(place *hookapi.Place) {
	if probeMayPause(place) {
		ProbeSend(hookapi.Event{Kind: hookapi.Reach, Place: place})
	}
}

// probeSwitchOn is here, where the race detector does not see it.
func probeSwitchOn(place *hookapi.Place) { place.Off = false }

// A probeMark tells newproc or selectgo which place its caller is at.
type probeMark struct {
	place  uintptr // it is a static variable
	caller uintptr
}

// probeBefore runs before a go statement or a select.
//
//go:linkname probeBefore
//go:noinline
func probeBefore(place *hookapi.Place) {
	if probeMayPause(place) {
		probeSelf().next = probeMark{uintptr(unsafe.Pointer(place)), sys.GetCallerPC()}
	}
}

// probeTakeMark returns the place of the statement that calls from pc, or nil. The statement's
// operands are evaluated after the mark is made, and may have a go or a select of their own.
func probeTakeMark(pc uintptr) *hookapi.Place {
	mark := &getg().probe.next
	if mark.place == 0 || findfunc(mark.caller).entry() != findfunc(pc).entry() {
		return nil
	}
	place := *(**hookapi.Place)(unsafe.Pointer(&mark.place))
	mark.place = 0
	return place
}

// probeStartsLate does the work of newproc for a marked go statement. The goroutine is made
// parked, so that it can be late with no wrapper that its stack would show.
func probeStartsLate(fn *funcval, pc uintptr) bool {
	place := probeTakeMark(pc)
	if place == nil {
		return false
	}
	gp := getg()
	var child *g
	systemstack(func() {
		child = newproc1(fn, gp, pc, true, waitReasonSemacquire)
		probeBorn(gp, child)
	})
	child.probe.held = true
	child.probe.unborn = true
	addr := uintptr(unsafe.Pointer(child))
	event := hookapi.Event{Kind: hookapi.Start, Place: place, Handle: addr, PC: startPCForTrace(fn.fn)}
	if !ProbeSend(event).Hold {
		probeRelease(uint64(addr))
	}
	return true
}

// probeSelect lets the engine choose, if several arms of a marked select are ready.
// It looks at the channels without their locks, and so can miss one that has just become so.
func probeSelect(cases []scase, order []uint16, sends int, pc uintptr) {
	const maxArms = 64 // the bits of Event.Ready
	place := probeTakeMark(pc)
	if place == nil || len(cases) > maxArms {
		return
	}
	event := hookapi.Event{Kind: hookapi.Contest, Place: place}
	count := 0
	for _, arm := range order {
		if !probeIsReady(cases[arm].c, int(arm) < sends) {
			continue
		}
		if count == 0 {
			event.Arm = int(arm)
		}
		event.Ready |= 1 << arm
		count++
	}
	if count < 2 {
		return
	}
	chosen := ProbeSend(event).Arm
	for i, arm := range order {
		if int(arm) == chosen {
			order[0], order[i] = order[i], order[0]
		}
	}
}

func probeIsReady(c *hchan, sends bool) bool {
	if sends {
		return c.closed != 0 || !full(c)
	}
	return c.closed != 0 || c.qcount > 0 || c.sendq.first != nil
}

// probeSetBusy runs in the engine's turn.
func probeSetBusy(busy bool) {
	was := probeEngine.busy.Load()
	probeEngine.busy.Store(busy)
	if busy && !was {
		semrelease(&probeEngine.usher)
	}
}

// probeUsher sends the ticks while a goroutine stands aside. The monitor would need the
// kernel to wake its thread, which takes milliseconds on a busy machine.
func probeUsher() {
	const spinsPerNap, napMicroseconds = 32, 20
	for {
		semacquire(&probeEngine.usher)
		for spins := 1; probeEngine.busy.Load(); spins++ {
			probePollNetwork()
			Gosched()
			ProbeSend(hookapi.Event{Kind: hookapi.Tick})
			if spins%spinsPerNap == 0 {
				usleep(napMicroseconds) // the thread that is waited for may need this core
			}
		}
	}
}

// probePollNetwork wakes those whose I/O is ready. The scheduler does so only when nothing else can run.
func probePollNetwork() {
	if netpollinited() && netpollAnyWaiters() && sched.lastpoll.Load() != 0 {
		systemstack(func() {
			list, delta := netpoll(0)
			injectglist(&list)
			netpollAdjustWaiters(delta)
		})
	}
}
