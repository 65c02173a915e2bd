package why

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/leak"
	"github.com/afterclose/afterclose/tools/probe/internal/search/explain"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/delay"
)

// A Replay is a command with some pauses, as probe why prints it.
type Replay struct{ plan pause.Plan }

// IsReplayFlag reports whether [Replay.Declare] adds a flag of this name.
func IsReplayFlag(name string) bool { return name == "pause" || name == "choose" || name == "one-cpu" }

// Declare adds the replay's flags to the probe's own.
func (r *Replay) Declare(flags cmdline.Flags) {
	add := func(prefix string) func(string) error {
		return func(spec string) error {
			rule, err := explain.ParseRule(prefix + spec)
			r.plan.Rules = append(r.plan.Rules, rule)
			return err
		}
	}
	flags.Func("pause", "replay what probe why found: only pause the tests at `PLACE`, such as a.go:12,for=20ms", add(""))
	flags.Func("choose", "in a replay, have a select take the arm at `FILE:LINE` if several are ready",
		add(pause.CasePrefix))
	flags.BoolVar(&r.plan.OneCPU, "one-cpu", false, "in a replay, run the tests on one processor")
}

// IsWanted reports whether any of the flags was given.
func (r *Replay) IsWanted() bool { return len(r.plan.Rules) > 0 || r.plan.OneCPU }

// Run runs a go test, and returns its exit status. With leaks, one that nothing can end fails it too.
func (r *Replay) Run(args []string, leaks bool, style finding.Style) (status int, err error) {
	var test *gocmd.Command
	if len(args) > 0 {
		test = gocmd.Parse(args)
	}
	if test == nil && len(args) > 0 && !leaks {
		return r.runAny(args)
	}
	if test == nil || !test.RunsTests() {
		return 0, errors.New("--pause, --choose and --one-cpu need a go test that runs tests")
	}
	for _, rule := range r.plan.Rules {
		if strings.HasPrefix(rule.Site, delay.Signal) || strings.HasPrefix(rule.Site, delay.Write) {
			return 0, fmt.Errorf("%s is for a command that is no go test; in Go, pause at a line", rule.Site)
		}
	}
	project, err := trials.Load(test)
	if err != nil {
		return 0, err
	}
	plan := r.plan
	plan.Rules = slices.Clone(plan.Rules)
	if leaks {
		plan.Census = census.Quick
	}
	dependencies := false
	for i := range plan.Rules {
		site := &plan.Rules[i].Site
		*site, err = explain.Resolve(*site, project)
		if err != nil {
			return 0, err
		}
		dependencies = dependencies || (explain.PackageOf(*site) != "" && !project.IsOwn(explain.PackageOf(*site)))
	}
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return 0, err
	}
	defer dir.Remove() //nolint:errcheck // a child of the tests may be saving there
	test, err = project.WithPlaces(test, dependencies, dir.Path)
	if err == nil {
		err = plan.Write(dir.Path)
	}
	if err != nil {
		return 0, err
	}
	// Vet has nothing to add to a replay, and would go through the whole standard library first.
	status, err = runGo(test.Replace("", "-vet=off"), dir.Path)
	if status != 0 || err != nil {
		return status, err
	}
	count, err := new(leak.Reader).Take(dir.Path)
	if err != nil {
		return 0, err
	}
	if showLeaks(count.Left, style) {
		return cmdline.StatusFailed, nil
	}
	return 0, r.checkTaken(plan, dir.Path)
}

// runAny is Run for a command that is no go test.
func (r *Replay) runAny(args []string) (status int, err error) {
	pauses := map[string]time.Duration{}
	for _, rule := range r.plan.Rules {
		if rule.For == 0 || rule.Hit != 0 || rule.In != "" || r.plan.OneCPU {
			break
		}
		pauses[rule.Site] = rule.For
	}
	if len(pauses) == 0 || len(pauses) < len(r.plan.Rules) {
		return 0, errors.New("--choose, --one-cpu, hit=, in= and a pause with no for= need a go test")
	}
	return whyany.Replay(args, pauses)
}

// showLeaks reports whether there is any. A replay is one run, so it cannot tell a worker that is started once.
func showLeaks(left []finding.Leftover, style finding.Style) bool {
	var report finding.Report
	for _, l := range left {
		if l.Stays {
			report.Findings = append(report.Findings, l.Finding)
		}
	}
	report.Finish(finding.Ignore{})
	report.Mask(os.Environ())
	for i := range report.Findings {
		fmt.Fprint(os.Stderr, "\n", report.Findings[i].Text(style))
	}
	return len(report.Findings) > 0
}

func runGo(args []string, dir string) (status int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // Windows refuses, but its console has done it
	cmd.Env = append(gocmd.UncachedEnv(os.Environ()), pause.Variable+"="+dir, agent.Variable+"=")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if ctx.Err() != nil {
		return cmdline.StatusInterrupted, nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// checkTaken keeps a pass from being taken for proof of a fix, when the fix has only moved the line.
func (r *Replay) checkTaken(plan pause.Plan, dir string) error {
	record, err := pause.TakeRecords(dir)
	if err != nil {
		return fmt.Errorf("cannot tell whether the pauses were made: %w", err)
	}
	for i, rule := range plan.Rules {
		prefix, _ := pause.Split(rule.Site)
		wasTaken := slices.ContainsFunc(record.Taken, func(taken pause.Taken) bool { return taken.Rule == rule })
		// After a fix, a select may rightly have no choice any more.
		if !wasTaken && prefix != pause.CasePrefix {
			const format = "the tests passed, but never came to a pause at %s. If the code has changed, run probe why again"
			return fmt.Errorf(format, explain.Spell(r.plan.Rules[i]))
		}
	}
	return nil
}
