package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

// programVariable makes this executable the program, in place of its tests.
const programVariable = "AGENTFIX_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(programVariable) == "" {
		quiescetest.Main(m)
	}
	signal.Reset(syscall.SIGTERM) // Bazel's main function catches it
	barrier.Reach("before-" + os.Args[1])
	main()
}

// limit bounds a wait for something that the program owes. It has the grace to
// do it, and as long again is for a slow machine to start and end processes.
const limit = 2 * shutdownGrace

func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

// A rig is one test's directory and processes.
type rig struct {
	t       *testing.T
	owner   *quiesce.Owner
	scratch string // for settings and barriers
	dir     string // the agent's

	// Every process inherits this pipe, so it ends when the last has exited.
	stderr, theirs *os.File
}

// newRig has the test fail if it leaves a goroutine, process or descriptor.
func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.owner, r.scratch = quiescetest.New(t)
	// The agent's directory goes before that check. A check waits for goroutines,
	// and would hide from the probe that the test itself does not.
	var err error
	r.dir, err = os.MkdirTemp(r.scratch, "an agent é ")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(r.dir)) })
	r.stderr, r.theirs, err = os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = r.stderr.Close(), r.theirs.Close() })
	return r
}

// program is a [Program].
func (r *rig) program(args ...string) *exec.Cmd {
	self, _ := os.Executable() // if it fails, so does the command
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), programVariable+"=1", barrier.Variable+"="+r.scratch, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = r.theirs
	return cmd
}

// open opens an agent, and sees to its Close so that no test can forget it.
func (r *rig) open(program Program) *Agent {
	r.t.Helper()
	agent, err := Open(r.t.Context(), r.dir, program)
	must(r.t, err)
	r.t.Cleanup(func() { quiescetest.Check(r.t, r.dir, agent.Close) })
	return agent
}

func (r *rig) settings(text string) string {
	r.t.Helper()
	path := filepath.Join(r.scratch, "settings.json")
	must(r.t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func (r *rig) serve(agent *Agent, settings string) *Host {
	r.t.Helper()
	host, err := Serve(agent, r.settings(settings))
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, host.Close()) })
	return host
}

func (r *rig) dial(addr string) *Client {
	r.t.Helper()
	client, err := Dial(r.t.Context(), addr)
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, client.Close()) })
	return client
}

// hold arms a point in this process. Its release comes before earlier cleanups.
func (r *rig) hold(point string) *barrier.Barrier { return r.released(barrier.Arm(point), nil) }

// holdChild arms a point in the program's processes.
func (r *rig) holdChild(point string) *barrier.Barrier {
	return r.released(barrier.ArmIn(r.scratch, point))
}

func (r *rig) released(b *barrier.Barrier, err error) *barrier.Barrier {
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, b.Release()) })
	return b
}

// awaitExits returns what the processes wrote to standard error, once all have exited.
func (r *rig) awaitExits() string {
	r.t.Helper()
	must(r.t, r.theirs.Close())
	var text []byte
	must(r.t, await(r.t, "the exit of every process", async(func() (err error) {
		text, err = io.ReadAll(r.stderr)
		return err
	})))
	return string(text)
}

func (r *rig) read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	must(r.t, err)
	return string(data)
}

func (r *rig) wantState(want string) {
	r.t.Helper()
	var last beat
	must(r.t, json.Unmarshal([]byte(r.read(heartbeatFile)), &last))
	if last.State != want {
		r.t.Errorf("the last heartbeat says %q, want %q", last.State, want)
	}
}

func async(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

func await(t *testing.T, what string, result <-chan error) error {
	t.Helper()
	select {
	case err := <-result:
		return err
	case <-limited(t).Done():
		t.Fatalf("still waiting for %s after %v", what, limit)
		return nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantTurn runs a turn on an agent or a client.
func wantTurn(t *testing.T, turn func(context.Context, string) (string, error)) {
	t.Helper()
	if reply, err := turn(limited(t), "close then remove"); reply != "remove then close" || err != nil {
		t.Fatalf("a turn gave %q, %v", reply, err)
	}
}
