package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/afterclose/afterclose/quiesce/barrier"
)

func TestWelcome(t *testing.T) {
	r := newRig(t)
	host := r.serve(r.open(r.program), `{"name": "scout", "colour": "green"}`)
	welcome, err := r.dial(host.Addr()).Hello(t.Context())
	must(t, err)
	if welcome.Name != "scout" || !slices.Equal(welcome.UnknownSettings, []string{"colour"}) {
		t.Errorf("got %+v, want the name and the unknown key", welcome)
	}
	must(t, host.Close())
}

// wantStillClosing fails unless a Close waits for what a barrier holds, which it
// then releases. It needs a synctest bubble, to know when Close has got as far as it can.
func wantStillClosing(t *testing.T, closed <-chan error, held *barrier.Barrier, what string) {
	t.Helper()
	must(t, held.Wait(limited(t)))
	synctest.Wait()
	if len(closed) > 0 {
		t.Errorf("Close returned before %s was written", what)
	}
	must(t, held.Release())
	must(t, <-closed)
}

// Fault 1, the host's half.
func TestClosedHostWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		host := r.serve(r.open(r.program), `{"name": "scout"}`)
		held := r.hold("heartbeat")
		wantStillClosing(t, async(host.Close), held, "the last heartbeat")
		r.wantState("stopped")
	})
}

// Fault 1, the tests' half.
func TestHelperClosesTheAgentBeforeItsDirectoryGoes(t *testing.T) {
	r := newRig(t)
	var agent *Agent
	t.Run("a test that does not close", func(t *testing.T) {
		inner := *r
		inner.t = t
		agent = inner.open(r.program)
	})
	r.wantState("stopped")
	must(t, agent.Close())
}

// This is fault 1 as users meet it, with no helper to close the agent. It would
// fail only now and then, but the probe names the heartbeat in one run.
func TestDirectoryCanGoOnceTheHostHasClosed(t *testing.T) {
	r := newRig(t)
	host, err := openAndServe(t.Context(), options{dir: r.dir}, r.program)
	must(t, err)
	must(t, host.Close())
}

// Fault 7.
func TestHealthAnswersWhileALaunchIsHeld(t *testing.T) {
	r := newRig(t)
	client := r.dial(r.serve(r.open(r.program), `{}`).Addr())
	wantHealth := func(want Health) {
		t.Helper()
		if got, err := client.Health(limited(t)); got != want || err != nil {
			t.Fatalf("health is %+v, %v; want %+v", got, err, want)
		}
	}
	held := r.hold("launch")
	turn := async(func() error { return only(client.Turn(t.Context(), "wait")) })
	must(t, held.Wait(limited(t)))
	wantHealth(Health{"busy", 0})
	must(t, held.Release())
	must(t, await(t, "the turn", turn))
	wantHealth(Health{"idle", 1})
}

func TestCloseEndsATurnInProgress(t *testing.T) {
	r := newRig(t)
	host := r.serve(r.open(r.program), `{}`)
	client, held := r.dial(host.Addr()), r.holdChild("reply")
	turn := async(func() error { return only(client.Turn(t.Context(), "wait")) })
	must(t, held.Wait(limited(t)))
	must(t, host.Close())
	if await(t, "the turn", turn) == nil {
		t.Error("the turn succeeded")
	}
	if _, err := client.Hello(limited(t)); !errors.Is(err, errDisconnected) {
		t.Errorf("a call after the end gave %v", err)
	}
	r.awaitExits()
}

func TestLeavingClientFreesTheAgent(t *testing.T) {
	r := newRig(t)
	host := r.serve(r.open(r.program), `{}`)
	first, held := r.dial(host.Addr()), r.holdChild("reply")
	turn := async(func() error { return only(first.Turn(t.Context(), "wait")) })
	must(t, held.Wait(limited(t)))
	must(t, first.Close())
	if err := <-turn; !errors.Is(err, errDisconnected) {
		t.Errorf("the turn gave %v", err)
	}
	wantTurn(t, r.dial(host.Addr()).Turn)
}

func TestBadClientDoesNotStopTheHost(t *testing.T) {
	r := newRig(t)
	host := r.serve(r.open(r.program), `{"name": "scout"}`)
	conn, err := net.Dial("tcp", host.Addr())
	must(t, err)
	fmt.Fprintln(conn, `{"id": 7, "op": "dance"}`)
	if got, err := newReceiver[response](conn).receive(); got.ID != 7 || !strings.Contains(got.Error, `"dance"`) {
		t.Errorf("got %+v, %v", got, err)
	}
	fmt.Fprintln(conn, "no JSON")
	_, _ = io.Copy(io.Discard, conn) // until the host hangs up
	must(t, conn.Close())
	<-host.firstGone

	client := r.dial(host.Addr())
	if err := only(client.Turn(t.Context(), strings.Repeat("x", maxPrompt+1))); !errors.Is(err, errLongPrompt) {
		t.Errorf("a long prompt gave %v", err)
	}
	wantTurn(t, client.Turn)
	must(t, host.Close())
	if log := r.read(logFile); !strings.Contains(log, "lost a client") {
		t.Errorf("the log has %q", log)
	}
}

func TestHostEndsWithItsAgent(t *testing.T) {
	r := newRig(t)
	agent := r.open(r.program)
	host := r.serve(agent, `{}`)
	must(t, agent.Close())
	must(t, await(t, "the host to stop", async(func() error {
		<-host.owner.Context().Done()
		return nil
	})))
}

func only(_ string, err error) error { return err }
