// Package whyany is probe why for a command that is no go test, and the replay of what that finds.
// Package delay and the helpers make the pauses, and the package search below chooses them.
package whyany

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/delay"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/search"
)

// A Question is about a command.
type Question struct {
	Args     []string
	Log      string // the name of a red log, or ""
	LogText  string
	Budget   time.Duration
	Progress func(activity string, runs int)
}

var errUnsupported = errors.New("on this system only a go test can be paused; other commands need Linux")

// Answer searches for the cause of the failure in the log, or of any.
func (q Question) Answer(ctx context.Context) (r *flake.Report, err error) {
	if !delay.Supported {
		return nil, errUnsupported
	}
	path, _, err := cmdline.LookPath(q.Args[0])
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, trial.Remove(dir.Path), dir.Remove()) }()
	step := trial.Step{Path: path, Args: q.Args, Env: os.Environ()}
	step.Wrap(self, Argument, dir.Path)
	plan := trial.Plan{Steps: []trial.Step{step}, Scratch: dir.Path, Closely: true, Probe: self}

	// The owner outlives ctx, so that the worker can end its run and clear up.
	owner := quiesce.New(context.WithoutCancel(ctx))
	err = trial.SideBySide(ctx, owner, plan, 1, func(worker *trial.Worker) error {
		runs := &runner{Question: q, ctx: ctx, worker: worker, dir: dir.Path, log: newRedLog(q.LogText), started: time.Now()}
		answer := search.Why(runs)
		switch {
		case runs.err != nil:
			return runs.err
		case answer.Covered.Runs == 0 && ctx.Err() != nil:
			return errors.New("interrupted before the first run had ended")
		case answer.Covered.Runs == 0:
			return fmt.Errorf("the command did not end once in %v; choose fewer tests, or give a longer --budget", q.Budget)
		}
		r = runs.report(answer)
		return nil
	})
	return r, errors.Join(err, owner.Close())
}
