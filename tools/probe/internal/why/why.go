// Package why is the command probe why, and the replay of what it finds. It turns a log or a
// command into a question (question.go, log.go), has package search answer it, and explains
// the answer (report.go).
package why

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/outfile"
	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany"
)

//go:embed help.txt
var help string

type options struct {
	log, json string
	budget    time.Duration
}

func (o *options) flags() cmdline.Flags {
	flags := cmdline.New()
	flags.StringVar(&o.log, "log", "", "explain the failure in `FILE`, or in standard input if that is -")
	flags.StringVar(&o.json, "json", "", "save the report in `FILE`, or in a new file there if it is a folder")
	flags.Time(&o.budget, "budget", 2*time.Minute, "search for at most `TIME`, not counting the builds")
	return flags
}

// Flags is for shell completion.
func Flags() cmdline.Flags { return new(options).flags() }

// Main runs probe why, and returns its exit status. With an error, that is a fault.
func Main(args []string, style finding.Style, terminal bool) (status int, err error) {
	o := new(options)
	flags := o.flags()
	err = flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(help, flags.Help())
		return 0, nil
	case err != nil:
		return 0, fmt.Errorf("%w; see probe why --help", err)
	case o.budget < time.Second:
		return 0, errors.New("--budget must be at least 1s")
	}
	output := outfile.Output{Flag: "--json", Name: cmp.Or(o.json, finding.BazelOutputs()), Sort: outfile.Report("why")}
	// This comes first, since after a slip the command is not what the user meant.
	if err := output.Check(cmdline.Typed("probe why", args)); err != nil {
		return 0, err
	}
	answer, err := o.prepare(flags.Args(), trials.NewProgress(os.Stderr, "probe why", terminal))
	if err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	r, err := answer(ctx)
	if r == nil {
		return statusOf(ctx, nil), err
	}
	r.Mask(os.Environ())
	fmt.Print(r.Text(style))
	if output.Name != "" {
		err = errors.Join(err, save(output, r))
	}
	if err != nil {
		return 0, err
	}
	return statusOf(ctx, r), nil
}

func statusOf(ctx context.Context, r *flake.Report) int {
	switch {
	case ctx.Err() != nil:
		return cmdline.StatusInterrupted
	case r != nil && r.Failed():
		return cmdline.StatusFailed
	}
	return 0
}

func save(output outfile.Output, r *flake.Report) error {
	file, err := output.Create()
	if err == nil {
		err = finding.Save(file, r)
	}
	if err != nil {
		return fmt.Errorf("cannot save the report: %w", err)
	}
	return nil
}

// prepare reads the log and the command, and returns the search.
func (o *options) prepare(
	args []string, progress *trials.Progress,
) (answer func(context.Context) (*flake.Report, error), err error) {
	if !isOtherCommand(args) {
		questions, err := ask(o.log, args)
		return func(ctx context.Context) (*flake.Report, error) { return o.answer(ctx, questions, progress) }, err
	}
	q := whyany.Question{Args: args, Budget: o.budget, Progress: progress.Show}
	if o.log != "" {
		q.Log = logName(o.log)
		q.LogText, err = readText(o.log)
	}
	return q.Answer, err
}

// answer searches each package in turn, up to the first that has a failure to show.
func (o *options) answer(ctx context.Context, questions []question, progress *trials.Progress) (*flake.Report, error) {
	var all *flake.Report
	var noTests error
	left := o.budget
	for i, q := range questions {
		r, err := q.answer(ctx, left/time.Duration(len(questions)-i), progress)
		if errors.Is(err, errNoTests) {
			noTests = err // a -run may select tests in only some of the packages
			continue
		}
		if err != nil {
			return nil, err
		}
		left -= time.Duration(r.Covered.Seconds * float64(time.Second))
		if r.Failed() {
			return r, nil
		}
		all = together(all, r)
		if ctx.Err() != nil {
			break
		}
	}
	if all == nil {
		return nil, noTests
	}
	return all, nil
}

// together sums up the searches that found nothing.
func together(all, r *flake.Report) *flake.Report {
	if all == nil {
		return r
	}
	all.Package += ", " + r.Package
	all.Test = ""
	all.Notes = append(all.Notes, r.Notes...)
	all.Covered.Add(r.Covered)
	return all
}

var errNoTests = errors.New("no test ran")

func (q question) answer(
	ctx context.Context, budget time.Duration, progress *trials.Progress,
) (r *flake.Report, err error) {
	project, err := trials.Load(q.test)
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, trial.Remove(dir.Path), dir.Remove()) }()
	runner, err := trials.New(ctx, trials.Config{
		Test: q.test, Project: project, Budget: budget, Scratch: dir.Path, Progress: progress.Show,
	})
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("interrupted during the build")
	}
	if err != nil {
		return nil, err
	}
	a := search.Why(search.Question{
		Failure: q.failure, Test: q.failed, Shuffle: cmp.Or(runner.Shuffle(), q.shuffle), Selects: runner.Selects,
	}, runner)
	a.Covered.Seconds = runner.Spent().Round(100 * time.Millisecond).Seconds()
	a.Covered.Interrupted = ctx.Err() != nil && a.Covered.LeftOut != nil
	if err := runner.Close(); err != nil {
		return nil, err
	}
	switch {
	case a.NoTests:
		return nil, fmt.Errorf("%w in %s: the command selects none, or each was skipped", errNoTests, q.pkg.ImportPath)
	case a.Covered.Runs == 0 && ctx.Err() != nil:
		return nil, errors.New("interrupted before the first run had ended")
	case a.Covered.Runs == 0:
		const format = "the tests of %s did not end once in %v; choose fewer with -run, or give a longer --budget"
		return nil, fmt.Errorf(format, q.pkg.ImportPath, budget.Round(time.Millisecond))
	}
	return q.report(a, project), nil
}
