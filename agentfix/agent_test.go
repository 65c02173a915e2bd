package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
)

// Fault 2.
func TestNamelessAgentLogsBeforeCloseReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		agent, held := r.open(r.program), r.hold("log")
		if name := agent.nameFrom(Settings{}); name != "anonymous" {
			t.Errorf("the agent goes by %q", name)
		}
		must(t, held.Wait(limited(t)))
		wantStillClosing(t, async(agent.Close), held, "the log")
		if log := r.read(logFile); !strings.Contains(log, `level=WARN msg="the settings give no name" using=anonymous`) {
			t.Errorf("the log has %q", log)
		}
	})
}

// Fault 3.
func TestHelperProcessCannotBringTheDirectoryBack(t *testing.T) {
	r := newRig(t)
	agent, held := r.open(r.program), r.holdChild("index")
	wantTurn(t, agent.Turn)
	must(t, held.Wait(limited(t)))
	must(t, agent.Close())
	must(t, os.RemoveAll(r.dir))
	must(t, held.Release())
	r.awaitExits()
	if _, err := os.Stat(filepath.Join(r.dir, runDir)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the run directory came back: %v", err)
	}
}

// Fault 6. A pipe that is closed twice shows in the turn's error, and one that
// is not closed shows here or in the rig's check.
func TestFailedLaunchReleasesAll(t *testing.T) {
	for _, tt := range []struct {
		name     string
		spoil    func(*exec.Cmd)
		cancelAt func(*rig) *barrier.Barrier
		want     string
		started  bool
	}{
		{name: "no program", spoil: func(cmd *exec.Cmd) { cmd.Path += "-missing.exe" }, want: "-missing.exe"},
		{name: "no greeting", spoil: func(cmd *exec.Cmd) { cmd.Args[1] = "nonsense" }, want: "exit status 2", started: true},
		{name: "cancelled with pipes", cancelAt: func(r *rig) *barrier.Barrier { return r.hold("launch") }, want: "context canceled"},
		{name: "cancelled with a process", cancelAt: func(r *rig) *barrier.Barrier { return r.holdChild("greeting") }, want: "context canceled", started: true},
		{name: "cancelled with a prompt", cancelAt: func(r *rig) *barrier.Barrier { return r.holdChild("reply") }, want: "context canceled", started: true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t)
			var first *exec.Cmd
			agent := r.open(func(args ...string) *exec.Cmd {
				cmd := r.program(args...)
				if first == nil {
					if first = cmd; tt.spoil != nil {
						tt.spoil(cmd)
					}
				}
				return cmd
			})
			err := spoiltTurn(r, agent, tt.cancelAt, !tt.started)
			if err == nil || !strings.Contains(err.Error(), tt.want) || errors.Is(err, os.ErrClosed) {
				t.Errorf("the turn gave %v, want only %q", err, tt.want)
			}
			if started := first.Process != nil; started != tt.started || started && first.ProcessState == nil {
				t.Errorf("the worker is %v, in state %v", first.Process, first.ProcessState)
			}
			for _, end := range []*os.File{first.Stdin.(*os.File), first.Stdout.(*os.File)} {
				if end.Close() == nil {
					t.Errorf("%s was left open", end.Name())
				}
			}
			if health := agent.Health(); health != (Health{"idle", 0}) {
				t.Fatalf("the agent is %+v", health)
			}
			wantTurn(t, agent.Turn)
		})
	}
}

// spoiltTurn runs a turn, and cancels it at a point if there is one.
func spoiltTurn(r *rig, agent *Agent, cancelAt func(*rig) *barrier.Barrier, release bool) error {
	if cancelAt == nil {
		return only(agent.Turn(limited(r.t), "fail"))
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	held := cancelAt(r)
	turn := async(func() error { return only(agent.Turn(ctx, "wait")) })
	must(r.t, held.Wait(limited(r.t)))
	if cancel(); release {
		must(r.t, held.Release())
	}
	return await(r.t, "the turn", turn)
}

func TestTurnsAreJournalledAndIndexed(t *testing.T) {
	r := newRig(t)
	for range 2 { // the second agent appends
		agent, err := Open(t.Context(), r.dir, r.program)
		must(t, err)
		must(t, r.owner.Defer(agent.Close))
		wantTurn(t, agent.Turn)
		must(t, agent.Close())
		if err := only(agent.Turn(t.Context(), "late")); !errors.Is(err, quiesce.ErrClosed) {
			t.Errorf("a turn after Close gave %v", err)
		}
	}
	var ends string
	length := 0
	for line := range strings.Lines(r.read(journalFile)) {
		var e entry
		if must(t, json.Unmarshal([]byte(line), &e)); e.Prompt != "close then remove" || e.Reply != "remove then close" {
			t.Errorf("the journal has %q", line)
		}
		length += len(line)
		ends += fmt.Sprintln(length)
	}
	must(t, r.program("index", r.dir).Run())
	if got := r.read(filepath.Join(runDir, "index")); got != ends || strings.Count(got, "\n") != 2 {
		t.Errorf("the index has %q, want the two of %q", got, ends)
	}
}

func TestHeartbeatKeepsBeating(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.open(r.program)
		first := r.read(heartbeatFile)
		time.Sleep(heartbeatPeriod)
		synctest.Wait()
		if r.wantState("running"); r.read(heartbeatFile) == first {
			t.Errorf("the heartbeat is still %s", first)
		}
	})
}

func TestFailedOpenLeavesNothingOpen(t *testing.T) {
	r := newRig(t)
	must(t, os.MkdirAll(filepath.Join(r.dir, heartbeatFile, "in the way"), 0o777))
	if _, err := Open(t.Context(), r.dir, r.program); err == nil || !strings.Contains(err.Error(), heartbeatFile) {
		t.Errorf("got %v", err)
	}
}
