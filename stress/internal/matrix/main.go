// Package matrix is the runner: it takes a command through each load and each
// GOMAXPROCS, and reports.
package matrix

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/internal/load"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/result"
	"github.com/afterclose/afterclose/stress/support/trial"
)

// A Host is the program that the runner is part of.
type Host struct {
	Stdout, Stderr io.Writer
	Name           string // for the report, if the command is no good as one
	Probe          Probe  // zero if the program is not the probe
	GoTest         bool   // the command is a Go test binary, whatever its name
	ShowLogs       bool   // print the first logs and give only the names of all, for a reader on another machine

	// Replay returns the command line that runs a command with these flags.
	Replay func(flags, command []string) []string
}

// A Probe is what the runner needs from the probe, whose packages this module cannot import.
type Probe struct {
	Path string // its executable

	// WithHooks returns a go test that builds with the hooks. It may keep files in dir.
	WithHooks func(test *gocmd.Command, dir string) (*gocmd.Command, error)

	// WithPlaces is like WithHooks, and adds the places at which a shaken run pauses.
	WithPlaces func(test *gocmd.Command, dir string) (*gocmd.Command, error)

	// HasHooks reports whether a test binary has been built with them.
	HasHooks func(path string) bool

	// Finding reads JSON reports, one after another, and returns the late call that
	// explains a failure. Its Title is empty if there is none.
	Finding func(reports []byte) result.Finding
}

// Main runs a command line until it is done or a signal comes, and returns the exit status.
func (h Host) Main(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// A reader of the report that has gone must not cost the saved results.
	unread := make(chan os.Signal, 1)
	signal.Notify(unread, syscall.SIGPIPE)
	defer signal.Stop(unread)
	return h.Run(ctx, args)
}

// Run is Main, with ctx in place of the signals.
func (h Host) Run(ctx context.Context, args []string) int {
	o, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(h.Stdout, help, Flags().Help())
		return 0
	}
	status := cmdline.StatusFault
	secrets := secret.New(os.Environ(), args)
	if err == nil {
		// Some secrets are known only by the program that they are for.
		secrets = secret.New(os.Environ(), args, o.command)
		status, err = (&runner{Host: h, options: o, secrets: secrets}).run(ctx)
	}
	if err != nil {
		cmdline.PrintError(h.Stderr, "probe stress", err, secrets)
	}
	return status
}

// A runner is one matrix.
type runner struct {
	Host
	*options
	secrets *secret.Masker
	files   []output
	scratch string
	steps   []trial.Step
	status  *statusLine
	tally

	shakenSteps []trial.Step // the other loads test the build that the user ships
}

func (r *runner) run(ctx context.Context) (status int, err error) {
	// This comes first because, after a slip, the command is not the one that was meant.
	if err := r.checkOutputs(); err != nil {
		return cmdline.StatusFault, err
	}
	path, status, err := cmdline.LookPath(r.command[0])
	if err != nil {
		return status, err
	}
	if err := r.createOutputs(); err != nil {
		return cmdline.StatusFault, errors.Join(err, r.closeOutputs())
	}
	r.groups = map[groupKey]*result.Group{}
	r.skips = map[skipKey]*result.Skip{}
	r.results = result.Report{
		Name:     r.Name,
		Command:  r.secrets.Args(r.command),
		System:   runtime.GOOS + "/" + runtime.GOARCH,
		Cores:    runtime.NumCPU(),
		Parallel: r.parallel,
		Seed:     r.seed,
	}
	for _, level := range r.loads {
		for _, procs := range r.procs {
			place := result.Place{Load: string(level), Procs: procs}
			r.results.Cells = append(r.results.Cells, &result.Cell{Place: place})
		}
	}

	r.status = newStatusLine(r.Stderr)
	resumes := watchResumes()
	err = r.inScratch(func() error {
		if err := r.plan(ctx, path); err != nil {
			return err
		}
		return r.runCells(ctx)
	})
	r.results.ForgetSuspensions(resumes())
	r.status.show("")
	return r.conclude(ctx.Err() != nil, err)
}

// inScratch calls f with a directory for compiled tests, the load and the runs.
func (r *runner) inScratch(f func() error) error {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return err
	}
	r.scratch = dir.Path
	err = f()
	// This waits for Windows to let go of a test binary that has just run.
	_ = trial.Remove(dir.Path) // the next call reports what is left
	return errors.Join(err, dir.Remove())
}

// plan works out the steps of a run.
func (r *runner) plan(ctx context.Context, path string) error {
	if r.probe && r.Probe.Path == "" {
		return errors.New("--probe needs the probe command; under Bazel, use --run_under")
	}
	test := gocmd.Parse(r.command)
	if slices.Contains(r.loads, load.Shaken) {
		if err := r.compileShaken(ctx, test); err != nil || len(r.loads) == 1 {
			return err
		}
	}
	if test != nil {
		if err := r.compile(ctx, test); err != nil {
			return err
		}
	} else {
		path, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		r.steps = []trial.Step{{Path: path, Args: r.command, Env: os.Environ()}}
		if r.GoTest || gocmd.IsTestBinary(path) {
			r.steps[0].TestFlagsAt = 1
		}
	}
	if r.probe {
		for i := range r.steps {
			r.steps[i].Wrap(r.Probe.Path, "--")
		}
	}
	return nil
}

// compile builds the tests of a go test, once for all the runs.
func (r *runner) compile(ctx context.Context, test *gocmd.Command) (err error) {
	r.status.show("compiling")
	if r.probe {
		test, err = r.Probe.WithHooks(test, r.scratch)
		if err != nil {
			return err
		}
	}
	r.steps, err = r.build(ctx, test)
	return err
}

func (r *runner) compileShaken(ctx context.Context, test *gocmd.Command) (err error) {
	switch {
	case test == nil || r.Probe.WithPlaces == nil:
		return errors.New("the load shaken has to build the tests, so the command must be a go test")
	case r.probe:
		return errors.New("the load shaken cannot go with --probe: a run has the pauses of one or of the other")
	}
	r.status.show("compiling with places to pause")
	test, err = r.Probe.WithPlaces(test, r.scratch)
	if err == nil {
		r.shakenSteps, err = r.build(ctx, test)
	}
	// Such runs would be plain ones, and prove less than they seem to.
	lacksHooks := func(step trial.Step) bool { return !r.Probe.HasHooks(step.Args[step.TestFlagsAt-1]) }
	if err == nil && slices.ContainsFunc(r.shakenSteps, lacksHooks) {
		return errors.New("the load shaken needs the hooks, which take Go 1.24 or later")
	}
	return err
}

func (r *runner) build(ctx context.Context, test *gocmd.Command) ([]trial.Step, error) {
	steps, untested, err := trial.Compile(ctx, test, r.scratch)
	for _, name := range untested {
		r.skip(result.Skip{Package: name, Reason: result.NoTestFiles}, nil)
	}
	return steps, err
}

// conclude shows and saves whatever results there are.
func (r *runner) conclude(interrupted bool, fault error) (status int, err error) {
	switch {
	case interrupted:
		r.results.Stopped = "interrupted"
		status = cmdline.StatusInterrupted
		fault = nil // the interrupt has caused it
	case errors.Is(fault, errFailFast):
		r.results.Stopped = fault.Error()
		fault = nil
	case errors.Is(fault, errNoTest), errors.Is(fault, errAllSkipped):
		r.results.Stopped = fault.Error()
	case fault != nil:
		r.results.Stopped = "the runner could not go on"
	}
	r.results.Finish()
	runs, failures := r.results.Totals()
	if r.ShowLogs {
		r.showLogs()
	}
	if runs > 0 || fault == nil || errors.Is(fault, errAllSkipped) {
		fmt.Fprint(r.Stderr, r.results.Text())
	}
	err = errors.Join(fault, r.logErr, r.save(), r.closeOutputs())
	if failures > 0 {
		status = cmdline.StatusFailed
	} else if errors.Is(err, trial.ErrCannotRun) {
		status = cmdline.StatusNotExecutable
	} else if err != nil {
		status = cmdline.StatusFault
	}
	return status, err
}
