// Package trials makes the trials of package search with real tests. It builds one package's
// tests with places to pause, and runs them side by side, as far as they cannot disturb each other.
package trials

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
)

// Config says what to run.
type Config struct {
	Test    *gocmd.Command // of one package
	Project *Project
	Budget  time.Duration // the builds do not count
	Scratch string        // a folder for the builds and the runs
	// Leaks, if set, reads a census of each run.
	Leaks *leak.Reader
	// AsItIs builds the tests with no hooks and no places. No plan then has any effect.
	AsItIs bool
	// InTurn keeps runs from going side by side.
	InTurn bool
	// Deadlocks ends a run as soon as nothing can happen in it any more.
	Deadlocks bool
	// Progress is called now and then, on any goroutine but never on two at once.
	Progress func(activity string, runs int)
}

// A Runner is a [search.Runner]. After an error it has no time left, and [Runner.Close] returns the error.
type Runner struct {
	Config
	parent context.Context
	ctx    context.Context // it also ends with the budget, or an error
	cancel context.CancelFunc
	alarm  *time.Timer
	end    time.Time
	err    error

	step         trial.Step
	flags        map[string]string // the command's own -run, -shuffle and the like, which are not in step
	dependencies bool
	shared       *pool
	isolated     *pool // each of its workers has a network of its own
	pace         pace
	crowding     crowding

	activity string
	runs     int
}

// New builds the tests. When ctx ends, so does the search.
func New(ctx context.Context, config Config) (*Runner, error) {
	r := &Runner{Config: config, parent: ctx, pace: newPace()}
	r.ctx, r.cancel = context.WithCancel(ctx)
	if err := r.build("building with places to pause, which Go then keeps in its cache"); err != nil {
		r.cancel()
		return nil, err
	}
	r.begin()
	return r, nil
}

// Another returns a Runner of the same build, with a budget of its own and nothing learnt.
func (r *Runner) Another(budget time.Duration) *Runner {
	other := &Runner{Config: r.Config, parent: r.parent, pace: newPace(), step: r.step, flags: r.flags}
	other.Budget = budget
	other.ctx, other.cancel = context.WithCancel(r.parent)
	other.makePools()
	other.begin()
	return other
}

func (r *Runner) begin() {
	r.end = time.Now().Add(r.Budget)
	r.alarm = time.AfterFunc(r.Budget, r.cancel)
}

func (r *Runner) build(activity string) error {
	dir, err := os.MkdirTemp(r.Scratch, "")
	if err != nil {
		return err
	}
	// The runner of probe stress refuses -cpu, but here it is only passed on.
	_, cpu := r.Test.Flag("cpu")
	test := gocmd.Parse(r.Test.Replace("cpu"))
	if r.AsItIs {
		activity = "building the tests as they are"
	} else {
		test, err = r.Project.WithPlaces(test, r.dependencies, dir)
	}
	if err != nil {
		return err
	}
	r.Announce(activity)
	steps, err := r.compile(test, dir)
	if err != nil {
		return err
	}
	r.step = steps[0]
	r.flags = takeFlags(&r.step)
	if cpu != "" {
		r.step.Args = slices.Insert(r.step.Args, r.step.TestFlagsAt, "-test.cpu="+cpu)
	}
	// Each passing run would otherwise sleep for a second at its exit. The user's own setting comes later, and wins.
	r.step.Env = gocmd.Setenv(r.step.Env, "GORACE", strings.TrimSpace("atexit_sleep_ms=0 "+os.Getenv("GORACE")))
	r.makePools()
	return nil
}

func (r *Runner) makePools() {
	plan := trial.Plan{Steps: []trial.Step{r.step}, Scratch: r.Scratch, Timeout: r.Budget, Closely: true}
	r.shared = newPool(r.ctx, plan, r.Leaks)
	plan.OwnNetwork = true
	r.isolated = newPool(r.ctx, plan, r.Leaks)
}

func (r *Runner) compile(test *gocmd.Command, dir string) (steps []trial.Step, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		steps, _, err = trial.Compile(r.parent, test, dir)
	}()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return steps, err
		case <-ticker.C:
			r.Progress(r.activity, 0)
		}
	}
}

// takeFlags takes those out of a step that each trial sets for itself. With a folder for
// coverage, each run would also read what all before it have written there.
func takeFlags(step *trial.Step) map[string]string {
	flags := map[string]string{}
	step.Args = slices.DeleteFunc(step.Args, func(arg string) bool {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "-test."), "=")
		isOurs := strings.HasPrefix(arg, "-test.") &&
			slices.Contains([]string{"run", "shuffle", "timeout", "count", "gocoverdir"}, name)
		if isOurs {
			flags[name] = value
		}
		return isOurs
	})
	return flags
}

// Shuffle returns the seed that the command asks for, or "".
func (r *Runner) Shuffle() string {
	if _, err := strconv.ParseInt(r.flags["shuffle"], 10, 64); err != nil {
		return "" // it is on or off
	}
	return r.flags["shuffle"]
}

// Timeout returns how long the command lets its tests run.
func (r *Runner) Timeout() time.Duration {
	// A step comes without go test's default.
	if limit, err := time.ParseDuration(cmp.Or(r.flags["timeout"], "10m")); err == nil && limit > 0 {
		return limit
	}
	return r.Budget // it has no limit
}

// Selects reports whether the command runs a top-level test.
func (r *Runner) Selects(test string) bool {
	skip := slices.IndexFunc(r.step.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.skip=") })
	if skip >= 0 {
		// A pattern with a slash skips only subtests.
		pattern := strings.TrimPrefix(r.step.Args[skip], "-test.skip=")
		if pattern != "" && !strings.Contains(pattern, "/") && Selects(pattern, test) {
			return false
		}
	}
	return Selects(r.flags["run"], test)
}

// Selects reports whether the pattern of a -run lets a top-level test begin.
func Selects(pattern, test string) bool {
	// Each alternative can go on to subtests, as in "A/x|B".
	tops := regexp.MustCompile(`/[^|]*`).ReplaceAllString(pattern, "")
	matched, err := regexp.MatchString(tops, test)
	return matched || err != nil // the slash was in brackets; the test binary knows better
}

// Pattern returns what -run takes to select just these tests and subtests.
func Pattern(tests []string) string {
	var patterns []string
	for _, test := range tests {
		patterns = append(patterns, gocmd.Pattern(test))
	}
	return strings.Join(patterns, "|")
}

// jobFor returns a trial as a worker takes it.
func (r *Runner) jobFor(t search.Trial) job {
	const maxNames = 64 // they fit on any command line
	plan := t.Plan
	plan.Deadlocks = r.Deadlocks
	if r.Leaks != nil {
		plan.Census = max(plan.Census, census.Quick)
	}
	flags := []string{"-test.timeout=" + t.Limit.String(), "-test.run=" + r.flags["run"]}
	hasSubtests := slices.ContainsFunc(t.Tests, func(test string) bool { return strings.Contains(test, "/") })
	if (plan.Suite || len(t.Tests) > maxNames) && !hasSubtests {
		plan.Only = t.Tests // the command's own -run still chooses among their subtests
	} else if t.Tests != nil {
		flags[1] = "-test.run=" + Pattern(t.Tests)
	}
	if t.Shuffle != "" {
		flags = append(flags, "-test.shuffle="+t.Shuffle)
	}
	if t.Count > 0 {
		flags = append(flags, "-test.count="+strconv.Itoa(t.Count))
	}
	return job{trial: t, plan: plan, flags: flags}
}

// Left implements [search.Runner].
func (r *Runner) Left() time.Duration {
	if r.ctx.Err() != nil {
		return 0
	}
	return max(time.Until(r.end), 0)
}

// Spent returns how much of the budget has gone.
func (r *Runner) Spent() time.Duration { return r.Budget - time.Until(r.end) }

// Announce implements [search.Runner].
func (r *Runner) Announce(activity string) { r.activity = activity }

// AddDependencies implements [search.Runner].
func (r *Runner) AddDependencies() bool {
	if r.dependencies || !r.Project.hasDependencies() || !r.alarm.Stop() {
		return false
	}
	left := r.Left()
	activity := r.activity
	r.dependencies = true
	r.fail(r.closePools())
	if err := r.build("building the dependencies with places to pause"); r.parent.Err() == nil {
		r.fail(err)
	}
	r.activity = activity
	r.end = time.Now().Add(left)
	r.alarm.Reset(left)
	return r.ctx.Err() == nil
}

func (r *Runner) fail(err error) {
	if err != nil && r.err == nil {
		r.err = err
		r.cancel()
	}
}

func (r *Runner) closePools() error { return errors.Join(r.shared.close(), r.isolated.close()) }

// Close ends the workers, and returns the first error of the search.
func (r *Runner) Close() error {
	r.alarm.Stop()
	r.cancel()
	r.fail(r.closePools())
	return r.err
}
