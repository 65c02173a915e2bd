// Package hooks is the probe's side of the hooks engine. It has the go command
// build tests with package agent inside, and turns what that saves into findings.
package hooks

import (
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/outside"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
)

// Engine runs a command with the hooks in its Go tests.
type Engine struct {
	// Runner starts the command and watches its processes. If it is nil, that is done from outside.
	Runner engine.Engine
	// Assist says that the Runner traps calls on files, so that the hooks leave those to it.
	Assist bool
	// TrapsLater says that a hidden run will trap whatever the hooks could not see.
	TrapsLater bool

	// Building, if set, is called in place of the run's Progress while the standard library
	// may be compiling, and reports whether it still is.
	Building func(elapsed time.Duration, packages int) bool
}

// Run implements [engine.Engine].
func (e Engine) Run(config engine.Config) (*finding.Report, error) {
	session, err := Open(config, e.Assist)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	hooked := config
	hooked.Command, err = session.Prepare(config.Command)
	if err != nil {
		return nil, err
	}
	if e.Building != nil {
		hooked.Progress = func(elapsed time.Duration, directories, races int) {
			if packages, first := session.Compiled(); !first || !e.Building(elapsed, packages) {
				config.Progress(elapsed, directories, races)
			}
		}
	}
	runner := e.Runner
	if runner == nil {
		runner = outside.Engine{Explained: func() []string { return session.Results().Directories() }}
	}
	r, err := runner.Run(hooked)
	if r == nil {
		return nil, err
	}
	results := session.Results()
	results.AddTo(r)
	r.Command = config.Args
	results.sayWhatWasWatched(r, config.Command, e.Assist || e.TrapsLater)
	if results.Complete() {
		results.addLeads(r)
	}
	if config.Census != census.Off {
		session.addLeftovers(r, results)
	}
	switch {
	case r.Status == 0, r.Interrupted:
	case config.Limits.Spare:
		results.doubtDelays(&r.Delays)
	default:
		results.doubtDelays(&r.Doubts)
	}
	return r, err
}

// sayWhatWasWatched names the engines that take part, and owns up if none does.
// With traps, the syscall engine is there too: in this run, or in a hidden one.
func (results *Results) sayWhatWasWatched(r *finding.Report, command engine.Command, traps bool) {
	hooked := results.Complete()
	switch {
	case traps && hooked:
		r.Engine = "syscall+hooks"
		r.Unwatched = nil
	case hooked:
		r.Engine = "hooks"
		r.Unwatched = []string{engine.WithoutTraps}
	case !traps:
		r.Engine = "hooks"
		r.Unwatched = []string{engine.WithNeither}
	}
	if command.GoTest != nil && !command.GoTest.RunsTests() {
		return
	}
	// A test binary that the hooks do not fit has run, but nothing has watched it yet.
	passedUnheard := len(results.outcomes) == 0 && r.Status == 0
	if traps && !results.assist && (results.missing != "" || passedUnheard) {
		r.Suspect = true
		r.Doubts = nil // the hidden run has its say
		return
	}
	if command.GoTest != nil || hooked {
		results.doubtIfNoneRan(r)
	}
	// With neither engine, no write was seen. A doubt that is there already says as much.
	if !results.assist && !hooked && len(r.Doubts) == 0 {
		text := "no test ran with the hooks, so no write was held\n" + whyNoHooks(command)
		r.Doubts = []finding.Doubt{{Text: text, Outside: true}}
	}
}

// whyNoHooks explains a run in which no test was heard from.
func whyNoHooks(command engine.Command) string {
	switch {
	case command.GoTest != nil:
		return "The tests did not build, or did not start."
	case command.TestBinary:
		return "Run probe go test, or build the binary with probe go test -c. " +
			"Under Bazel, add --extra_toolchains=@afterclose//tools:hooks."
	}
	return "Only a directory that came back, or a process that stayed, could be seen. " +
		"The syscall engine, on Linux, sees any program's writes."
}
