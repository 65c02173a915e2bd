package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
)

//go:embed help.txt
var help string

const examples = `  probe go test ./...
  probe go test -race -run TestGreeting ./hub
  probe bats test
  probe node --test
  probe --json report.json --fail-on warning -- ./run-tests.sh
  probe --ignore-path '*.lock' --ignore-program gpg-agent go test ./...
  go test -exec probe ./...
  bazel test --run_under=//tools:probe --nocache_test_results //...`

// The exit statuses that are not the command's.
const (
	statusFindings      = 1
	statusFault         = 125
	statusNotExecutable = 126
	statusNotFound      = 127
)

// maxDelay bounds --hold and --settle.
const maxDelay = time.Hour

type options struct {
	json          string
	failOn        choice
	engine        choice
	trap          choice
	limits        policy.Limits
	ignore        report.Ignore
	killSurvivors bool
	verbose       bool
}

func main() {
	status, err := run(os.Args[1:])
	if err != nil {
		for i, line := range strings.Split(err.Error(), "\n") {
			if i == 0 {
				line = "probe: " + line
			}
			fmt.Fprintln(os.Stderr, report.Safe(strings.ReplaceAll(line, "\t", "    ")))
		}
	}
	os.Exit(status)
}

func run(args []string) (status int, err error) {
	o := options{failOn: oneOf("error", "warning", "never"), engine: oneOf("auto", "syscall", "hooks"), trap: oneOf("auto", "seccomp", "ptrace")}
	cobra.MousetrapHelpText = ""
	command := &cobra.Command{
		Use:                   "probe [flags] [--] [COMMAND [ARG...]]",
		Long:                  help,
		Example:               examples,
		Version:               version(),
		DisableFlagsInUseLine: true,
		SilenceUsage:          true,
		SilenceErrors:         true,
		CompletionOptions:     cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(c *cobra.Command, args []string) (err error) {
			if len(args) > 0 && c.ArgsLenAtDash() != 0 && slices.Contains([]string{"stress", "rm", "report"}, args[0]) {
				return fmt.Errorf("%q is reserved as a subcommand: to run the program, write probe -- %[1]s", args[0])
			}
			if err := o.check(); err != nil {
				return err
			}
			status, err = o.probe(args)
			return err
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; see probe --help", err) })
	o.declare(command)
	command.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	if err = command.Execute(); err != nil && status == 0 {
		status = statusFault
	}
	return status, err
}

func (o *options) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.StringVar(&o.json, "json", "", "save the report in this `FILE`, or in a new file in this folder")
	flags.Var(&o.failOn, "fail-on", "the mildest finding that fails the run")
	flags.StringArrayVar(&o.ignore.Paths, "ignore-path", nil, "ignore files whose path ends in this `GLOB`, and all below them")
	flags.StringArrayVar(&o.ignore.Functions, "ignore-func", nil, "ignore Go stacks with this `TEXT` in a function's name")
	flags.StringArrayVar(&o.ignore.Programs, "ignore-program", nil, "ignore programs and scripts named by this `GLOB`, and what they start")
	flags.BoolVar(&o.killSurvivors, "kill-survivors", false, "end the processes that outlive the command")
	flags.DurationVar(&o.limits.Hold, "hold", 100*time.Millisecond, "how long to hold a write while its test sleeps or waits")
	flags.DurationVar(&o.limits.Settle, "settle", time.Second, "how long a removal waits for a timer or a sleeping process")
	flags.Var(&o.engine, "engine", "how to watch")
	flags.Var(&o.trap, "trap", "how the syscall engine stops calls")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show the summary and notes of a clean run too")
}

func (o *options) check() error {
	switch {
	case o.engine.value == "hooks":
		return errors.New("this version has no hooks engine: use --engine auto")
	case min(o.limits.Hold, o.limits.Settle) < time.Millisecond || max(o.limits.Hold, o.limits.Settle) > maxDelay:
		return fmt.Errorf("--hold and --settle must lie between 1ms and %v", maxDelay)
	}
	return o.ignore.Check()
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// A choice is a flag that takes one of a few words, the first by default.
type choice struct {
	value   string
	allowed []string
}

func oneOf(allowed ...string) choice { return choice{allowed[0], allowed} }

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("want one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}
