package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/outfile"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/hidden"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/stresslink"
)

// probe runs a command under watch, reports, and returns the exit status.
func (o *options) probe(args []string) (status int, err error) {
	args, err = bazelCommand(args)
	if err != nil {
		return cmdline.StatusFault, err
	}
	if err := returnToCaller(); err != nil {
		return cmdline.StatusFault, err
	}
	o.partial = isPartial(args, o.baseline.Name)
	if len(args) == 0 {
		args, err = gocmd.Default()
		if err != nil {
			return cmdline.StatusFault, err
		}
	}
	outputName := cmp.Or(o.json, finding.BazelOutputs())
	output := outfile.Output{Flag: "--json", Name: outputName, Sort: outfile.Report("probe")}
	// This comes first, since after a slip the command is not what the user meant.
	if err := output.Check(cmdline.Typed("probe", os.Args[1:])); err != nil {
		return cmdline.StatusFault, err
	}
	if err := o.readKnown(); err != nil {
		return cmdline.StatusFault, err
	}
	path, status, err := cmdline.LookPath(args[0])
	if err != nil {
		return status, err
	}
	scratch.Sweep(os.TempDir())
	var saved outfile.File
	if output.Name != "" {
		saved, err = output.Create()
		if err != nil {
			return cmdline.StatusFault, fmt.Errorf("cannot save the report: %w", err)
		}
	}
	r, err := o.watch(newCommand(path, args))
	stresslink.Send(r)
	if output.Name != "" {
		if saveErr := finding.Save(saved, r); saveErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot save the report: %w", saveErr))
		}
	}
	if number, ok := r.CutShortBy.(syscall.Signal); ok && r.Status == 0 {
		return engine.Signalled + int(number), err
	}
	if r.Status == 0 && err == nil && o.failOn != "never" && r.Has(finding.Severity(o.failOn)) {
		return cmdline.StatusFailed, nil
	}
	return r.Status, err
}

// newCommand works out, once, what the engines need to know of a command.
func newCommand(path string, args []string) engine.Command {
	_ = os.Unsetenv(agent.Variable) // an outer probe's hooks are not this one's
	args = gocmd.UncachedArgs(args)
	return engine.Command{
		Path: path, Args: args, Env: gocmd.UncachedEnv(os.Environ()),
		GoTest: gocmd.Parse(args), TestBinary: gocmd.IsTestBinary(path),
	}
}

// watch runs the command under an engine, and prints the report. There is one to save even
// if the command was not started.
func (o *options) watch(command engine.Command) (*finding.Report, error) {
	config := engine.Config{
		Command: command, Limits: o.limits, Ignore: o.ignore, KillSurvivors: o.killSurvivors, Signals: catchSignals(),
	}
	if o.leaks {
		config.Census = census.Quick
	}
	terminal := isTerminal(os.Stderr)
	var progress *progress
	if terminal {
		progress = newProgress(os.Stderr)
		config.Progress = progress.running
	}
	r, err := o.chooseEngine(config, progress).Run(config)
	started := r != nil
	if !started {
		r = &finding.Report{Command: command.Args, Status: cmdline.StatusFault}
		r.Doubts = []finding.Doubt{{Text: err.Error()}}
	}
	hidden.JudgeLeaks(r, o.known)
	r.ShareOrigins()
	r.DropOpenByLateWrites()
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		return f.Tentative || o.ignore.CoversFinding(f)
	})
	var remarks []string
	if started && o.baseline.Name != "" {
		var updateErr error
		remarks, updateErr = o.applyBaseline(r, err != nil)
		err = errors.Join(err, updateErr)
	}
	r.Finish(o.ignore)
	r.Mask(os.Environ())
	if started {
		style := styleFor(os.Stderr)
		style.Verbose = o.verbose
		fmt.Fprint(os.Stderr, r.Text(style))
		deliver(remarks, os.Stderr, r)
	}
	return r, err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func styleFor(f *os.File) finding.Style {
	dir, _ := os.Getwd() // without it, paths are shown whole
	color := isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return finding.Style{Color: color, Summary: isTerminal(f), Dir: dir}
}
