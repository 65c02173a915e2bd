package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/completion"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/why"
)

//go:embed help.txt
var help string

// maxDelay bounds --hold and --settle.
const maxDelay = time.Hour

type options struct {
	json          string
	failOn        string
	engine        string
	trap          string
	limits        policy.Limits
	leaks         bool
	gentle        bool
	force         string
	ignore        finding.Ignore
	ignoreFiles   []string
	baseline      baseline.Use
	partial       bool // the command is seen to leave out some tests
	replay        why.Replay
	killSurvivors bool
	verbose       bool
	version       bool
	completion    string
}

func (o *options) flags() cmdline.Flags {
	flags := cmdline.New()
	flags.StringVar(&o.json, "json", "", "save the report in `FILE`, or in a new file there if it is a folder")
	flags.Choice(&o.failOn, "fail-on", "the mildest finding that fails the run", "error", "warning", "never")
	flags.List(&o.ignore.Paths, "ignore-path", "ignore files whose path ends in `GLOB`, and all below them")
	flags.List(&o.ignore.Functions, "ignore-func", "ignore stacks with `TEXT` in a function's name")
	flags.List(&o.ignore.Programs, "ignore-program",
		"ignore programs and scripts named by `GLOB`, and what they start")
	flags.List(&o.ignore.Tests, "ignore-test", "ignore tests named by `GLOB`, and their subtests")
	flags.List(&o.ignoreFiles, "ignore-file", "read rules to ignore from `FILE`, besides any "+baseline.IgnoreName)
	o.baseline.Declare(flags)
	flags.BoolVar(&o.leaks, "leaks", false, "also report the goroutines, listeners and connections that Go tests leave")
	flags.BoolVar(&o.killSurvivors, "kill-survivors", false, "end the processes that outlive the command")
	flags.Time(&o.limits.Hold, "hold", 100*time.Millisecond,
		"hold a write for up to `TIME`, such as 1s, while its test sleeps or waits")
	flags.Time(&o.limits.Settle, "settle", time.Second,
		"let a removal wait up to `TIME` for a timer or a sleeping process")
	flags.BoolVar(&o.gentle, "gentle", false, "run nothing a second time: finds less, and forces nothing")
	flags.Choice(&o.force, "force", "force faults in the run that you see, with background work late or early",
		"hidden", "late", "early")
	flags.Choice(&o.engine, "engine", "how to watch", "auto", "syscall", "hooks")
	flags.Choice(&o.trap, "trap", "how the syscall engine stops calls", "auto", "seccomp", "ptrace")
	o.replay.Declare(flags)
	flags.BoolVar(&o.verbose, "verbose", false, "show the summary and notes of a clean run too; -v for short")
	flags.BoolVar(&o.verbose, "v", false, "")
	flags.BoolVar(&o.version, "version", false, "print the version")
	flags.StringVar(&o.completion, "completion", "",
		"print the script that completes probe's command lines in a shell: `bash|fish|zsh`")
	return flags
}

// parse splits a command line into the probe's options and the command to run.
func parse(args []string) (o *options, command []string, err error) {
	o = new(options)
	flags := o.flags()
	if err := flags.Parse(args); err != nil {
		return nil, nil, fmt.Errorf("%w; see probe --help", err)
	}
	command = flags.Args()
	own := args[:len(args)-len(command)]
	isNext := func(c completion.Command) bool { return len(command) > 0 && c.Name == command[0] }
	switch {
	case slices.ContainsFunc(subcommands, isNext) && !slices.Contains(own, "--"):
		err = fmt.Errorf("%q is a subcommand, and comes before all flags; to run the program, write probe -- %[1]s",
			command[0])
	case o.replay.IsWanted() && besideReplay(flags) != "":
		err = fmt.Errorf("a replay only pauses, and watches nothing, so it cannot go with --%s", besideReplay(flags))
	case o.gentle && o.force != "hidden":
		err = errors.New("--gentle forces nothing, so it cannot go with --force")
	case o.leaks && o.engine == "syscall":
		err = errors.New("--leaks needs the hooks, so it cannot go with --engine syscall")
	case o.baseline.Update && o.baseline.Name == "":
		err = errors.New("--update-baseline needs a file; write probe --baseline FILE --update-baseline COMMAND")
	case min(o.limits.Hold, o.limits.Settle) < time.Millisecond || max(o.limits.Hold, o.limits.Settle) > maxDelay:
		err = fmt.Errorf("--hold and --settle must lie between 1ms and %v", maxDelay)
	default:
		err = o.ignore.Check()
	}
	return o, command, err
}

// besideReplay returns a flag that was given and is not a replay's, or "".
func besideReplay(flags cmdline.Flags) (name string) {
	flags.Visit(func(f *flag.Flag) {
		if !why.IsReplayFlag(f.Name) && f.Name != "leaks" {
			name = f.Name
		}
	})
	return name
}
