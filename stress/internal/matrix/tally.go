package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/afterclose/afterclose/stress/internal/cause"
	"github.com/afterclose/afterclose/stress/internal/report"
	"github.com/afterclose/afterclose/stress/internal/shepherd"
)

const (
	maxGroups  = 100 // of each kind; the rest share one
	maxExcerpt = 8 << 10
)

// A tally gathers the results. It keeps one run for each cause, so it does not grow with the runs.
type tally struct {
	mu      sync.Mutex
	results report.Report
	groups  map[groupKey]*report.Group
	logErr  error // the first
}

type groupKey struct {
	list *[]*report.Group
	key  string
}

// count adds a batch, and reports whether one of its runs failed.
func (r *runner) count(c *cell, batch shepherd.Batch) (failed bool) {
	run := batch.Notable
	var left, why cause.Cause
	if run != nil {
		if left = leftovers(run); run.Failure != "" {
			why = cause.Of(string(run.Output), run.Failure, run.Hung)
		} else if r.strict {
			why, run.Failure = cause.Cause{Text: "left " + left.Text}, "passed, but for --strict"
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Runs += batch.Runs; left.Text != "" {
		r.group(&r.results.Leftovers, left, c, run)
	}
	if why.Text == "" {
		return false
	}
	c.Failures++
	if g := r.group(&r.results.Failures, why, c, run); g.Count == 1 {
		e := &g.First
		e.Status, e.Stalls, e.Pauses = run.Failure, c.watch.Between(run.Start, run.End), run.Pauses
		e.Output = string(run.Output[max(0, len(run.Output)-maxExcerpt):])
		var err error
		if e.Log, err = r.saveLog(c.Place, run); err != nil {
			r.logErr = cmp.Or(r.logErr, fmt.Errorf("cannot save a log: %w", err))
		}
		r.status.note("FAIL " + report.Safe(g.Cause))
	}
	return true
}

// group adds a run to the group for its cause.
func (r *runner) group(list *[]*report.Group, why cause.Cause, c *cell, run *shepherd.Run) *report.Group {
	key := groupKey{list, why.Key()}
	if r.groups[key] == nil && len(*list) >= maxGroups {
		why, key.key = cause.Cause{Text: "other causes, beyond the first " + fmt.Sprint(maxGroups)}, ""
	}
	g := r.groups[key]
	if g == nil {
		g = &report.Group{Cause: why.String(), Test: why.Test, First: report.Example{
			Place: c.Place, Seed: run.Seed, Start: run.Start, Elapsed: run.End.Sub(run.Start), Replay: r.replay(c.Place, run.Seed),
		}}
		if r.groups == nil {
			r.groups = map[groupKey]*report.Group{}
		}
		r.groups[key], *list = g, append(*list, g)
	}
	g.Add(c.Place)
	return g
}

// leftovers describes what a run has left, if anything.
func leftovers(run *shepherd.Run) cause.Cause {
	const longest = 200
	var parts []string
	for _, command := range slices.Compact(slices.Sorted(slices.Values(run.Processes))) {
		parts = append(parts, fmt.Sprintf("process %.*q", longest, command))
	}
	for i, name := range run.Files {
		if i+1 == len(run.Files) || !strings.HasPrefix(run.Files[i+1], name+"/") { // a folder shows in its files
			parts = append(parts, fmt.Sprintf("file %.*q", longest, name))
		}
	}
	return cause.Cause{Text: strings.Join(parts, ", ")}
}
