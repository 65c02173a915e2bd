package main

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
)

// The names in an agent's directory.
const (
	journalFile   = "journal.jsonl"
	heartbeatFile = "heartbeat.json"
	logFile       = "agent.log"
	runDir        = "run"
)

const heartbeatPeriod = time.Second

// A Program returns a command that runs this program with the given arguments.
type Program func(args ...string) *exec.Cmd

// An Agent answers prompts, one turn at a time.
type Agent struct {
	owner   *quiesce.Owner
	program Program
	dir     *quiesce.Dir
	journal *quiesce.File
	log     *slog.Logger
	indexer *quiesce.Timer

	// busy is full during a turn. Unlike a mutex, a caller can give up waiting
	// for it, and Health can look at it without waiting at all.
	busy  chan struct{}
	turns atomic.Int64
}

// Open opens the agent in a directory, which it makes if need be. If that fails
// or ctx ends first, nothing stays open.
func Open(ctx context.Context, path string, program Program) (*Agent, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	a := &Agent{owner: quiesce.New(context.Background()), program: program, busy: make(chan struct{}, 1)}
	if err := a.owner.Setup(ctx, func(context.Context) error { return a.open(path) }); err != nil {
		return nil, err
	}
	return a, nil
}

// open acquires in the reverse of the order in which Close must release: the
// last heartbeat may log, and the log needs the directory.
func (a *Agent) open(path string) (err error) {
	a.dir, err = a.owner.OpenDir(path)
	if err != nil {
		return err
	}
	a.log, err = newLog(a.owner, a.dir)
	if err != nil {
		return err
	}
	a.journal, err = a.dir.OpenFile(journalFile, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	a.indexer, err = a.owner.AfterFunc(time.Hour, a.runIndexer)
	if err != nil {
		return err
	}
	a.indexer.Stop() // until the first turn
	return a.startHeartbeat()
}

func (a *Agent) startHeartbeat() error {
	if err := a.heartbeat("running"); err != nil {
		return err
	}
	if err := a.owner.Defer(func() error { return a.heartbeat("stopped") }); err != nil {
		return err
	}
	beat := func(context.Context) error { return a.heartbeat("running") }
	warn := func(err error) { a.log.Warn("missed a heartbeat", "error", err) }
	_, err := a.owner.Every(heartbeatPeriod, quiesce.KeepGoing(beat, warn))
	return err
}

// A beat is the content of the heartbeat file.
type beat struct {
	State string    `json:"state"`
	Time  time.Time `json:"time"`
}

func (a *Agent) heartbeat(state string) error {
	data, err := json.Marshal(beat{state, time.Now()})
	if err != nil {
		return err
	}
	barrier.Reach("heartbeat")
	return a.dir.Replace(heartbeatFile, data, 0o666)
}

// nameFrom returns the name that the agent goes by under these settings.
func (a *Agent) nameFrom(s Settings) string {
	const fallback = "anonymous"
	if s.Name == "" {
		a.log.Warn("the settings give no name", "using", fallback)
	}
	return cmp.Or(s.Name, fallback)
}

// Health is what an agent is doing.
type Health struct {
	State string `json:"state"` // "idle" or "busy"
	Turns int64  `json:"turns"` // finished since it was opened
}

// Health never waits, whatever a turn is stuck on.
func (a *Agent) Health() Health {
	h := Health{"idle", a.turns.Load()}
	if len(a.busy) > 0 {
		h.State = "busy"
	}
	return h
}

// Close ends a turn in progress, and returns once the agent has written its last
// heartbeat and log line, and its processes have gone. It can be called again.
func (a *Agent) Close() error { return a.owner.Close() }
