package matrix

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/stress/internal/load"
	"github.com/afterclose/afterclose/stress/internal/stall"
	"github.com/afterclose/afterclose/stress/support/result"
	"github.com/afterclose/afterclose/stress/support/trial"
)

var (
	errFailFast   = errors.New("a run failed, with --failfast")
	errNoTest     = errors.New("no test matches, or TestMain runs none, so the runs would prove nothing")
	errAllSkipped = errors.New("every selected test was skipped, so the runs would prove nothing")
)

// runCells runs the cells one after another, since each loads the whole machine.
func (r *runner) runCells(ctx context.Context) error {
	end := time.Now().Add(r.time)
	var empty int
	for i, c := range r.results.Cells {
		// A cell that overruns shortens the later ones.
		share := time.Until(end) / time.Duration(len(r.results.Cells)-i)
		err := r.runCell(ctx, &cell{Cell: c, number: i + 1, share: share})
		if c.Failures == 0 && (errors.Is(err, errNoTest) || errors.Is(err, errAllSkipped)) {
			c.Runs = 0 // another worker's tests may have run at first, and then skipped unseen
		}
		if r.failFast && c.Failures > 0 && errors.Is(err, errAllSkipped) {
			return errFailFast
		}
		if errors.Is(err, errAllSkipped) {
			// A test may skip only where it has a single thread, so the other cells still count.
			empty++
		} else if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
		r.status.finished(c)
	}
	if empty > 0 {
		return fmt.Errorf("in %d of %d cells, %w", empty, len(r.results.Cells), errAllSkipped)
	}
	return nil
}

// A cell is a report's cell while it runs.
type cell struct {
	*result.Cell
	number int
	share  time.Duration // of --time
	start  time.Time
	watch  *stall.Watch
	taken  int // how many runs have been handed out; under the tally's lock
}

func (r *runner) runCell(ctx context.Context, c *cell) error {
	// An interrupt must not reach the processes before the workers have heard of it.
	owner := quiesce.New(context.WithoutCancel(ctx))
	err := owner.Setup(context.Background(), func(context.Context) (err error) {
		if err := load.Start(owner, load.Level(c.Load), r.scratch); err != nil {
			return err
		}
		c.watch, err = stall.Start(owner)
		if err != nil {
			return err
		}
		c.start = time.Now()
		if r.status.live {
			_, err := owner.Every(statusPeriod, func(context.Context) error {
				r.showProgress(c)
				return nil
			})
			if err != nil {
				return err
			}
		}
		err = r.runWorkers(ctx, owner, c)
		c.Elapsed = time.Since(c.start)
		c.Stalls = c.watch.Between(c.start, time.Now())
		return err
	})
	if err != nil {
		return err
	}
	return owner.Close()
}

// runWorkers returns when the cell has had its runs, ctx has ended or a worker has failed.
func (r *runner) runWorkers(ctx context.Context, processes *quiesce.Owner, c *cell) error {
	plan := trial.Plan{
		Steps:   r.steps,
		Scratch: r.scratch,
		Timeout: r.timeout,
		Pauses:  load.Level(c.Load) == load.Stalled,
		Probe:   r.Probe.Path,
	}
	if load.Level(c.Load) == load.Shaken {
		plan.Steps = r.shakenSteps
		plan.Shaken = true
	}
	workers := r.parallel
	if r.runs > 0 {
		workers = min(workers, r.runs)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err := trial.SideBySide(ctx, processes, plan, workers, func(w *trial.Worker) error {
		err := r.work(ctx, w, c)
		if errors.Is(err, errFailFast) {
			stop() // as the first error, it would hide a fault of another worker
			return nil
		}
		return err
	})
	if err == nil && r.failFast && c.Failures > 0 {
		return errFailFast
	}
	return err
}

// work keeps one worker busy.
func (r *runner) work(ctx context.Context, w *trial.Worker, c *cell) error {
	env := []string{fmt.Sprint("GOMAXPROCS=", c.Procs)}
	next, end := r.take(c)
	for next < end && ctx.Err() == nil {
		within := statusPeriod
		if r.time > 0 {
			within = min(within, c.share-time.Since(c.start))
		}
		batch, err := w.Run(trial.Order{Seed: r.seed + uint64(next), Runs: end - next, Within: within, Env: env})
		failed := r.count(c, batch)
		switch {
		case err != nil:
			return err
		case batch.Empty && slices.ContainsFunc(batch.Skips, func(s trial.Skip) bool { return s.Test != "" }):
			return errAllSkipped
		case batch.Empty:
			return errNoTest
		case failed && r.failFast:
			return errFailFast
		case r.time > 0 && time.Since(c.start) >= c.share:
			return nil
		}
		next += batch.Runs
		if next == end {
			next, end = r.take(c)
		}
	}
	return nil
}

// take hands out the numbers of some runs: fewer as the cell nears its end, so
// that the workers finish together.
func (r *runner) take(c *cell) (first, end int) {
	const most = 64
	r.mu.Lock()
	defer r.mu.Unlock()
	left := math.MaxInt
	if r.runs > 0 {
		left = r.runs - c.taken
	}
	first = c.taken
	c.taken += min(left, most, 1+left/(4*r.parallel))
	return first, c.taken
}

func (r *runner) showProgress(c *cell) {
	r.mu.Lock()
	done := fmt.Sprint(c.Runs)
	_, failures := r.results.Totals()
	r.mu.Unlock()
	if r.runs > 0 {
		done += fmt.Sprint("/", r.runs)
	}
	r.status.show(fmt.Sprintf("[%d/%d] %v: %s runs in %v; %d failed in all",
		c.number, len(r.results.Cells), c.Place, done, time.Since(c.start).Truncate(time.Second), failures))
}
