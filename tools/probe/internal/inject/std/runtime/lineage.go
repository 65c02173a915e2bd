//go:build ignore

package runtime

// This file follows which test a goroutine or a timer works for. The scheduler
// calls parts of it where no write barrier is allowed, so its types hold no
// pointers. A g is never freed, but it is reused.

import (
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// A probeRef names a goroutine.
type probeRef struct {
	gp guintptr
	id uint64
}

func probeRefTo(gp *g) (ref probeRef) {
	ref.gp.set(gp)
	ref.id = gp.goid
	return ref
}

// live returns the goroutine, or nil if it has ended.
func (ref probeRef) live() *g {
	if gp := ref.gp.ptr(); gp != nil && gp.goid == ref.id && probeStatus(gp) != _Gdead {
		return gp
	}
	return nil
}

func probeStatus(gp *g) uint32 { return readgstatus(gp) &^ _Gscan }

type probeLineage struct {
	test  probeRef
	pcs   [len(hookapi.Lineage{}.PCs)]uintptr
	timed bool
}

// probeG is a field of each g.
type probeG struct {
	id         uint64 // unless this is the g's, the rest is left from an earlier goroutine
	lineage    probeLineage
	child      probeLineage // for the goroutine that it is starting
	foreground bool
	inEngine   bool
	held       bool
	release    uint32 // a semaphore
	fileCalls  int32
	syscalls   uint32
	starving   probeStarving // if it runs a test
	unseen     uintptr       // likewise
	unwaited   uintptr       // likewise
	unborn     bool          // it has not been let start
	next       probeMark     // the go statement or the select that it is about to run

	// As in hookapi.Remnant. A test's root is that of its latest go statement.
	starter     probeRef
	root        [len(hookapi.Remnant{}.Root)]uintptr
	rounds      uint32
	unreachable bool
}

// probeSelf returns the caller's state. A coroutine, a callback from C and a
// goroutine that is older than the engine get theirs here.
func probeSelf() *probeG {
	gp := getg()
	if gp.probe.id != gp.goid {
		gp.probe = probeG{id: gp.goid}
	}
	return &gp.probe
}

// probeCallers follows frame pointers where it can. That is ten times as fast,
// and keeps the wrappers that show a call to be deferred.
//
//go:noinline
func probeCallers(pcs []uintptr) int {
	if (GOARCH != "amd64" && GOARCH != "arm64") || getg().m.hasCgoOnStack() {
		return callers(1, pcs)
	}
	return fpTracebackPCs(unsafe.Pointer(getfp()), pcs)
}

// probeHere sets the lineage of something that the caller starts.
//
//go:noinline
func probeHere(lineage *probeLineage) {
	test := probeSelf().lineage.test
	const own = 3 // this function, a hook and the function that is hooked
	var pcs [own + len(lineage.pcs)]uintptr
	probeCallers(pcs[:])
	for i := range lineage.pcs {
		lineage.pcs[i] = pcs[own+i]
	}
	lineage.test = test
}

// probeGo runs at each go statement.
//
//go:noinline
func probeGo() {
	if gp := getg(); gp != gp.m.g0 && probeEngine.on.Load() {
		probeHere(&gp.probe.child)
		if gp.probe.foreground && probeEngine.counting.Load() {
			probeNoteRoot(&gp.probe)
		}
	}
}

// probeArm runs when a timer is made or reset.
//
//go:noinline
func probeArm(t *timer) {
	if probeEngine.on.Load() && !t.isChan {
		probeHere(&t.probe)
		t.probe.timed = true
	}
}

// probeFire runs on the system stack, before a timer's callback is started.
func probeFire(t *timer) { getg().probe.child = t.probe }

// probeBorn runs when child is about to be queued for the first time, and
// reports whether it has been put aside instead.
func probeBorn(parent, child *g) bool {
	if !probeEngine.on.Load() {
		return false
	}
	child.probe = probeG{}
	child.probe.id = child.goid
	child.probe.lineage = parent.probe.child
	if probeEngine.counting.Load() {
		child.probe.starter = child.probe.lineage.test
		child.probe.root = parent.probe.root
	}
	probeHandOver(parent, child)
	return probePutAside(child, child.probe.lineage.test.live())
}

// probeWoken is probeBorn for a goroutine that was parked. A shared worker
// passes to the test that wakes it, once its own has ended.
func probeWoken(gp *g) bool {
	if !probeEngine.on.Load() || gp.probe.id != gp.goid || gp.probe.foreground || !probeWaits[gp.waitreason].starvable {
		return false
	}
	own := gp.probe.lineage.test.live()
	if waker := getg().m.curg; waker != nil && waker.probe.id == waker.goid {
		probeHandOver(waker, gp)
		if test := waker.probe.lineage.test.live(); test != nil {
			if own == nil {
				gp.probe.lineage.test = waker.probe.lineage.test
			}
			own = test
		}
	}
	return probePutAside(gp, own)
}
