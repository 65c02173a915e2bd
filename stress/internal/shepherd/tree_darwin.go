package shepherd

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func newTree() (*tree, error) { return new(tree), nil }

func (t *tree) isEmpty() bool { return len(t.members()) == 0 }

// members returns the command's process group, oldest first. Nothing here can
// adopt an orphan, so one that leaves the group is not seen.
func (t *tree) members() (living []member) {
	const zombie = 5 // SZOMB in sys/proc.h
	group, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", t.command)
	for _, p := range group {
		if p.Proc.P_stat == zombie {
			continue
		}
		m := member{pid: int(p.Proc.P_pid), started: uint64(p.Proc.P_starttime.Nano()), command: unix.ByteSliceToString(p.Proc.P_comm[:])}
		// It holds the number of arguments in four bytes, and then the executable's path.
		if startup, _ := unix.SysctlRaw("kern.procargs2", m.pid); len(startup) > 4 {
			m.executable, _, _ = strings.Cut(string(startup[4:]), "\x00")
		}
		living = append(living, m)
	}
	slices.SortFunc(living, func(a, b member) int { return cmp.Compare(a.started, b.started) })
	return living
}

// act cannot pin a process, so it checks that the pid is still m's just before.
func (*tree) act(m member, a action) {
	if p, err := unix.SysctlKinfoProc("kern.proc.pid", m.pid); err == nil && uint64(p.Proc.P_starttime.Nano()) == m.started {
		_ = unix.Kill(m.pid, a.signal()) // one that cannot be killed is reported when it stays
	}
}
