package system

import (
	"encoding/binary"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func ownFiles() (map[uintptr]string, error) {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return nil, err
	}
	defer dir.Close() //nolint:errcheck // only read
	names, err := dir.Readdirnames(0)

	// x/sys takes the pointer as an integer, so its target must not move.
	path := new([unix.PathMax]byte)
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(path)
	files := map[uintptr]string{}
	for _, name := range names {
		fd, _ := strconv.Atoi(name) // every entry is a number
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(path)))); err == nil && uintptr(fd) != dir.Fd() {
			files[uintptr(fd)] = unix.ByteSliceToString(path[:])
		}
	}
	return files, err
}

// Processes returns those that have started since this one, without their Paths.
func Processes() ([]Process, error) {
	const zombie = 5 // SZOMB in sys/proc.h
	self, err := unix.SysctlKinfoProc("kern.proc.pid", os.Getpid())
	if err != nil {
		return nil, err
	}
	table, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Process
	for i := range table {
		if p := &table[i].Proc; p.P_stat != zombie && p.P_starttime.Nano() > self.Proc.P_starttime.Nano() {
			all = append(all, Process{PID: int(p.P_pid), Parent: int(table[i].Eproc.Ppid), Command: commandOf(p)})
		}
	}
	return all, err
}

func commandOf(p *unix.ExternProc) []string {
	// It holds a 32-bit count, the executable's path, the arguments and the environment.
	if data, err := unix.SysctlRaw("kern.procargs2", int(p.P_pid)); err == nil && len(data) > 4 {
		words := strings.FieldsFunc(string(data[4:]), func(r rune) bool { return r == 0 })
		if end := min(1+int(binary.NativeEndian.Uint32(data)), len(words)); end > 1 {
			return words[1:end]
		}
	}
	return []string{unix.ByteSliceToString(p.P_comm[:])}
}
