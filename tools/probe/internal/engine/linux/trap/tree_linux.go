package trap

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/procfs"
)

// A Mechanism is a way to trap calls.
type Mechanism string

const (
	Seccomp Mechanism = "seccomp"
	Ptrace  Mechanism = "ptrace"
	None    Mechanism = "none" // traps nothing

	// Lives is Ptrace for the start, the signals and the end of each process, in place of its calls.
	Lives         Mechanism = "ptrace of processes"
	LivesAndCalls Mechanism = "ptrace of processes and calls"
)

// self names this executable, even after it has been replaced or removed.
const self = "/proc/self/exe"

// A Tree is a command and its descendants, orphans included.
//
// Starting one makes this process a subreaper that waits for all its children,
// so a process can have only one Tree and no other children. The goroutine that
// starts it must be locked to its thread, and make all the calls.
type Tree struct {
	backend
	PID       int // of the command
	Mechanism Mechanism
	Status    *unix.WaitStatus // nil until the command has ended
	Yielded   bool             // part of the tree was left to a debugger
	Orphans   map[proc.ID]bool // under None, all that this process has adopted
	keeper    keeper
}

// Helper returns the pid of a child that is not the command's, or 0.
func (t *Tree) Helper() int { return t.keeper.pid }

type backend interface {
	// Next returns a trapped call. It returns false when timeout has passed, or
	// sooner if a process has ended.
	Next(timeout time.Duration) (Call, bool)
	// Release lets a call go on. Each is released once, even if its thread has died.
	Release(id uint64)
	// Dismiss releases a call and, if that saves time, stops watching its thread.
	Dismiss(id uint64)
	// Waiting reports whether a call's thread is still waiting to be released.
	Waiting(id uint64) bool
	// Close stops watching. Whatever still runs goes on unhindered, at the
	// latest when this process exits.
	Close()
}

// Start runs the program at path under the first of the mechanisms that the
// system allows. The program inherits this process's descriptors.
func Start(path string, argv, env []string, mechanisms []Mechanism) (_ *Tree, err error) {
	if err := proc.Check(); err != nil {
		return nil, err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot adopt orphans: %w", err)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket for the launcher: %w", err)
	}
	launcher := socket(pair[0])
	defer func() {
		// Closing makes the launcher exit, so on success the socket stays open.
		if err != nil {
			_ = unix.Close(pair[0])
		}
	}()

	// The socket keeps its number, so that it displaces nothing that the command inherits.
	t := new(Tree)
	_, err = unix.FcntlInt(uintptr(pair[1]), unix.F_SETFD, 0)
	if err == nil {
		args := append([]string{launcherName, strconv.Itoa(pair[1]), path}, argv...)
		streams := []uintptr{os.Stdin.Fd(), os.Stdout.Fd(), os.Stderr.Fd()}
		t.PID, err = syscall.ForkExec(self, args, &syscall.ProcAttr{Env: env, Files: streams})
	}
	_ = unix.Close(pair[1])
	if err == nil {
		if mechanisms[0] == Seccomp {
			_ = t.keeper.start() // the two start side by side; an error shows when the keeper is needed
		}
		_, err = launcher.answer(0)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the launcher: %w", err)
	}
	if err := t.attach(launcher, mechanisms); err != nil {
		return nil, err
	}
	if err := t.prove(launcher); err != nil {
		t.Close()
		return nil, err
	}
	// Polls are tens of microseconds apart, which the default slack would double.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Microsecond), 0, 0, 0)
	return t, launcher.ask(askExec)
}

func (t *Tree) attach(launcher socket, mechanisms []Mechanism) error {
	var refusals strings.Builder
	for _, m := range mechanisms {
		var err error
		switch m {
		case Seccomp:
			t.backend, err = newListener(t, launcher)
		case Ptrace, Lives, LivesAndCalls:
			t.backend, err = newTracer(t, m)
		case None:
			t.backend = newReaper(t)
		}
		if err == nil {
			t.Mechanism = m
			return nil
		}
		t.keeper.kill()
		if errors.Is(err, errNoListener) {
			return err // a filter cannot be taken off, so no other mechanism can follow
		}
		fmt.Fprintf(&refusals, "\n  %s: %v%s", m, err, advice(m, err))
	}
	return fmt.Errorf("cannot watch system calls here:%s", refusals.String())
}

func advice(m Mechanism, err error) string {
	switch {
	case m == Seccomp && errors.Is(err, unix.EBUSY):
		return ". Another listener is installed, by an outer probe, a sandbox or WSL's mirrored networking: " +
			"run outside it, or allow ptrace"
	case m == Seccomp && errors.Is(err, unix.EINVAL):
		return ". It needs Linux 5.19 or later"
	case m == Seccomp:
		return ". A sandbox forbids it: in a container, allow the seccomp call or pass --security-opt seccomp=unconfined"
	default:
		return ". Run outside any debugger, set kernel.yama.ptrace_scope to 1 or 0, " +
			"or give the container --cap-add SYS_PTRACE"
	}
}

// prove checks that a call is trapped and that its arguments can be read.
// Without that, a blind probe would call every run clean.
func (t *Tree) prove(launcher socket) error {
	if t.Mechanism == None || t.Mechanism == Lives {
		return nil
	}
	if err := launcher.ask(askMarker); err != nil {
		return err
	}
	for t.Status == nil {
		if call, ok := t.Next(100 * time.Microsecond); ok {
			name := procfs.Memory(call.Thread).Path(call.Path.Addr)
			t.Release(call.ID)
			if name != Marker {
				return errors.New("cannot read the command's memory: set kernel.yama.ptrace_scope to 1 or 0, " +
					"or give the container --cap-add SYS_PTRACE")
			}
			return nil
		}
		if _, err := launcher.answer(unix.MSG_DONTWAIT); !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return fmt.Errorf("%s is allowed here but traps nothing, as under an emulator or gVisor: "+
		"run on a real Linux kernel, 5.3 or later", t.Mechanism)
}

// ended notes a process that has been waited for.
func (t *Tree) ended(pid int, status unix.WaitStatus) {
	switch {
	case pid == t.PID && t.Status == nil:
		t.Status = &status
	case pid == t.keeper.pid:
		t.keeper.pid = 0
	}
}

// Signal sends a signal to the command, unless it has ended. Until this process
// has waited for it, its pid cannot be reused.
func (t *Tree) Signal(sig syscall.Signal) {
	if t.Status == nil {
		_ = unix.Kill(t.PID, sig) // it may be exiting
	}
}

// A socket is one end of the connection to a helper process.
type socket int

func (s socket) ask(request byte) error {
	if err := unix.Send(int(s), []byte{request}, unix.MSG_NOSIGNAL); err != nil {
		return fmt.Errorf("lost the launcher: %w", err)
	}
	return nil
}

// answer returns the launcher's error, or any descriptors that it sent.
func (s socket) answer(flags int) ([]int, error) {
	errno := make([]byte, 1)
	control := make([]byte, unix.CmsgSpace(4)) // room for one descriptor
	n, controlLen, _, _, err := unix.Recvmsg(int(s), errno, control, flags|unix.MSG_CMSG_CLOEXEC)
	switch {
	case err != nil:
		return nil, err
	case n == 0:
		return nil, os.ErrProcessDone
	case errno[0] != 0:
		return nil, unix.Errno(errno[0])
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}
