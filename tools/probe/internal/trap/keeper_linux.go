package trap

import (
	"io"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A seccomp filter cannot be removed, and with nobody listening its calls fail
// with ENOSYS. So a keeper process waits for the probe to finish, crash or be
// killed, and from then on lets every call through until the last process that
// carries the filter has ended.

// The keeper's descriptors.
const (
	keeperPipe = 3 + iota
	keeperListener
	keeperLedger
)

// startKeeper returns the ledger, a pipe to close when the keeper should take
// over, and the keeper's pid.
func startKeeper(fd listenerFD) (_ *ledger, pipe, pid int, err error) {
	memory, err := unix.MemfdCreate(keeperName, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, 0, 0, err
	}
	defer unix.Close(memory) //nolint:errcheck // the mapping stays
	if err := unix.Ftruncate(memory, int64(unsafe.Sizeof(ledger{}))); err != nil {
		return nil, 0, 0, err
	}
	shared, err := mapLedger(memory)
	if err != nil {
		return nil, 0, 0, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, 0, err
	}
	defer unix.Close(ends[0]) //nolint:errcheck // the keeper has its own
	// It holds none of the user's streams or directories, and its own session
	// shields it from signals meant for the job.
	in := uintptr(ends[0])
	pid, err = syscall.ForkExec(self, []string{keeperName}, &syscall.ProcAttr{
		Dir:   "/",
		Files: []uintptr{in, in, in, keeperPipe: in, keeperListener: uintptr(fd), keeperLedger: uintptr(memory)},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return shared, ends[1], pid, err
}

func mapLedger(fd int) (*ledger, error) {
	data, err := unix.Mmap(fd, 0, int(unsafe.Sizeof(ledger{})), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*ledger)(unsafe.Pointer(&data[0])), nil
}

// keep is the keeper's main function.
func keep() int {
	closeInherited()
	shared, err := mapLedger(keeperLedger)
	if err != nil {
		return statusFault
	}
	_, _ = io.Copy(io.Discard, os.NewFile(keeperPipe, "pipe")) // however it ends, the probe has gone

	const fd = listenerFD(keeperListener)
	for i := range shared {
		if shared[i].id != 0 {
			fd.answer(&shared[i])
		}
	}
	for polls := []unix.PollFd{{Fd: keeperListener, Events: unix.POLLIN}}; polls[0].Revents&(unix.POLLHUP|unix.POLLNVAL) == 0; {
		var n notification
		if ready, _ := unix.Poll(polls, -1); ready > 0 && polls[0].Revents&unix.POLLIN != 0 && fd.receive(&n) {
			fd.answer(&n)
		}
	}
	return 0
}

// closeInherited closes the descriptors that the probe's caller left open for
// the command, since that caller may be waiting for them to close.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // Start has checked /proc
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > keeperLedger && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// IsKeeper reports whether a command line is that of a keeper, this probe's or another's.
func IsKeeper(args []string) bool { return len(args) == 1 && args[0] == keeperName }
