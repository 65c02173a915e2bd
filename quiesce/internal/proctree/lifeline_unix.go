//go:build linux || darwin

package proctree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lifelineVariable gives a command its end of the lifeline, as "DESCRIPTOR INODE".
const lifelineVariable = "QUIESCE_LIFELINE"

// A lifeline is the launcher's end of a pipe to which nothing is written. It
// exists before the command does, and the system closes it when the launcher
// ends, so the command cannot miss that. Linux's parent-death signal would
// follow the launching thread instead, and macOS has none.
type lifeline struct {
	fd    int    // no os.File, which a collection could close
	inode uint64 // of the command's end
}

func newLifeline() (lifeline, *os.File, error) {
	var ends [2]int
	syscall.ForkLock.RLock() // no fork may come before close-on-exec is set
	err := unix.Pipe(ends[:])
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return lifeline{}, nil, os.NewSyscallError("pipe", err)
	}
	return lifeline{ends[1], pipeInode(ends[0])}, os.NewFile(uintptr(ends[0]), "lifeline"), nil
}

// pipeInode returns 0 unless fd is a pipe.
func pipeInode(fd int) uint64 {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFIFO {
		return 0
	}
	return st.Ino
}

func (l lifeline) variable(fd int) string {
	return fmt.Sprintf("%s=%d %d", lifelineVariable, fd, l.inode)
}

func (l lifeline) cut() { _ = unix.Close(l.fd) }

var errLauncherGone = errors.New("quiesce: the launching process has ended")

// Tie implements quiesce.Tie.
func Tie(grace time.Duration) (context.Context, bool) {
	// A process further down may have inherited the variable without the pipe.
	var fd int
	var inode uint64
	if _, err := fmt.Sscan(os.Getenv(lifelineVariable), &fd, &inode); err != nil || inode == 0 || pipeInode(fd) != inode {
		return context.Background(), false
	}
	if hasEnded(fd, 0) {
		die()
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		for !hasEnded(fd, -1) {
		}
		cancel(errLauncherGone)
		time.Sleep(grace)
		die()
	}()
	return ctx, true
}

// hasEnded reports whether a pipe has lost its writer. The timeout is poll's.
func hasEnded(fd, timeout int) bool {
	for {
		if n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, timeout); !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

func die() {
	if group, _ := unix.Getpgid(0); group == os.Getpid() {
		_ = unix.Kill(0, unix.SIGKILL)
	}
	os.Exit(1)
}
