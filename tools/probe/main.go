package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/cli"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/completion"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/inject"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/rm"
	"github.com/afterclose/afterclose/tools/probe/internal/shake"
	"github.com/afterclose/afterclose/tools/probe/internal/stresslink"
	"github.com/afterclose/afterclose/tools/probe/internal/why"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany"
)

func main() {
	status, err := run(os.Args[1:])
	if err != nil {
		cmdline.PrintError(os.Stderr, "probe", err, secret.New(os.Environ(), os.Args))
		status = cmp.Or(status, cmdline.StatusFault)
	}
	os.Exit(status)
}

// run returns the exit status. With an error, 0 stands for a fault of the probe's own.
func run(args []string) (status int, err error) {
	args, err = inject.Expand(os.Args[0], args)
	if err != nil {
		return cmdline.StatusFault, err
	}
	if len(args) > 0 {
		switch args[0] {
		case "why":
			return searchWith(why.Main, args[1:])
		case "shake":
			return searchWith(shake.Main, args[1:])
		case "stress":
			return stress(args[1:])
		case "rm":
			return subcommand(func() (bool, error) { return rm.Main(args[1:]) })
		case "report":
			return subcommand(func() (bool, error) { return report.Main(args[1:], os.Stdout, os.Stderr) })
		case inject.Argument:
			return toolexec(args[1:])
		case hiddenArgument:
			return 0, serveHidden()
		case whyany.Argument:
			return whyany.Serve(args[1:])
		case completion.Argument:
			return complete(args[1:])
		}
	}
	o, command, err := parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(help, new(options).flags().Help())
		return 0, nil
	case err != nil:
		return cmdline.StatusFault, err
	case o.version:
		fmt.Println("probe version", version())
		return 0, nil
	case o.completion != "":
		script, err := completion.Script(o.completion)
		fmt.Print(script)
		return 0, err
	case o.replay.IsWanted():
		if err := returnToCaller(); err != nil {
			return cmdline.StatusFault, err
		}
		return o.replay.Run(command, o.leaks, styleFor(os.Stderr))
	}
	return o.probe(command)
}

func searchWith(command func([]string, finding.Style, bool) (int, error), args []string) (status int, err error) {
	if err := returnToCaller(); err != nil {
		return cmdline.StatusFault, err
	}
	return command(args, styleFor(os.Stdout), isTerminal(os.Stderr))
}

func stress(args []string) (status int, err error) {
	// A script may call go test, whose cache must not answer for a run.
	if err := errors.Join(returnToCaller(), os.Setenv("GOFLAGS", gocmd.UncachedFlags(os.Environ()))); err != nil {
		return cmdline.StatusFault, err
	}
	if outputs := finding.BazelOutputs(); outputs != "" {
		args = append([]string{"--json=" + outputs, "--logs=" + outputs}, args...) // the user's own come later, and win
	}
	return cli.Main(args, stresslink.Probe()), nil
}

// subcommand runs one in the caller's directory, and turns its result into an exit status.
func subcommand(run func() (failed bool, err error)) (status int, err error) {
	if err := returnToCaller(); err != nil {
		return cmdline.StatusFault, err
	}
	switch failed, err := run(); {
	case err != nil:
		return cmdline.StatusFault, err
	case failed:
		return cmdline.StatusFailed, nil
	}
	return 0, nil
}

func toolexec(args []string) (status int, err error) {
	err = inject.Toolexec(args)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil // the tool has said why
	}
	return 0, err
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
