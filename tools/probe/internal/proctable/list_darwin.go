package proctable

import (
	"os"

	"golang.org/x/sys/unix"
)

// zombie is SZOMB in sys/proc.h.
const zombie = 5

// List returns the living processes.
func List() (all []Process, err error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		if p, lives := fromKinfo(&infos[i]); lives {
			all = append(all, p)
		}
	}
	return all, os.NewSyscallError("sysctl kern.proc.all", err)
}

// LookUp returns one process, if it lives.
func LookUp(pid int) (p Process, lives bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return fromKinfo(info)
}

func fromKinfo(info *unix.KinfoProc) (p Process, lives bool) {
	p = Process{PID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid), Started: info.Proc.P_starttime.Nano()}
	return p, info.Proc.P_stat != zombie
}

// Startup returns a process's arguments and environment.
func Startup(pid int) (args, env []string) {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // refused for another user's process
	return parseProcargs(data)
}

// MayBeInExec tells a process in the middle of an exec from another user's,
// which cannot be read either.
func MayBeInExec(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat != zombie && int(info.Eproc.Ucred.Uid) == os.Geteuid()
}

// Command returns a process's arguments or, failing that, its name.
func Command(pid int) []string {
	if args, _ := Startup(pid); len(args) > 0 {
		return args
	}
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return nil
	}
	return []string{unix.ByteSliceToString(info.Proc.P_comm[:])}
}
