//go:build ignore && go1.26

package runtime

// probeCollect collects garbage, and marks the goroutines that wait for something which nothing else can reach.
func probeCollect() {
	goroutineLeakGC()
	forEachGRace(func(gp *g) {
		// The next collection would give it back its status, which is the one that the other hooks know.
		if gp.atomicstatus.CompareAndSwap(_Gleaked, _Gwaiting) {
			gp.probe.unreachable = true
		}
	})
}
