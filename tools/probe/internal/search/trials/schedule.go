package trials

// This file decides which trials run side by side.

import (
	"errors"
	"runtime"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/search"
)

// pace is what a trial takes. Most tests wait more than they compute, and a pause only waits, so
// many more trials fit than there are cores. They start as often as the processor time allows.
type pace struct {
	cores, most int
	cpu         time.Duration // a moving average
	took        time.Duration // likewise, of the plain ones
	lastStart   time.Time
}

const (
	// Each trial in flight has a worker process of some megabytes, and the test's own memory.
	perCore, mostInFlight = 12, 64
	// overhead is the processor time that the probe and its worker spend on a trial.
	overhead = 1500 * time.Microsecond
)

func newPace() pace {
	cores := runtime.GOMAXPROCS(0)
	return pace{cores: cores, most: max(cores, min(perCore*cores, mostInFlight))}
}

func (p *pace) learn(result result) {
	average := func(old, next time.Duration) time.Duration {
		if old == 0 {
			return next
		}
		return (3*old + next) / 4
	}
	p.cpu = average(p.cpu, result.cpu+overhead)
	if o := result.outcome; len(o.Trial.Plan.Rules) == 0 && (len(o.Failures) == 0 || p.took == 0) {
		p.took = average(p.took, o.Took)
	}
}

// interval leaves a tenth of the cores idle, or the trials would make each other miss deadlines.
func (p *pace) interval() time.Duration { return p.cpu * 10 / time.Duration(9*p.cores) }

// Cost implements [search.Runner].
func (r *Runner) Cost(pauses time.Duration) time.Duration {
	width := r.pace.most
	if r.inTurn() {
		width = 1
	}
	return max(r.pace.interval(), (r.pace.took+pauses)/time.Duration(width), overhead)
}

// crowding is what trials have in common, apart from the machine.
type crowding struct {
	files, ports bool
	tried        bool // to give them networks of their own
	isolates     bool
}

func (r *Runner) inTurn() bool {
	c := r.crowding
	return r.InTurn || c.files || (c.ports && !c.isolates)
}

// A flight is a trial that has been started.
type flight struct {
	alone bool
	busy  time.Time // until then it may be computing; after that it hangs, or the machine is slow
}

// wait returns how long a trial has to wait before it can join those in flight, or -1 if for one of them.
func (r *Runner) wait(t search.Trial, flights map[int]flight) time.Duration {
	if len(flights) == 0 {
		return 0
	}
	young := 0
	for _, f := range flights {
		if f.alone {
			return -1
		}
		if time.Now().Before(f.busy) {
			young++
		}
	}
	if t.Alone || r.inTurn() || len(flights) == r.pace.most {
		return -1
	}
	// If others use the machine too, the trials take longer, and must not pile up for that.
	if fit := 1 + int((r.pace.took+pausesOf(t))/r.pace.interval()); young > fit {
		return time.Millisecond
	}
	return max(r.pace.interval()-time.Since(r.pace.lastStart), 0)
}

func pausesOf(t search.Trial) (total time.Duration) {
	for _, rule := range t.Plan.Rules {
		total += rule.For
	}
	return total
}

// Run implements [search.Runner].
func (r *Runner) Run(trials []search.Trial, enough func(search.Outcome) bool) []search.Outcome {
	const slowdown, startUp = 3, 20 * time.Millisecond
	var outcomes []search.Outcome
	results := make(chan result, r.pace.most) // a worker that has to wait here cannot take the next job
	flights := map[int]flight{}
	whole := len(trials) // the first that has no outcome
	for stop := false; ; {
		var due <-chan time.Time
		next := len(outcomes)
		if !stop && next < len(trials) && r.ctx.Err() == nil {
			t := trials[next]
			wait := r.wait(t, flights)
			if wait == 0 {
				r.pace.lastStart = time.Now()
				flights[next] = flight{t.Alone, time.Now().Add(startUp + slowdown*r.pace.took + pausesOf(t))}
				outcomes = append(outcomes, search.Outcome{})
				r.poolFor(t).start(r.jobFor(t), next, results)
				continue
			}
			if wait > 0 {
				due = time.After(wait)
			}
		} else if len(flights) == 0 {
			r.tryIsolation(outcomes[:min(whole, len(outcomes))])
			return outcomes[:min(whole, len(outcomes))]
		}
		select {
		case <-due:
		case <-time.After(time.Second):
		case result := <-results:
			delete(flights, result.index)
			if result.err != nil {
				whole = min(whole, result.index)
				r.failUnlessEnded(result.err)
				continue
			}
			r.learn(result)
			outcomes[result.index] = result.outcome
			stop = enough(result.outcome) || stop
		}
		r.Progress(r.activity, r.runs)
	}
}

// failUnlessEnded passes over the error of a trial that the budget or an interrupt has cut short.
func (r *Runner) failUnlessEnded(err error) {
	if r.ctx.Err() == nil {
		r.fail(err)
	}
}

func (r *Runner) learn(result result) {
	r.runs++
	// With no hooks there is no place, and every search would end in "none".
	if o := result.outcome; r.runs == 1 && len(o.Failures) == 0 && !o.Record.Whole && !r.AsItIs {
		r.fail(errors.New("the tests ran without the hooks, which need Go 1.24 or later, and the environment as it is given"))
	}
	r.pace.learn(result)
	r.crowding.files = r.crowding.files || result.outcome.Record.UsesFiles
	r.crowding.ports = r.crowding.ports || result.outcome.Record.UsesPort
}

func (r *Runner) poolFor(t search.Trial) *pool {
	if r.crowding.isolates && !t.Alone {
		return r.isolated
	}
	return r.shared
}

// tryIsolation sees whether tests that bind a fixed port can have networks of their own. The system
// may not allow it, or they may need a server outside. Then they run in turn, which is only slower.
func (r *Runner) tryIsolation(outcomes []search.Outcome) {
	c := &r.crowding
	if !c.ports || c.files || r.InTurn || c.tried || len(outcomes) == 0 {
		return
	}
	c.tried = true
	shared := outcomes[0]
	results := make(chan result)
	r.isolated.start(r.jobFor(shared.Trial), 0, results)
	own := <-results
	c.isolates = own.err == nil && len(own.outcome.Failures) <= len(shared.Failures) && !own.outcome.NoTests
	if own.err != nil {
		_ = r.isolated.close() // it would only repeat the error
	}
}
