// Package engine says what an engine is: a way to run a command and see what it does.
// It also holds what all of them do alike, with the processes that outlive the command.
// The engines themselves are in the folders below.
package engine

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// An Engine runs a command and watches it.
type Engine interface {
	// Run returns a report that is not yet finished, or nil if the command was not started.
	// With both a report and an error, the engine failed part of the way.
	Run(Config) (*finding.Report, error)
}

// A Command is what an engine runs.
type Command struct {
	Path string // of the program
	Args []string
	Env  []string

	GoTest     *gocmd.Command // Args taken apart, if they are a go test
	TestBinary bool           // the program seems to be a compiled Go test
}

// Config describes a run.
type Config struct {
	Command

	Limits        policy.Limits
	Ignore        finding.Ignore // writes that it covers are not held
	KillSurvivors bool
	Census        census.Manner // it takes the hooks

	// Journal is set if the user does not see this run. It must then leave the user's
	// files as they are, and none of its processes is a wanted daemon.
	Journal agent.Journal
	// Only, unless it is nil, lists the tests to run in each package. It takes the hooks.
	Only map[string][]string
	// Picked is like Only, for the helpers. It lists the tests to run in each file.
	Picked map[string][]string
	// Patience, unless it is 0, is how long a test with the hooks may do nothing before it is ended.
	Patience time.Duration
	// Keep, unless it is "", is a folder in which the hooks keep the test binaries that a hidden run may want.
	Keep string

	// Witness may be nil.
	Witness Witness
	// Signals carries the signals that the probe receives.
	Signals <-chan Signal
	// Progress, if set, is called about once a second.
	Progress func(elapsed time.Duration, directories, races int)
}

// Hidden reports whether the user does not see the run.
func (c Config) Hidden() bool { return c.Journal != "" }

// A Witness is told of what the syscall engine sees, as it happens.
type Witness interface {
	// Began takes a process that is seen for the first time.
	Began(*trace.Process)
	// Saw takes a call as it arrives, and may yet be held. Did is told of it next.
	Saw(*trace.Call)
	// Did takes a write or an rmdir in a directory that the program has made, as it goes on.
	// It is not made if its process has been killed meanwhile.
	Did(c *trace.Call, made bool)
}

// A Signal is a signal that reached the probe.
type Signal struct {
	os.Signal
	Forward bool // the command has not had it from the terminal
	Final   bool // it asks the run to end, so nothing is held after it
}

// What an engine cannot see, for the report's summary.
const (
	WithoutHooks = "late logs and writes behind a mutex"
	WithoutTraps = "writes by child processes and C code"
	WithNeither  = "who writes, as no Go test ran with the hooks"

	WithHelpersAlone = "writes that only a delay would make late, and those of other programs"
)

// Signalled is what a shell adds to the number of a signal that has ended a command.
const Signalled = 128

// ExitStatus returns a command's status as a shell shows it.
func ExitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return Signalled + int(status.Signal())
	}
	return status.ExitStatus()
}

// Interruption returns the signal that ended a command, if it asks a run to end. One that
// is sent to the whole job can end the command before the probe hears of it.
func Interruption(status syscall.WaitStatus) os.Signal {
	const controlCExit = 0xC000013A // STATUS_CONTROL_C_EXIT in Windows' ntstatus.h
	if uint32(status.ExitStatus()) == controlCExit {
		return os.Interrupt
	}
	switch sig := status.Signal(); sig {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT:
		return sig
	}
	return nil
}

// Program returns the name of a command line's program, without its folder or .exe.
func Program(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return strings.TrimSuffix(filepath.Base(args[0]), ".exe")
}
