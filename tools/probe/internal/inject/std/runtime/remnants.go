//go:build ignore

package runtime

// This file shows package census the goroutines that tests have started.

import "github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"

// ProbeCount has the census's events sent from now on. It comes before ProbeStart.
func ProbeCount() { probeEngine.counting.Store(true) }

// ProbeFinalizing reports whether the caller runs finalizers.
func ProbeFinalizing() bool { return getg() == fing }

// ProbeTakeCensus holds the exit for as long as the census asks.
func ProbeTakeCensus() {
	for probeEngine.counting.Load() {
		probePollNetwork()
		reply := ProbeSend(hookapi.Event{Kind: hookapi.Count})
		if reply.Collect {
			probeCollect()
		}
		if reply.Delay == 0 {
			return
		}
		// A timer would be no finer than a millisecond, and would be among those that are counted.
		notetsleepg(new(note), reply.Delay)
	}
}

// probeNoteRoot runs at each go statement of a test's own goroutine.
//
//go:noinline
func probeNoteRoot(test *probeG) {
	const own = 3 // this function, probeGo and newproc
	var pcs [own + len(test.root)]uintptr
	probeCallers(pcs[:])
	copy(test.root[:], pcs[own:])
}

func probeIsRemnant(gp *g) bool {
	own := &gp.probe
	return own.id == gp.goid && own.starter.id != 0 && !own.foreground && probeStatus(gp) != _Gdead &&
		!isSystemGoroutine(gp, true)
}

// probeRemnants stops the world, so that no stack changes as it is read.
func probeRemnants(most int, stacks bool) []hookapi.Remnant {
	const spare = 16 // for those that start before the world has stopped
	count := 0
	forEachGRace(func(gp *g) {
		if probeIsRemnant(gp) {
			count++
		}
	})
	if count == 0 {
		return nil
	}
	all := make([]hookapi.Remnant, 0, min(count+spare, most))
	stop := stopTheWorld(stwAllGoroutinesStack)
	forEachGRace(func(gp *g) {
		if !probeIsRemnant(gp) || len(all) == cap(all) {
			return
		}
		all = all[:len(all)+1]
		r := &all[len(all)-1]
		r.Goroutine = probeDescribe(gp)
		r.Starter = gp.probe.starter.id
		r.Root = gp.probe.root
		r.Rounds = int(gp.probe.rounds)
		r.Unreachable = gp.probe.unreachable
		if probeStatus(gp) == _Gwaiting {
			r.Waits = gp.waitreason.String()
		}
		if stacks {
			systemstack(func() { gcallers(gp, 0, r.Stack[:]) })
		}
	})
	startTheWorld(stop)
	return all
}
