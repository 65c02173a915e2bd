package linux

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/goproc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/procfs"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/trap"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// handle shows a call to the policy, or releases it if it cannot matter.
func (w *watcher) handle(call trap.Call) {
	// Go's unlinks matter only to a write that is held, and come in thousands.
	known := w.procs.byThread[call.Thread]
	unlinksFile := call.Kind == trap.Unlink && call.Flags&unix.AT_REMOVEDIR == 0
	byGo := known != nil && known.image.isGo && !known.stale && !known.Ended
	if unlinksFile && byGo && w.machine.Idle() && w.guard == nil {
		w.tree.Release(call.ID)
		return
	}
	w.held.add(call)
	p := w.procs.ofThread(call.Thread)
	if p == nil {
		w.release(call.ID)
		return
	}
	switch call.Kind {
	case trap.Exec:
		w.executes(p, call)
		return
	case trap.Exit:
		w.exits(p, call)
		return
	case trap.Truncate, trap.Touch:
		w.alters(p, call)
		w.release(call.ID)
		return
	case trap.Rename, trap.Symlink, trap.Mkdir:
		w.paths.forget()
	}
	if c, ok := w.translate(p, call); ok {
		if w.Witness != nil && (c.Op.IsWrite() || c.Op == trace.Rmdir) {
			w.witnessed[c.ID] = &c
			w.Witness.Saw(&c)
		}
		w.apply(w.machine.Call(&c))
	} else {
		w.release(call.ID)
	}
}

const (
	// The helper for Node opens this, followed by the milliseconds until the last of the user's timers, or -1.
	timersMarker = "/dev/null/afterclose-timers/"
	// timerSlack allows for the time that passes before the engine sees a wait, which makes it seem to end later.
	timerSlack = 100 * time.Millisecond
)

// translate does as little as it can for a call that the policy need not see.
func (w *watcher) translate(p *process, call trap.Call) (c trace.Call, matters bool) {
	memory := procfs.Memory(call.Thread)
	c.ID = call.ID
	c.Op = operation(call, memory)
	if p.unwatched || (p.toolchain && !c.Op.IsWrite()) {
		return c, false
	}
	name := fileName(call, memory)
	if c.Op == trace.Mkdir && name == trap.Marker {
		// An inner probe watches it, unless a signal has restarted the call of this one's launcher.
		p.unwatched = p.PID != w.tree.PID
		return c, false
	}
	if text, ok := strings.CutPrefix(name, timersMarker); ok {
		ms, _ := strconv.Atoi(text) // the helper has written it
		p.lastTimer = w.clock.now() + time.Duration(ms)*time.Millisecond
		if ms >= 0 {
			p.lastTimer += timerSlack
		}
		return c, false
	}
	c.Path = w.paths.resolve(p.PID, call.Thread, call.Path.Dir, name)
	if c.Path == "" {
		return c, false
	}
	if w.stops(p, call, c.Op, c.Path) || isRunnersOwn(c.Path) {
		return c, false
	}
	watched := w.machine.Watches(c.Path)
	mayBeTemp := (c.Op == trace.Mkdir || c.Op == trace.Rmdir) && !p.toolchain
	if !watched && !mayBeTemp {
		return c, false
	}
	var g goproc.Goroutine
	c.Actor, g, c.Site = w.actor(p, call.Thread, c.Op)
	if mayBeTemp {
		c.Temp = w.temps.classify(p, &c, call.Flags)
		c.Test = p.test(g)
		c.For = c.Test
	}
	switch {
	case call.Kind == trap.Stat && c.Within(trace.MkdirAll):
		// os.MkdirAll makes no mkdir call for a directory that it finds, but it
		// would have made one a moment later.
		c.Op = trace.Mkdir
	case c.Op == trace.Rename || c.Op == trace.Link:
		c.Source = w.paths.resolve(p.PID, call.Thread, call.Source.Dir, memory.Path(call.Source.Addr))
		if c.Op == trace.Rename && w.stopsMove(p, call, c.Source) {
			return c, false
		}
		p.opens.renamed(c.Source, c.Path)
	case call.Kind <= trap.Creat && c.IsGo() && !c.Within(trace.SelfClosing): // the kinds up to Creat open a file
		p.opens.add(p.PID, c.Path, c.Actor)
	}
	c.At = w.clock.now()
	mayBeIgnored := c.Op.IsWrite() && c.Temp == trace.NotTemp && !w.Ignore.Empty()
	if mayBeIgnored && w.Ignore.Covers(c.Path, grade.Culprit(c.Actor)) {
		return c, false
	}
	return c, watched || c.Temp != trace.NotTemp || c.Op == trace.Mkdir
}

func operation(call trap.Call, memory procfs.Memory) trace.Op {
	switch flags := call.Flags; call.Kind {
	case trap.OpenHow:
		var how [8]byte // flags is the first field of struct open_how
		memory.Read(flags, how[:])
		flags = binary.NativeEndian.Uint64(how[:])
		fallthrough
	case trap.Open:
		if flags&unix.O_CREAT != 0 {
			return trace.Create
		} else if flags&unix.O_DIRECTORY != 0 {
			return trace.List
		}
		return trace.Look
	case trap.Unlink:
		if flags&unix.AT_REMOVEDIR != 0 {
			return trace.Rmdir
		}
	}
	return [...]trace.Op{
		trap.Creat: trace.Create, trap.Stat: trace.Look, trap.Mkdir: trace.Mkdir, trap.Mknod: trace.Mknod,
		trap.Rename: trace.Rename, trap.Link: trace.Link, trap.Symlink: trace.Symlink, trap.Bind: trace.Bind,
		trap.Unlink: trace.Unlink, trap.Rmdir: trace.Rmdir,
	}[call.Kind]
}

// fileName returns the name that a call acts on, or "" if it has none.
func fileName(call trap.Call, memory procfs.Memory) string {
	if call.Kind != trap.Bind {
		return memory.Path(call.Path.Addr)
	}
	const familySize = 2 // sun_path follows sun_family in struct sockaddr_un
	address := make([]byte, min(uint32(call.Flags), unix.SizeofSockaddrUnix))
	if len(address) <= familySize || !memory.Read(call.Path.Addr, address) {
		return ""
	}
	if binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return ""
	}
	name, _, _ := bytes.Cut(address[familySize:], []byte{0}) // an abstract name starts with a zero
	return string(name)
}

// actor identifies who is making a call on a thread, and from what code.
func (w *watcher) actor(p *process, tid int, op trace.Op) (trace.Actor, goproc.Goroutine, uint64) {
	if rt := w.procs.runtime(p); rt != nil {
		g, pcs, err := rt.OnThread(tid, w.pcs[:0])
		w.pcs = pcs // to use its memory again
		if err == nil {
			stack, site := p.image.stack(g, pcs)
			return trace.Actor{Process: &p.Process, Thread: tid, Goroutine: named(g), Foreground: g.Test, Stack: stack}, g, site
		}
		if op.IsWrite() {
			w.gaps.unreadable(p, err)
		}
	}
	actor := trace.Actor{Process: &p.Process, Thread: tid, Foreground: tid == p.PID && !p.image.isGo}
	return actor, goproc.Goroutine{}, p.site + uint64(op)
}

func named(g goproc.Goroutine) trace.Goroutine { return trace.Goroutine{ID: g.ID, Addr: g.Addr} }

// executes notes who starts a program. A child that Go has forked is still on
// the stack of the goroutine that started it.
func (w *watcher) executes(p *process, call trap.Call) {
	parent := w.procs.of(p.Parent())
	if parent != nil && !p.executed && !parent.toolchain && !p.unwatched && w.procs.runtime(parent) != nil {
		if at, ok := blockedAt(call.Thread); ok {
			if g, pcs, err := parent.runtime.AtStack(at.SP, at.PC); err == nil {
				stack, _ := parent.image.stack(g, pcs)
				p.StartedBy = trace.Actor{
					Process: &parent.Process, Goroutine: named(g), Foreground: g.Test, Stack: stack, Test: parent.test(g),
				}
			}
		}
	}
	p.executed = true
	p.stale = true
	name := procfs.Memory(call.Thread).Path(call.Path.Addr)
	buildTool := parent != nil && parent.toolchain && isBuildTool(name)
	if buildTool || w.leavesPrivileged(w.paths.resolve(p.PID, call.Thread, call.Path.Dir, name)) {
		w.tree.Dismiss(call.ID)
		w.held.remove(call.ID)
		return
	}
	w.release(call.ID)
}

// leavesPrivileged reports whether a program must go unwatched in order to get its privilege.
// The kernel gives none to a traced program, or under the filter of an ordinary user.
func (w *watcher) leavesPrivileged(path string) bool {
	if os.Geteuid() == 0 || !isPrivileged(path) {
		return false
	}
	name := display.Safe(filepath.Base(path))
	const lost = " ran without its privilege, which the seccomp trap takes away\nUse --trap ptrace."
	switch {
	case w.tree.Mechanism == trap.Ptrace:
		w.gaps.note(name + " and all that it started were not watched, so that it could keep its privilege")
		return true
	case w.Hidden():
		w.gaps.note("in a hidden run, " + name + lost)
	default:
		w.gaps.doubt(name + lost)
	}
	return false
}

// isPrivileged reports whether a program is setuid or setgid, or has capabilities.
func isPrivileged(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	_, err = unix.Getxattr(path, "security.capability", nil)
	return err == nil || info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
}

// isBuildTool reports whether path names a step of a Go build, which starts
// nothing of the user's.
func isBuildTool(path string) bool {
	dir, name := filepath.Split(path)
	return strings.Contains(dir, "/pkg/tool/") && slices.Contains([]string{"compile", "link", "asm", "vet", "cgo"}, name)
}

// blockedAt returns the call of a trapped thread, which may take a moment more to go to sleep.
func blockedAt(tid int) (procfs.Syscall, bool) {
	for range 200 {
		if call, ok := procfs.SyscallOf(tid); ok || !proc.StatOf(tid).Lives {
			return call, ok
		}
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) // waking early does no harm
	}
	return procfs.Syscall{}, false
}

// exits learns what can only be learnt while a process lives.
func (w *watcher) exits(p *process, call trap.Call) {
	if !p.image.isGo {
		w.procs.discover(p.PID) // its children are about to lose their parent; Go's are known from their exec
	}
	p.Ended = true
	p.Passed = uint8(call.Flags) == 0 // only the low byte of a status reaches the parent
	if !p.Passed {
		for goroutine := range p.tests {
			p.noteOutcome(goroutine)
		}
	}
	w.exiting[call.Thread] = p
	actor := trace.Actor{Process: &p.Process, Thread: call.Thread}
	w.apply(w.machine.Call(&trace.Call{Actor: actor, ID: call.ID, At: w.clock.now(), Op: trace.Exit}))
}
