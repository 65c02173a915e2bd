package trap

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/quiesce/support/proc"
)

// A tracer is the ptrace back end.
//
// It stops at every system call and installs no filter. A filter would be
// faster, but it is silent beneath another probe's listener, and its calls fail
// once the tracer has gone. Without one, the kernel lets everything go on when
// this process ends, however it ends.
type tracer struct {
	tree    *Tree
	alarm   *alarm
	serial  uint64
	held    map[int]uint64 // the id of each held thread's call
	leaving map[int]int    // threads to let go of at their next stop, and who waits for that, or 0

	lives   bool                // it reports starts, signals and ends
	request int                 // how it resumes a thread: up to its next call, or only to its next event
	signals map[int]unix.Signal // that which each held thread is to get
}

// syscallInfo is struct ptrace_syscall_info in linux/ptrace.h, at a call's entry.
type syscallInfo struct {
	op     uint8
	arch   uint32
	_, _   uint64
	number uint64
	args   [6]uint64
}

// syscallStop is the signal of a stop at a system call, given PTRACE_O_TRACESYSGOOD.
const syscallStop = unix.SIGTRAP | 0x80

func ptrace(request, tid int, addr, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), addr, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func newTracer(t *Tree, m Mechanism) (backend, error) {
	var options uintptr = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK |
		unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	if m != Ptrace {
		options |= unix.PTRACE_O_TRACEEXIT
	}
	request := unix.PTRACE_SYSCALL
	if m == Lives {
		request = unix.PTRACE_CONT
	}
	// This is no raw call, since an outer probe may take its time over it.
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(t.PID), 0, options, 0, 0); errno != 0 {
		return nil, errno
	}
	if err := unix.PtraceInterrupt(t.PID); err != nil {
		return nil, err
	}
	alarm, err := newAlarm()
	if err != nil {
		return nil, fmt.Errorf("cannot make a timer: %w", err)
	}
	return &tracer{
		tree: t, alarm: alarm, held: map[int]uint64{}, leaving: map[int]int{},
		lives: m != Ptrace, request: request, signals: map[int]unix.Signal{},
	}, nil
}

func (t *tracer) Next(timeout time.Duration) (Call, bool) {
	options := unix.WALL
	if timeout <= 0 {
		options |= unix.WNOHANG
	} else {
		t.alarm.set(timeout)
	}
	// With no timeout, the stops that are pending are dealt with, but not a
	// whole stream of them.
	for end := time.Now().Add(max(timeout, 50*time.Microsecond)); time.Now().Before(end); {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, options, nil)
		if errors.Is(err, unix.ECHILD) && t.tree.Status != nil {
			time.Sleep(timeout)
		}
		if tid <= 0 {
			break
		}
		delete(t.held, tid)
		delete(t.signals, tid)
		if !status.Stopped() {
			t.left(tid)
			t.tree.ended(tid, status)
			if tid == t.tree.PID {
				break
			}
		} else if call, ok := t.stopped(tid, status); ok {
			return call, true
		}
	}
	return Call{}, false
}

// stopped returns the call that a thread has stopped at, or else resumes it.
func (t *tracer) stopped(tid int, status unix.WaitStatus) (Call, bool) {
	_, leaving := t.leaving[tid]
	event := int(status >> 16) // a PTRACE_EVENT value, or 0; see ptrace(2)
	switch sig := status.StopSignal(); {
	case sig == syscallStop:
		return t.entered(tid)
	case event == unix.PTRACE_EVENT_STOP && sig != unix.SIGTRAP && !leaving:
		_ = ptrace(unix.PTRACE_LISTEN, tid, 0, 0) // job control has stopped it, and it stays so
	case t.lives && event == unix.PTRACE_EVENT_EXEC:
		return t.hold(tid, Call{Kind: Started}), true
	case t.lives && event == unix.PTRACE_EVENT_EXIT:
		return t.hold(tid, Call{Kind: Ending}), true
	case event != 0:
		t.resume(tid, 0)
	case t.lives && isSent(sig):
		t.signals[tid] = sig
		return t.hold(tid, Call{Kind: Signalled}), true
	default:
		t.resume(tid, sig)
	}
	return Call{}, false
}

// isSent reports whether a signal is one that programs send each other.
func isSent(sig unix.Signal) bool {
	return slices.Contains([]unix.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}, sig)
}

func (t *tracer) hold(tid int, call Call) Call {
	t.serial++
	call.ID = t.serial<<32 | uint64(tid) // for threadOf
	call.Thread = tid
	t.held[tid] = call.ID
	return call
}

func (t *tracer) entered(tid int) (Call, bool) {
	var info syscallInfo
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno == 0 && info.op == unix.PTRACE_SYSCALL_INFO_ENTRY && info.arch == auditArch {
		if call, ok := decode(int(info.number), &info.args); ok {
			return t.hold(tid, call), true
		}
		if t.yield(tid, &info) {
			return Call{}, false
		}
	}
	t.resume(tid, 0)
	return Call{}, false
}

// yield makes way for a debugger in the tree, since a thread can have only one
// tracer. It reports whether the caller must wait until the way is clear.
func (t *tracer) yield(tid int, info *syscallInfo) (wait bool) {
	switch first := info.args[0]; {
	case info.number == unix.SYS_PTRACE && first == unix.PTRACE_TRACEME:
		t.leaving[tid] = 0
	case info.number == unix.SYS_PTRACE && (first == unix.PTRACE_ATTACH || first == unix.PTRACE_SEIZE):
		target := int(int32(info.args[1]))
		if _, taken := t.leaving[target]; taken || target == tid || unix.PtraceInterrupt(target) != nil {
			return false
		}
		t.leaving[target] = tid
		wait = true
	case info.number == unix.SYS_CLONE && first&unix.CLONE_UNTRACED != 0:
		// This is how LeakSanitizer starts the task that traces its own process.
		for _, thread := range proc.Threads(tid) {
			if thread == tid || unix.PtraceInterrupt(thread) == nil {
				t.leaving[thread] = 0
			}
		}
	default:
		return false
	}
	t.tree.Yielded = true
	return wait
}

// resume lets a stopped thread run. It fails only if the thread has been killed.
func (t *tracer) resume(tid int, sig unix.Signal) {
	if _, ok := t.leaving[tid]; !ok {
		_ = ptrace(t.request, tid, 0, uintptr(sig))
		return
	}
	_ = ptrace(unix.PTRACE_DETACH, tid, 0, uintptr(sig))
	t.left(tid)
}

// left notes that a thread is no longer traced.
func (t *tracer) left(tid int) {
	waiter := t.leaving[tid]
	delete(t.leaving, tid)
	if waiter != 0 {
		t.resume(waiter, 0)
	}
}

func threadOf(id uint64) int { return int(uint32(id)) }

func (t *tracer) Release(id uint64) {
	if tid := threadOf(id); t.held[tid] == id {
		delete(t.held, tid)
		t.resume(tid, t.signals[tid])
	}
}

func (t *tracer) Dismiss(id uint64) {
	if _, leaving := t.leaving[threadOf(id)]; !leaving && t.held[threadOf(id)] == id {
		t.leaving[threadOf(id)] = 0
	}
	t.Release(id)
}

func (t *tracer) Waiting(id uint64) bool {
	_, err := unix.PtraceGetEventMsg(threadOf(id)) // it works only on a stopped thread
	return err == nil && t.held[threadOf(id)] == id
}

func (t *tracer) Close() {
	t.alarm.stop()
	for _, id := range t.held {
		t.Dismiss(id)
	}
}
