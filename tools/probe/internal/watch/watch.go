// Package watch is the syscall engine. It runs a command under package trap,
// turns the trapped calls into events for package policy, answers the policy's
// questions about the live program, and turns the outcome into a report.
package watch

import (
	"os"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
)

// Config describes a run.
type Config struct {
	Path string // of the program
	Args []string
	Env  []string

	Trap          string // "seccomp", "ptrace" or "auto"
	Limits        policy.Limits
	Ignore        report.Ignore // writes that it covers are not held
	KillSurvivors bool

	// Signals carries the signals that the probe receives.
	Signals <-chan Signal
	// Progress, if set, is called about once a second.
	Progress func(elapsed time.Duration, directories, races int)
}

// A NoTrapError says why the command could not be started with its calls trapped.
type NoTrapError struct{ error }

// A Signal is a signal that reached the probe.
type Signal struct {
	os.Signal
	Forward bool // the command has not had it from the terminal
	Final   bool // it asks the run to end, so nothing is held after it
}
