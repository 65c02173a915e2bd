package linux

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/procfs"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/trap"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// stops ends a process of a hidden run if its call would change a file that must stay as it is.
func (w *watcher) stops(p *process, call trap.Call, op trace.Op, path string) bool {
	if call.Kind == trap.Open && call.Flags&(unix.O_WRONLY|unix.O_RDWR) != 0 {
		op = trace.Create
	}
	changes := op != trace.Look && op != trace.List
	return changes && w.guards(p, path) && !w.guard.Allows(op, path) && w.stop(p, call, path)
}

// alters shows the guard a call that changes a file and adds no name, which the policy need not see.
func (w *watcher) alters(p *process, call trap.Call) {
	if w.guard == nil || p.unwatched {
		return
	}
	path := w.paths.resolve(p.PID, call.Thread, call.Path.Dir, procfs.Memory(call.Thread).Path(call.Path.Addr))
	switch {
	case path == "": // it is by descriptor, and the guard has seen the opening
	case call.Kind == trap.Truncate:
		w.stops(p, call, trace.Create, path)
	case w.guards(p, path):
		w.guard.Touch(path)
	}
}

// stopsMove is stops for the old name of a rename.
func (w *watcher) stopsMove(p *process, call trap.Call, path string) bool {
	return w.guards(p, path) && !w.guard.AllowsMove(path) && w.stop(p, call, path)
}

func (w *watcher) guards(p *process, path string) bool {
	return w.guard != nil && (!p.toolchain || w.mayBeOutput(path))
}

func (w *watcher) stop(p *process, call trap.Call, path string) (stopped bool) {
	w.stoppedAt = path
	p.signal(unix.SIGKILL)
	// Under seccomp, a thread that is released before it wakes to the signal makes its call, and only then dies.
	for w.tree.Waiting(call.ID) {
		time.Sleep(100 * time.Microsecond)
	}
	return true
}

// mayBeOutput tells a file such as a script's -coverprofile from the go command's own, such as its cache.
func (w *watcher) mayBeOutput(path string) bool {
	dir, _ := os.Getwd() // without it, every file may be
	return w.GoTest == nil && strings.HasPrefix(path, w.paths.dir(dir)+"/")
}
