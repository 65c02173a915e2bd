package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/support/secret"
)

const usage = `Usage: agentfix chat [-settings FILE] [-grace TIME] [-owned] DIR
       agentfix serve [-settings FILE] [-grace TIME] DIR

Chat serves the agent in DIR, and runs a turn for each line of input. With -owned
the host is a child process. Serve prints a loopback address, and serves there.
FILE holds JSON, such as {"name": "scout"}. TIME is how long a host process may
take to shut down.
`

var errUsage = errors.New("see agentfix -help")

type options struct {
	dir, settings string
	grace         time.Duration
	owned         bool
}

func main() {
	switch err := run(os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case err != nil:
		fmt.Fprintln(os.Stderr, "agentfix:", secret.New(os.Environ(), os.Args).Text(err.Error()))
		if errors.Is(err, errUsage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run(args []string) error {
	command, o, err := parse(args)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program := func(args ...string) *exec.Cmd {
		cmd := exec.Command(self, args...)
		cmd.Stderr = os.Stderr
		return cmd
	}
	switch command {
	case "serve":
		return runHost(o, program)
	case "worker":
		exitWithLauncher()
		return work(os.Stdin, os.Stdout)
	case "index":
		exitWithLauncher()
		return index(o.dir)
	}
	ctx, stop := untilSignal(context.Background())
	defer stop()
	return unlessStopped(ctx, chat(ctx, o, program, interruptible(ctx, os.Stdin), os.Stdout))
}

// unlessStopped returns the error of a Setup, unless that only says that the program was asked to stop.
func unlessStopped(ctx context.Context, err error) error {
	if err == context.Cause(ctx) { //nolint:errorlint // errors.Is would also hide a failed Close that is joined to it
		return nil
	}
	return err
}

func parse(args []string) (command string, o options, err error) {
	flags := flag.NewFlagSet("agentfix", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		return "", o, errors.Join(err, fmt.Errorf("want chat or serve; %w", errUsage))
	}
	command = flags.Arg(0)
	args = flags.Args()[1:]
	switch command {
	case "worker":
		return command, o, nil
	case "chat":
		flags.BoolVar(&o.owned, "owned", false, "")
	case "serve", "index":
	default:
		return "", o, fmt.Errorf("no command is called %q; %w", command, errUsage)
	}
	flags.StringVar(&o.settings, "settings", "", "")
	flags.DurationVar(&o.grace, "grace", shutdownGrace, "")
	if err := flags.Parse(args); err != nil {
		return "", o, fmt.Errorf("%w; %w", err, errUsage)
	}
	o.dir = flags.Arg(0)
	if flags.NArg() != 1 {
		return "", o, fmt.Errorf("want one directory, after the flags; %w", errUsage)
	}
	if o.grace <= 0 {
		return "", o, fmt.Errorf("want a positive -grace; %w", errUsage)
	}
	return command, o, nil
}

// untilSignal also keeps a closed standard output from ending the process before
// it has closed: the write fails instead.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
}

// exitWithLauncher is for a process that has nothing to close.
func exitWithLauncher() {
	ctx, _ := quiesce.Tie(0)
	context.AfterFunc(ctx, func() { os.Exit(0) })
}

// interruptible returns a reader that fails once ctx ends. Nothing can end a read
// of a terminal, so its goroutine is the one that no owner holds. It only reads.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}
