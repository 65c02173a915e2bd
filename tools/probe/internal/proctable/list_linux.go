package proctable

import (
	"os"
	"strconv"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/procfs"
)

// List returns the living processes, without the kernel's threads.
func List() (all []Process, err error) {
	if err := procfs.Check(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, lives := LookUp(pid); lives {
				all = append(all, p)
			}
		}
	}
	return all, err
}

// LookUp returns one process, if it lives.
func LookUp(pid int) (p Process, lives bool) {
	stat := procfs.StatOf(pid, pid)
	return Process{PID: pid, Parent: stat.Parent, Started: int64(stat.Started)}, !stat.Dead() && !stat.Kernel
}

// Startup returns a process's arguments and environment. It returns no arguments
// if an exec has hidden the environment.
func Startup(pid int) (args, env []string) {
	env, args = procfs.Environ(pid), procfs.Args(pid)
	if len(env) == 0 {
		env = procfs.Environ(pid) // the exec may have finished between the two
	}
	return args, env
}

// MayBeInExec tells a process in the middle of an exec from one at rest that has
// no arguments either.
func MayBeInExec(pid int) bool {
	state := procfs.StatOf(pid, pid).State
	return state == 'R' || state == 'D'
}

// Command returns a process's arguments or, failing that, its name.
func Command(pid int) []string {
	if args := procfs.Args(pid); len(args) > 0 {
		return args
	}
	name, err := os.ReadFile(procfs.Path(pid, "comm"))
	if err != nil {
		return nil
	}
	return []string{strings.TrimSuffix(string(name), "\n")}
}
