package delay

import (
	"cmp"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/procfs"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/trap"
)

// Supported reports whether Run works on this system.
const Supported = true

const (
	// maxVisits are listed. A build that writes more files than this has no need of a pause at each.
	maxVisits = 10_000
	// longestWait is how late a signal for the command can be passed on.
	longestWait = 20 * time.Millisecond
)

type heldCall struct {
	id  uint64
	due time.Time
}

type visit struct {
	site string
	pid  int
}

type runner struct {
	Plan
	tree    *trap.Tree
	held    []heldCall // the first to go on is first
	names   map[int]string
	visited map[visit]bool
	visits  []Visit
}

// Run runs a command to its end. A process can do so once.
func Run(path string, args, env []string, plan Plan) (status int, visits []Visit, err error) {
	runtime.LockOSThread() // a tracer is a thread
	mechanism := trap.Lives
	for site := range plan.Pauses {
		plan.Files = plan.Files || strings.HasPrefix(site, Write)
	}
	if plan.Files {
		mechanism = trap.LivesAndCalls
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, unix.SIGTERM)
	tree, err := trap.Start(path, args, env, []trap.Mechanism{mechanism})
	if err != nil {
		return 0, nil, err
	}
	defer tree.Close()
	r := runner{Plan: plan, tree: tree, names: map[int]string{}, visited: map[visit]bool{}}
	for tree.Status == nil {
		r.step()
		if len(signals) > 0 && <-signals == unix.SIGTERM { // the terminal has given it an interrupt itself
			tree.Signal(unix.SIGTERM)
		}
	}
	return engine.ExitStatus(syscall.WaitStatus(*tree.Status)), r.visits, nil
}

func (r *runner) step() {
	for len(r.held) > 0 && !time.Now().Before(r.held[0].due) {
		r.tree.Release(r.held[0].id)
		r.held = r.held[1:]
	}
	wait := longestWait
	if len(r.held) > 0 {
		wait = min(wait, time.Until(r.held[0].due))
	}
	call, ok := r.tree.Next(wait)
	if !ok {
		return
	}
	pause := r.pauseFor(call)
	if pause == 0 {
		r.tree.Release(call.ID)
		return
	}
	r.held = append(r.held, heldCall{call.ID, time.Now().Add(pause)})
	slices.SortStableFunc(r.held, func(a, b heldCall) int { return a.due.Compare(b.due) })
}

func (r *runner) pauseFor(call trap.Call) time.Duration {
	site, pid := r.siteOf(call)
	if site == "" {
		return 0
	}
	pause := r.Pauses[site]
	if v := (visit{site, pid}); !r.visited[v] && len(r.visits) < maxVisits {
		r.visited[v] = true
		r.visits = append(r.visits, Visit{Site: site, Family: family(pid), Paused: pause > 0})
	}
	return pause
}

// siteOf returns "" for a call at which no pause is made.
func (r *runner) siteOf(call trap.Call) (site string, pid int) {
	switch call.Kind {
	case trap.Started:
		r.names[call.Thread] = nameOf(call.Thread)
		return r.ofChild(Start, call.Thread), call.Thread
	case trap.Signalled:
		pid = procfs.ProcessOf(call.Thread)
		return r.ofChild(Signal, pid), pid
	case trap.Ending: // of any thread, and only the first has a name
		defer delete(r.names, call.Thread)
		return r.ofChild(Exit, call.Thread), call.Thread
	case trap.Open:
		if call.Flags&unix.O_CREAT == 0 {
			return "", 0
		}
	case trap.Creat, trap.Mkdir, trap.Mknod, trap.Rename, trap.Link, trap.Symlink:
	default:
		return "", 0
	}
	name := procfs.Memory(call.Thread).Path(call.Path.Addr)
	if name == "" || name == trap.Marker || strings.HasPrefix(name, "/dev/") {
		return "", 0
	}
	return Write + steady(name), procfs.ProcessOf(call.Thread)
}

// ofChild leaves out the command itself, which nothing races with, and a fork that runs its parent's program.
func (r *runner) ofChild(prefix string, pid int) string {
	if pid == r.tree.PID || r.names[pid] == "" {
		return ""
	}
	return prefix + r.names[pid]
}

// nameOf returns "" for env, which only goes on to start the program.
func nameOf(pid int) string {
	args := proc.Args(pid)
	if len(args) == 0 || engine.Program(args) == "env" {
		return ""
	}
	return filepath.Base(cmp.Or(engine.Script(args, proc.Dir(pid)), args[0]))
}

func family(pid int) (pids []int) {
	for ; pid > 1 && pid != os.Getpid(); pid = proc.StatOf(pid).Parent {
		pids = append(pids, pid)
	}
	return pids
}
