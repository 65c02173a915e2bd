package trials

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
)

type job struct {
	index   int
	trial   search.Trial
	plan    pause.Plan // the trial's, and what the Runner adds
	flags   []string
	results chan<- result // it gets exactly one
}

type result struct {
	index   int
	outcome search.Outcome
	cpu     time.Duration
	err     error
}

// A pool has as many workers as have been needed at once.
type pool struct {
	ctx     context.Context
	plan    trial.Plan
	leaks   *leak.Reader // or nil
	owner   *quiesce.Owner
	jobs    chan job
	idle    atomic.Int32
	workers sync.WaitGroup
	closed  bool
}

func newPool(ctx context.Context, plan trial.Plan, leaks *leak.Reader) *pool {
	// The owner outlives ctx, so that a worker can end its run and clear up.
	return &pool{ctx: ctx, plan: plan, leaks: leaks, owner: quiesce.New(context.WithoutCancel(ctx)), jobs: make(chan job)}
}

// start hands a job to a worker that is idle, or to a new one. One goroutine calls it.
func (p *pool) start(j job, index int, results chan<- result) {
	j.index = index
	j.results = results
	if p.idle.Load() > 0 {
		p.idle.Add(-1)
		p.jobs <- j
		return
	}
	p.workers.Go(func() { p.work(j) })
}

func (p *pool) work(j job) {
	answered := false
	dir, err := os.MkdirTemp(p.plan.Scratch, "plan")
	if err == nil {
		err = trial.SideBySide(p.ctx, p.owner, p.plan, 1, func(w *trial.Worker) error {
			for more := true; more; j, more = <-p.jobs {
				r := p.makeTrial(w, dir, j)
				p.idle.Add(1)
				answered = true
				j.results <- r
			}
			return nil
		})
	}
	if !answered {
		j.results <- result{index: j.index, err: fmt.Errorf("cannot start a process to make the runs: %w", err)}
	}
}

func (p *pool) close() error {
	if p.closed {
		return nil
	}
	p.closed = true
	close(p.jobs)
	p.workers.Wait()
	return p.owner.Close()
}

func (p *pool) makeTrial(w *trial.Worker, dir string, j job) result {
	// The test's own alarm does not cover TestMain.
	const grace = 5 * time.Second
	r := result{index: j.index, err: j.plan.Write(dir)}
	if r.err != nil {
		return r
	}
	// An outer probe's engine would take the place of that for pauses.
	env := []string{pause.Variable + "=" + dir, agent.Variable + "="}
	batch, err := w.Run(trial.Order{Runs: 1, Env: env, Flags: j.flags, Timeout: j.trial.Limit + grace})
	record, recordErr := pause.TakeRecords(dir)
	r.err = errors.Join(err, recordErr)
	if r.err == nil && batch.Notable == nil {
		r.err = errors.New("a run was cut short")
	}
	if r.err == nil {
		r.cpu = batch.Notable.CPU
		r.outcome, r.err = outcomeOf(j.trial, batch.Notable, record)
	}
	if r.err == nil && p.leaks != nil {
		var count leak.Count
		count, r.err = p.leaks.Take(dir)
		r.outcome.Leftovers = count.Left
	}
	return r
}
