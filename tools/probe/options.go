package main

import (
	_ "embed"
	"errors"
	"flag" // pflag imports net, and so the C library, which costs a third more time to start
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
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
	ignore        report.Ignore
	killSurvivors bool
	verbose       bool
	version       bool

	given []string // the flags as they were typed
}

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("probe", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	list := func(values *[]string, name, usage string) {
		flags.Func(name, usage, func(value string) error {
			*values = append(*values, value)
			return nil
		})
	}
	choice := func(chosen *string, name, usage string, allowed ...string) {
		*chosen = allowed[0]
		flags.Func(name, fmt.Sprintf("%s: `%s`", usage, strings.Join(allowed, "|")), func(value string) error {
			if *chosen = value; !slices.Contains(allowed, value) {
				return fmt.Errorf("want one of %s", strings.Join(allowed, ", "))
			}
			return nil
		})
		flags.Lookup(name).DefValue = allowed[0]
	}
	flags.StringVar(&o.json, "json", "", "save the report in `FILE`, or in a new file there if it is a folder")
	choice(&o.failOn, "fail-on", "the mildest finding that fails the run", "error", "warning", "never")
	list(&o.ignore.Paths, "ignore-path", "ignore files whose path ends in `GLOB`, and all below them")
	list(&o.ignore.Functions, "ignore-func", "ignore Go stacks with `TEXT` in a function's name")
	list(&o.ignore.Programs, "ignore-program", "ignore programs and scripts named by `GLOB`, and what they start")
	flags.BoolVar(&o.killSurvivors, "kill-survivors", false, "end the processes that outlive the command")
	flags.DurationVar(&o.limits.Hold, "hold", 100*time.Millisecond, "hold a write for up to `TIME`, such as 1s, while its test sleeps or waits")
	flags.DurationVar(&o.limits.Settle, "settle", time.Second, "let a removal wait up to `TIME` for a timer or a sleeping process")
	flags.BoolVar(&o.limits.Gentle, "gentle", false, "delay nothing while a test sleeps or works: finds less, and spares tests that rely on time")
	choice(&o.engine, "engine", "how to watch", "auto", "syscall", "hooks")
	choice(&o.trap, "trap", "how the syscall engine stops calls", "auto", "seccomp", "ptrace")
	flags.BoolVar(&o.verbose, "verbose", false, "show the summary and notes of a clean run too; -v for short")
	flags.BoolVar(&o.verbose, "v", false, "")
	flags.BoolVar(&o.version, "version", false, "print the version")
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
	if o.given = own; len(own) > 0 && own[len(own)-1] == "--" {
		o.given = own[:len(own)-1]
	}
	switch {
	case len(command) > 0 && command[0] == "stress" && !slices.Contains(own, "--"):
		err = errors.New(`"stress" is a subcommand, and comes before all flags; to run the program, write probe -- stress`)
	case len(command) > 0 && slices.Contains([]string{"rm", "report"}, command[0]) && !slices.Contains(own, "--"):
		err = fmt.Errorf("%q is reserved as a subcommand: to run the program, write probe -- %[1]s", command[0])
	case min(o.limits.Hold, o.limits.Settle) < time.Millisecond || max(o.limits.Hold, o.limits.Settle) > maxDelay:
		err = fmt.Errorf("--hold and --settle must lie between 1ms and %v", maxDelay)
	default:
		err = o.ignore.Check()
	}
	return o, command, err
}

func usage() string {
	text := help
	new(options).flags().VisitAll(func(f *flag.Flag) {
		operand, meaning := flag.UnquoteUsage(f)
		meaning = strings.TrimSuffix(meaning, ": "+operand)
		if operand != "" && f.DefValue != "" {
			meaning += " (default " + f.DefValue + ")"
		}
		if meaning != "" {
			text += fmt.Sprintf("  --%s\n      %s\n", strings.TrimSpace(f.Name+" "+operand), meaning)
		}
	})
	return text
}
