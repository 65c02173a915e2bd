//go:build linux || darwin

package outside

import (
	"crypto/rand"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/proctable"
)

// marked recognises descendants by a variable in their environment. A process
// group would take the command away from its terminal, and can be left.
type marked struct {
	entry string
}

// newSystem also returns what the command's environment must hold. The random
// part is the variable's name, so that a probe inside a probe keeps both marks.
func newSystem() (system, []string) {
	entry := "AFTERCLOSE_RUN_" + rand.Text() + "=1"
	return marked{entry}, []string{entry}
}

// list leaves out what is older than the probe.
func (marked) list() (younger []process, err error) {
	all, err := proctable.List()
	self, _ := proctable.LookUp(os.Getpid())
	for _, p := range all {
		if p.Started >= self.Started {
			younger = append(younger, process{id: identity{p.PID, p.Started}, parent: p.Parent})
		}
	}
	return younger, err
}

func (s marked) inspect(id identity) (args []string, marked bool) {
	args, env := proctable.Startup(id.pid)
	// Nothing can be read in the middle of an exec, which is just where a shell's
	// last background job is when the shell exits.
	for end := time.Now().Add(grace); len(args) == 0 && proctable.MayBeInExec(id.pid) && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
		args, env = proctable.Startup(id.pid)
	}
	return args, slices.Contains(env, s.entry)
}

// end checks the identity after FindProcess, which on Linux pins the process.
// On macOS nothing can, and an instant is left between the check and the signal.
func (marked) end(id identity, force bool) bool {
	target, err := os.FindProcess(id.pid)
	if err != nil {
		return false
	}
	defer target.Release() //nolint:errcheck // it only closes a descriptor
	sig := syscall.SIGTERM
	if force {
		sig = syscall.SIGKILL
	}
	p, lives := proctable.LookUp(id.pid)
	return lives && p.Started == id.started && target.Signal(sig) == nil
}

func (marked) close() {}

// interruption returns the signal that ended a command, if it asks a run to end.
func interruption(status syscall.WaitStatus) os.Signal {
	if sig := status.Signal(); sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGHUP || sig == syscall.SIGQUIT {
		return sig
	}
	return nil
}
