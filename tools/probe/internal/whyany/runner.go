package whyany

// This file makes the trials of a search, and reads their outcomes.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/delay"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/search"
)

// A run is ended once it has taken hangFactor times as long as the first, and hangTime more.
const (
	hangFactor = 3
	hangTime   = 20 * time.Second
)

type runner struct {
	Question
	ctx     context.Context
	worker  *trial.Worker
	dir     string
	log     redLog
	started time.Time
	runs    int
	err     error // after which no run is made

	// What the survey has shown.
	took    time.Duration
	passing string                   // its output, if it passed
	tests   map[string]*helpers.Test // by their ids
	picked  map[string][]string      // those that the log is about, or nil for all
	behind  map[string]*helpers.Act  // by site, the user's call that leads to it
}

func testID(t *helpers.Test) string { return t.File + "\n" + t.Name }

// Run implements [search.Runner].
func (r *runner) Run(t search.Trial) (search.Outcome, bool) {
	left := r.Budget - time.Since(r.started)
	if left <= 0 || r.err != nil || r.ctx.Err() != nil {
		return search.Outcome{}, false
	}
	r.Progress("trying pauses", r.runs)
	r.runs++
	limit := left
	if !t.Survey {
		limit = min(left, hangFactor*r.took+hangTime)
	}
	run, visits, log, err := r.make(t, limit)
	if r.ctx.Err() != nil {
		return search.Outcome{}, false
	}
	if err != nil {
		r.err = err
		return search.Outcome{}, false
	}
	hung := len(run.Failures) > 0 && run.Failures[0].Hung
	if hung && limit == left {
		return search.Outcome{}, false
	}
	var outcome search.Outcome
	if t.Survey && len(log.Tests) == 0 && len(run.Failures) > 0 && helpers.IsRunner(r.Args, ".") {
		said := summary(newLines(string(run.Failures[0].Output), ""))
		r.err = fmt.Errorf("the command failed before any test ran: %s", cmp.Or(said, run.Failures[0].Status))
		return search.Outcome{}, false
	}
	if t.Survey {
		r.took = run.End.Sub(run.Start)
		r.passing = string(run.Output)
		outcome.Sites = r.survey(visits, log)
	}
	if len(run.Failures) > 0 {
		outcome.Failures = r.failures(run.Failures[0], log)
	}
	return outcome, true
}

func (r *runner) make(t search.Trial, limit time.Duration) (*trial.Run, []delay.Visit, *helpers.Log, error) {
	pauses := map[string]time.Duration{}
	for _, site := range t.Sites {
		pauses[site] = t.For
	}
	plan, helped := split(pauses)
	plan.Files = t.Survey
	orders := helpers.Orders{Survey: true, Pauses: helped, Picked: r.picked}
	if test := r.tests[t.Test]; test != nil {
		orders.Picked = map[string][]string{test.File: {test.Name}}
	}
	session, err := helpers.Open(orders)
	if err != nil {
		return nil, nil, nil, err
	}
	defer session.Close()
	if err := save(filepath.Join(r.dir, planFile), plan); err != nil {
		return nil, nil, nil, err
	}
	// The rest would take the place of the run's own temporary directory.
	env := slices.DeleteFunc(session.Env(os.Environ()), func(entry string) bool {
		return slices.Contains(os.Environ(), entry)
	})
	batch, err := r.worker.Run(trial.Order{Runs: 1, Env: env, Timeout: limit})
	if err != nil || batch.Notable == nil {
		return nil, nil, nil, errors.Join(errors.New("a run was cut short"), err)
	}
	run := batch.Notable
	var visits []delay.Visit
	file := filepath.Join(r.dir, visitsFile)
	if load(file, &visits) != nil && len(run.Failures) > 0 && !run.Failures[0].Hung {
		return nil, nil, nil, fmt.Errorf("cannot run the command with pauses: %s", run.Failures[0].Output)
	}
	_ = os.Remove(file) // a run that hung has left none
	return run, visits, session.Read(), nil
}

// survey returns the sites that belong to the tests in question, by sort.
// A slow start comes first, as the commonest cause.
func (r *runner) survey(visits []delay.Visit, log *helpers.Log) [][]string {
	r.tests = map[string]*helpers.Test{}
	r.behind = map[string]*helpers.Act{}
	for _, t := range log.Tests {
		r.tests[testID(t)] = t
	}
	r.picked = r.log.failedAmong(log.Tests)
	sorts := map[string][]string{}
	add := func(sort, site string, by *helpers.Act) {
		_, known := r.behind[site]
		inQuestion := by == nil || by.Test == nil || r.picked == nil || slices.Contains(r.picked[by.Test.File], by.Test.Name)
		if !known && inQuestion {
			r.behind[site] = by
			sorts[sort] = append(sorts[sort], site)
		}
	}
	for _, place := range log.Places {
		if !place.Stack.ByRunner {
			add("", siteOf(place.Pause), &place.Act)
		}
	}
	for _, v := range visits {
		// Where the runner is known, its own processes and files are left alone.
		if by := spawnOf(v, log); by != nil || len(log.Tests) == 0 {
			add(v.Site[:strings.IndexByte(v.Site, ':')+1], v.Site, by)
		}
	}
	return [][]string{sorts[delay.Start], sorts[""], sorts[delay.Signal], sorts[delay.Exit], sorts[delay.Write]}
}

// spawnOf returns the user's call that has started a process or its ancestor, or nil.
func spawnOf(v delay.Visit, log *helpers.Log) (by *helpers.Act) {
	for _, pid := range v.Family {
		if own := log.ProcessAt(pid, helpers.Never); own != nil && len(own.Tests) > 0 {
			break
		}
		if child := log.ChildAt(pid, helpers.Never); child != nil && !child.Stack.ByRunner {
			by = &child.Act
		}
	}
	return by
}

// failures returns those of a run that may be the one in question.
func (r *runner) failures(run trial.Failure, log *helpers.Log) (failures []search.Failure) {
	news := newLines(string(run.Output), r.passing)
	for _, t := range log.Tests {
		if t.Failed {
			failures = append(failures, search.Failure{Test: testID(t), Text: strings.TrimSpace(uncoloured(t.Failure))})
			r.tests[testID(t)] = t
		}
	}
	if len(failures) == 0 {
		failures = []search.Failure{{}}
	}
	if r.Log != "" {
		failures = slices.DeleteFunc(failures, func(f search.Failure) bool { return !r.log.shows(f.Text, news) })
	}
	for i := range failures {
		f := &failures[i]
		f.Text = cmp.Or(f.Text, summary(news), run.Status)
		f.Timeout = r.Log == "" && (run.Hung || timedOut.MatchString(f.Text)) // a log says which failure counts
	}
	return failures
}
