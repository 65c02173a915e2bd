package main

import (
	"errors"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/helped"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/hidden"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/hooks"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/inject"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

// chooseEngine returns what makes all the runs that the user has asked for.
func (o *options) chooseEngine(config engine.Config, progress *progress) engine.Engine {
	switch {
	case o.gentle:
		return inMode{o.oneRun(config, false, progress), policy.Gentle}
	case o.force == "late":
		return inMode{o.oneRun(config, true, progress), policy.Late}
	case o.force == "early":
		return inMode{o.oneRun(config, true, progress), policy.Early}
	}
	e := hidden.Engine{
		First: o.oneRun(config, false, progress), Hidden: o.runHidden,
		Known: o.known, Traps: o.canTrap(config), Flags: o.replayFlags(),
	}
	if progress != nil {
		e.Announce = progress.hidden
	}
	return e
}

// replayFlags returns those that decide how a fault is forced, where they are not the defaults.
func (o *options) replayFlags() (flags []string) {
	defaults := new(options)
	defaults.flags() // which sets them
	add := func(name, value, usual string) {
		if value != usual {
			flags = append(flags, name, value)
		}
	}
	add("--hold", o.limits.Hold.String(), defaults.limits.Hold.String())
	add("--settle", o.limits.Settle.String(), defaults.limits.Settle.String())
	add("--engine", o.engine, defaults.engine)
	add("--trap", o.trap, defaults.trap)
	return flags
}

func (o *options) canTrap(config engine.Config) bool {
	foreign := config.GoTest != nil && gocmd.Foreign() // an emulator's calls are not the tests'
	return linux.Supported && !foreign && o.engine != "hooks"
}

// oneRun returns the most that this system allows for a command, unless the user has
// chosen. Without traps, tests that have the hooks or the helpers are left to them.
func (o *options) oneRun(config engine.Config, traps bool, progress *progress) engine.Engine {
	base := o.baseEngine(config, traps, progress)
	chosen := o.gentle || o.engine != "auto" || o.trap != "auto" || config.Census != census.Off
	switch {
	case config.GoTest != nil, config.TestBinary:
		return base
	case !o.canTrap(config):
		return helped.Engine{Runner: base, Traps: helped.Never}
	case !traps && !chosen && helpers.IsRunner(config.Args, "."):
		return helped.Engine{Runner: linux.Engine{Trap: linux.NoTrap}, Traps: helped.Later}
	}
	return helped.Engine{Runner: base, Traps: helped.Now}
}

// baseEngine is oneRun without the helpers.
func (o *options) baseEngine(config engine.Config, traps bool, progress *progress) engine.Engine {
	syscalls := linux.Engine{Trap: o.trap}
	var hooksAlone hooks.Engine
	if progress != nil {
		hooksAlone.Building = progress.building
	}
	both := hooksAlone
	both.Runner = syscalls
	both.Assist = true
	untrapped := hooksAlone
	untrapped.Runner = linux.Engine{Trap: linux.NoTrap}
	untrapped.TrapsLater = !o.gentle

	isGoTest := config.GoTest != nil
	switch {
	case o.engine == "syscall":
		return syscalls
	case !o.canTrap(config):
		return hooksAlone
	case !traps && (isGoTest || config.Only != nil || (config.TestBinary && inject.HasHooks(config.Path))):
		return orHooksAlone{untrapped, hooksAlone}
	case (isGoTest || config.Only != nil) && o.trap == "auto":
		return orHooksAlone{both, hooksAlone}
	case isGoTest || config.TestBinary || config.Census != census.Off:
		// A test binary may well have no hooks to fall back on, and then the refusal says more.
		return both
	}
	return syscalls
}

// inMode makes a single run, in plain sight.
type inMode struct {
	engine engine.Engine
	mode   policy.Mode
}

func (e inMode) Run(config engine.Config) (*finding.Report, error) {
	config.Limits.Mode = e.mode
	config.Limits.Spare = e.mode == policy.Gentle
	return e.engine.Run(config)
}

// orHooksAlone falls back on the hooks where the syscall engine cannot run.
type orHooksAlone struct{ first, hooksAlone engine.Engine }

func (e orHooksAlone) Run(config engine.Config) (*finding.Report, error) {
	r, refusal := e.first.Run(config)
	if !errors.As(refusal, new(linux.NoTrapError)) {
		return r, refusal
	}
	r, err := e.hooksAlone.Run(config)
	if r != nil {
		r.Notes = append(r.Notes, finding.Doubt{Text: "only the hooks were used: " + refusal.Error()})
	}
	return r, err
}
