package outside

import (
	"os"

	"golang.org/x/sys/unix"
)

// zombie is SZOMB in sys/proc.h.
const zombie = 5

func listProcesses() (all []process, err error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		if p, lives := fromKinfo(&infos[i]); lives {
			all = append(all, p)
		}
	}
	return all, os.NewSyscallError("sysctl kern.proc.all", err)
}

func lookUp(pid int) (p process, lives bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromKinfo(info)
}

func fromKinfo(info *unix.KinfoProc) (p process, lives bool) {
	id := identity{int(info.Proc.P_pid), info.Proc.P_starttime.Nano()}
	return process{id: id, parent: int(info.Eproc.Ppid)}, info.Proc.P_stat != zombie
}

func startup(pid int) (args, env []string) {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // refused for another user's process
	return parseProcargs(data)
}

// mayBeInExec tells such a process from another user's, which cannot be read either.
func mayBeInExec(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat != zombie && int(info.Eproc.Ucred.Uid) == os.Geteuid()
}
