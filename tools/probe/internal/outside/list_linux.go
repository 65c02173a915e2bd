package outside

import (
	"os"
	"strconv"

	"github.com/afterclose/afterclose/tools/probe/internal/procfs"
)

func listProcesses() (all []process, err error) {
	if err := procfs.Check(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, lives := lookUp(pid); lives {
				all = append(all, p)
			}
		}
	}
	return all, err
}

func lookUp(pid int) (p process, lives bool) {
	stat := procfs.StatOf(pid, pid)
	return process{id: identity{pid, int64(stat.Started)}, parent: stat.Parent}, !stat.Dead()
}

// startup returns no arguments if an exec has hidden the environment.
func startup(pid int) (args, env []string) {
	env, args = procfs.Environ(pid), procfs.Args(pid)
	if len(env) == 0 {
		env = procfs.Environ(pid) // the exec may have finished between the two
	}
	return args, env
}

// mayBeInExec tells such a process from a kernel thread at rest, which has no
// arguments either.
func mayBeInExec(pid int) bool {
	state := procfs.StatOf(pid, pid).State
	return state == 'R' || state == 'D'
}
