// Package shake is the command probe shake. It chooses tests (targets.go), and for each package makes a
// plain run and some shaken ones (suite.go, plans.go). Package search then explains what has failed (verdict.go).
package shake

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/outfile"
	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
	"github.com/afterclose/afterclose/tools/probe/internal/search/explain"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

//go:embed help.txt
var help string

const name = "probe shake"

// A session is one probe shake.
type session struct {
	*options
	test     *gocmd.Command
	progress *trials.Progress
	reader   *leak.Reader // nil without --leaks
	report   flake.Shaken
	found    map[baseline.Cause]bool
}

// Main runs probe shake, and returns its exit status. With an error, that is a fault.
func Main(args []string, style finding.Style, terminal bool) (status int, err error) {
	o := new(options)
	flags := o.flags()
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(help, flags.Help())
		return 0, nil
	case err != nil:
		return 0, fmt.Errorf("%w; see probe shake --help", err)
	}
	output := outfile.Output{Flag: "--json", Name: cmp.Or(o.json, finding.BazelOutputs()), Sort: outfile.Report("shake")}
	// The file comes first, since after a slip the command is not what the user meant.
	if err := cmp.Or(output.Check(cmdline.Typed(name, args)), o.check()); err != nil {
		return 0, err
	}
	if err := cmp.Or(o.baseline.Open(name, args, o.json), baseline.ReadIgnores(nil, &o.ignore)); err != nil {
		return 0, err
	}
	s := &session{options: o, progress: trials.NewProgress(os.Stderr, name, terminal), found: map[baseline.Cause]bool{}}
	targets, err := s.targets(flags.Args())
	if err != nil {
		return 0, err
	}
	var saved outfile.File
	if output.Name != "" {
		saved, err = output.Create()
		if err != nil {
			return 0, fmt.Errorf("cannot save the report: %w", err)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err = errors.Join(s.shakeAll(ctx, targets), s.finish())
	fmt.Print(s.report.Text(style))
	if output.Name != "" {
		if saveErr := finding.Save(saved, &s.report); saveErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot save the report: %w", saveErr))
		}
	}
	switch {
	case ctx.Err() != nil:
		return cmdline.StatusInterrupted, err
	case err == nil && s.report.HasFault():
		return cmdline.StatusFailed, nil
	}
	return 0, err
}

// shakeAll goes on after a package that does not build.
func (s *session) shakeAll(ctx context.Context, targets []target) (faults error) {
	s.report = flake.Shaken{
		Schema: finding.Schema, Kind: flake.ShakenKind, Command: s.test.Replace(""), Seed: s.seed,
		Shard: s.shard.Index, Shards: s.shard.Of, Flakes: []flake.Flake{},
	}
	if s.leaks {
		s.reader = new(leak.Reader)
	}
	if len(targets) == 0 && s.changed != "" && s.shard.Of <= 1 {
		s.report.Notes = []string{"no test, and no package that has one, has changed since " + s.changed}
	}
	for _, t := range targets {
		err := s.shake(ctx, t)
		if ctx.Err() != nil {
			s.report.Covered.Interrupted = true
			return faults
		}
		if err != nil {
			s.report.Unchecked = append(s.report.Unchecked, t.pkg.ImportPath)
			faults = errors.Join(faults, fmt.Errorf("%s: %w", t.pkg.ImportPath, err))
		}
	}
	// A shard, or a change, may well have only tests that skip.
	if faults == nil && s.report.Covered.Tests == 0 && !s.report.HasFault() && !s.isPartial() {
		return errors.New("no test ran: the command selects none, or each was skipped")
	}
	return faults
}

func (s *session) isPartial() bool { return s.changed != "" || s.shard.Of > 1 }

func (s *session) shake(ctx context.Context, t target) (err error) {
	const noLimit = 1000 * time.Hour // each run has its own
	test := trials.Only(s.test, t.pkg)
	project, err := trials.Load(test)
	if err != nil {
		return err
	}
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, trial.Remove(dir.Path), dir.Remove()) }()
	runner, err := trials.New(ctx, trials.Config{
		Test: test, Project: project, Budget: noLimit, Scratch: dir.Path, Leaks: s.reader, Deadlocks: true,
		InTurn:   test.Setting(os.Environ(), "p") == "1", // its tests may share a database
		Progress: func(activity string, runs int) { s.progress.Show(display.Safe(t.pkg.ImportPath+": "+activity), runs) },
	})
	if err != nil {
		return err
	}
	_, shuffle := test.Flag("shuffle")
	u := newSuite(runner, setting{
		tests: t.tests, shuffle: runner.Shuffle(), keepOrder: shuffle == "off", timeout: runner.Timeout(),
		runs: s.runs, seed: s.seed, knowsLeak: s.knowsLeak,
	})
	u.shake()
	err = runner.Close()
	v := verdict{session: s, suite: u, built: runner}
	v.explainer = explain.Explainer{Test: test, Package: t.pkg.ImportPath, Project: project}
	if err == nil {
		err = v.reach(ctx)
	}
	covered := u.coverage()
	covered.Seconds = runner.Spent().Seconds()
	s.report.Covered.Add(covered)
	return err
}

func (s *session) knowsLeak(f finding.Finding) bool {
	return s.ignore.CoversFinding(f) || s.baseline.Has(baseline.CauseOf(f, os.Environ()))
}

// finish takes out what the user knows of, and then the secrets.
func (s *session) finish() error {
	r := &s.report
	r.Findings = slices.DeleteFunc(r.Findings, s.ignore.CoversFinding)
	for _, f := range r.Findings {
		s.found[baseline.CauseOf(f, os.Environ())] = true
	}
	narrowing, _ := s.test.Flag("run skip short")
	remarks, err := s.baseline.Apply(baseline.Run{
		Found: s.found, WhyKeep: "a flake need not show in each run", Interrupted: r.Covered.Interrupted,
		Sought: func(cause baseline.Cause) bool {
			return cause.Kind() == baseline.FlakeKind && !s.isPartial() && narrowing == ""
		},
	})
	if err == nil {
		r.Findings = slices.DeleteFunc(r.Findings, s.knowsLeak)
		r.Flakes = slices.DeleteFunc(r.Flakes, func(f flake.Flake) bool {
			return s.baseline.Has(baseline.CauseOfFlake(f.Package, f.Test))
		})
	}
	r.Findings = leak.Merge(r.Findings)
	for _, seconds := range []*float64{&r.Covered.Seconds, &r.Covered.RunSeconds} {
		*seconds = math.Round(*seconds*1000) / 1000
	}
	r.Mask(os.Environ())
	for _, text := range remarks {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, strings.ReplaceAll(text, "\n", "\n  "))
	}
	return err
}
