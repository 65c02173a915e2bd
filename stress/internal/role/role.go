// Package role lets an executable run itself as a helper process, so that the
// runner and the library need no second program.
//
// A helper takes over in its package's init function, before main or any test.
package role

import (
	"fmt"
	"os"
	"os/exec"
)

const variable = "AFTERCLOSE_STRESS_ROLE"

// A Role is a kind of helper.
type Role string

// Setting returns the entry of an environment that makes this executable play r.
func (r Role) Setting() string { return variable + "=" + string(r) }

// Command returns a command that plays r.
func (r Role) Command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := exec.Command(self, args...)
	if err != nil {
		cmd.Err = err
	}
	// The race detector would sleep for a second at exit.
	cmd.Env = append(os.Environ(), r.Setting(), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	return cmd
}

// Play runs f and exits, if this process was started to play r.
func (r Role) Play(f func(args []string) error) {
	if os.Getenv(variable) != string(r) {
		return
	}
	// During init, this goroutine is locked to its thread, which makes it slow to wake.
	result := make(chan error)
	go func() {
		_ = os.Unsetenv(variable) // it is set, so its name is valid
		result <- f(os.Args[1:])
	}()
	if err := <-result; err != nil {
		fmt.Fprintf(os.Stderr, "stress: %s: %v\n", r, err)
		os.Exit(1)
	}
	os.Exit(0)
}
