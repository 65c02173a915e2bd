package main

import (
	"runtime"
	"strings"
	"testing"
)

// Fault 4. No client is connected at any of these points, so only the tie can end the host.
func TestOwnedHostExitsWhenItsLauncherIsKilled(t *testing.T) {
	for _, tt := range []struct {
		name, point string
		flags       []string
		stuck       bool // the point is never released
	}{
		{name: "before its first line", point: "before-serve"},
		{name: "stuck in start-up", point: "heartbeat", flags: []string{"-grace", "1ms"}, stuck: true},
		{name: "listening", point: "dial"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t)
			held := r.holdChild(tt.point)
			launcher := r.program(append(append([]string{"chat", "-owned"}, tt.flags...), r.dir)...)
			// The rig's owner would end the host as part of the launcher's tree, and hide the fault.
			must(t, launcher.Start())
			reached := held.Wait(limited(t))
			must(t, launcher.Process.Kill())
			_ = launcher.Wait() // it was killed
			if must(t, reached); !tt.stuck {
				must(t, held.Release())
			}
			r.awaitExits()
			if tt.point == "dial" && runtime.GOOS != "windows" { // where the system gives no grace
				r.wantState("stopped")
			}
		})
	}
}

// Fault 5. The host still writes after the connection has closed, so only its exit will do.
func TestOwnedHostExitsAfterItsFirstConnection(t *testing.T) {
	r := newRig(t)
	addr, child, err := Launch(limited(t), r.owner, options{dir: r.dir, grace: shutdownGrace}, r.program)
	must(t, err)
	first := r.dial(addr)
	_, err = first.Hello(limited(t))
	must(t, err)
	_, err = r.dial(addr).Hello(limited(t)) // a later one does not keep it
	must(t, err)

	must(t, first.Close())
	must(t, await(t, "the host's exit", async(child.Wait)))
	r.wantState("stopped")
}

func TestFailedHostLaunchSaysWhy(t *testing.T) {
	r := newRig(t)
	_, _, err := Launch(limited(t), r.owner, options{dir: r.dir, settings: r.settings(`{"name": 7}`), grace: shutdownGrace}, r.program)
	if said := r.awaitExits(); err == nil || !strings.Contains(said, `"name" must be a string`) {
		t.Errorf("got %v, and the host said %q", err, said)
	}
	r.wantState("stopped")
}
