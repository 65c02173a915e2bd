package linux

import (
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/trap"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// Every call that the policy holds needs a place in the trap's table of calls.
const _ = uint(trap.MaxHeld - policy.MaxHeld - 1)

// Supported reports whether this engine works on this system.
const Supported = true

// signalLatency is the longest that the loop sleeps.
const signalLatency = 20 * time.Millisecond

type watcher struct {
	engine.Config
	tree    *trap.Tree
	machine *policy.Machine
	procs   *table
	paths   resolver
	temps   tempDirs
	clock   clock
	held    heldCalls
	sleeps  map[int]sleep    // by thread
	exiting map[int]*process // by the thread that called exit

	witnessed map[uint64]*trace.Call // the held calls that the Witness is to hear of

	nextTick  time.Duration // no sooner than this, so that surveys cannot starve calls
	nextChore time.Duration
	started   time.Duration
	stoppedBy *engine.Signal

	pcs       []uint64 // a buffer
	removals  int
	openFiles []policy.OpenFile
	gaps      gaps

	guard     *agent.Guard // nil unless the run is hidden
	stoppedAt string       // the file that it has kept from being changed
}

// Run implements [engine.Engine]. If the probe itself fails, the command is left to end.
func (e Engine) Run(config engine.Config) (*finding.Report, error) {
	runtime.LockOSThread() // a tracer is a thread
	w := &watcher{
		Config: config, clock: newClock(), held: newHeldCalls(), sleeps: map[int]sleep{}, exiting: map[int]*process{},
		witnessed: map[uint64]*trace.Call{},
	}
	cache := images{}
	var err error
	w.tree, err = trap.Start(config.Path, config.Args, config.Env, e.mechanisms(config, cache))
	if err != nil {
		return nil, NoTrapError{err}
	}
	defer w.tree.Close()
	w.procs = newTable(w.tree, cache, &w.gaps)
	w.procs.witness = config.Witness
	w.temps = newTempDirs(config.Env, &w.paths)
	w.machine = policy.New(config.Limits, w)
	if config.Hidden() {
		w.guard = agent.NewGuard(config.Journal)
	}
	w.started = w.clock.now()
	w.nextChore = w.started + time.Second

	r := &finding.Report{Command: config.Args, Engine: "syscall"}
	if w.tree.Mechanism != trap.None {
		r.Trap = string(w.tree.Mechanism)
	}
	err = w.watch(r)
	if err != nil {
		w.standAside()
		r.Doubts = append(r.Doubts, finding.Doubt{Text: "the probe failed, and did not watch the rest of the run"})
	}
	r.Status = engine.ExitStatus(syscall.WaitStatus(*w.tree.Status))
	if config.GoTest != nil || config.TestBinary {
		r.Unwatched = []string{engine.WithoutHooks}
	}
	return r, err
}

// mechanisms returns the ways to trap calls, best first. Seccomp is faster, but it takes
// away setuid, and can interrupt a call of a program whose signal handlers lack SA_RESTART.
// Go's have it. Those of a child may not, which a gentle run must not risk.
func (e Engine) mechanisms(config engine.Config, images images) []trap.Mechanism {
	if e.Trap != "auto" {
		return []trap.Mechanism{trap.Mechanism(e.Trap)}
	}
	im := images.load(config.Path)
	isGo := im.isGo || config.TestBinary // which may come after a wrapper
	if config.Picked != nil || (isGo && (config.Limits.Mode != policy.Gentle || !im.mayStartProcesses())) {
		return []trap.Mechanism{trap.Seccomp, trap.Ptrace}
	}
	return []trap.Mechanism{trap.Ptrace, trap.Seccomp}
}

func (w *watcher) watch(r *finding.Report) (err error) {
	// Executables are mapped, and reading a truncated one faults.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error, please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	for w.tree.Status == nil {
		w.step(signalLatency)
	}
	survivors := w.awaitSurvivors()
	w.apply(w.machine.Stop(w.clock.now()))
	w.conclude(r, engine.Settle(w, survivors, w.Config))
	return nil
}

// standAside lets the command run to its end with nothing held.
func (w *watcher) standAside() {
	for id := range w.held.threads {
		w.tree.Release(id)
	}
	for w.tree.Status == nil {
		if call, ok := w.tree.Next(signalLatency); ok {
			w.tree.Release(call.ID)
		}
		w.passSignal()
	}
}

// step handles at most one call, and whatever has fallen due.
func (w *watcher) step(timeout time.Duration) {
	due, pending := w.machine.Due()
	due = max(due, w.nextTick)
	if pending {
		timeout = min(timeout, due-w.clock.now())
	}
	if call, ok := w.tree.Next(timeout); ok {
		w.handle(call)
	}
	now := w.clock.now()
	if pending && now >= due {
		w.apply(w.machine.Tick(now))
		after := w.clock.now()
		w.nextTick = after + (after-now)/2
	}
	if sig := w.passSignal(); sig != nil && sig.Final {
		w.stoppedBy = sig
		w.apply(w.machine.Stop(now))
	}
	if now >= w.nextChore {
		w.nextChore = now + time.Second
		w.procs.sweep()
		w.forgetSleeps(now)
		maps.DeleteFunc(w.exiting, func(_ int, p *process) bool { return !p.lives() })
		if w.Progress != nil {
			w.Progress(now-w.started, w.removals, len(w.machine.Result().Races))
		}
	}
}

func (w *watcher) passSignal() *engine.Signal {
	if len(w.Signals) == 0 {
		return nil
	}
	sig := <-w.Signals
	if number, ok := sig.Signal.(syscall.Signal); ok && sig.Forward {
		w.tree.Signal(number)
	}
	return &sig
}

func (w *watcher) apply(actions []policy.Action) {
	for _, action := range actions {
		if action.Inspect != nil {
			w.inspect(action.Inspect)
		} else {
			w.release(action.Release)
		}
	}
}

func (w *watcher) release(id uint64) {
	if c := w.witnessed[id]; c != nil {
		w.Witness.Did(c, w.tree.Waiting(id))
	}
	delete(w.witnessed, id)
	w.tree.Release(id)
	w.held.remove(id)
}

// heldCalls is the calls that have been trapped and not released.
type heldCalls struct {
	threads map[uint64]int // by call
	calls   map[int]uint64 // by thread
}

func newHeldCalls() heldCalls { return heldCalls{map[uint64]int{}, map[int]uint64{}} }

func (h heldCalls) add(c trap.Call) {
	h.threads[c.ID] = c.Thread
	h.calls[c.Thread] = c.ID
}

func (h heldCalls) remove(id uint64) {
	if tid := h.threads[id]; h.calls[tid] == id {
		delete(h.calls, tid)
	}
	delete(h.threads, id)
}

func (h heldCalls) has(tid int) bool {
	_, ok := h.calls[tid]
	return ok
}

// A clock reads CLOCK_MONOTONIC, which Go's timers are set by, without a system call.
type clock struct {
	start time.Time
	base  time.Duration
}

func newClock() clock {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // every Linux has this clock
	return clock{time.Now(), time.Duration(ts.Nano())}
}

// began returns when a process began, given the ticks since the boot that /proc/PID/stat shows.
// Unlike this clock, those go on while the system is suspended.
func (c clock) began(ticks int64) time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on both architectures
	var boot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &boot) // every Linux has this clock
	return c.now() - (time.Duration(boot.Nano()) - time.Duration(ticks)*tick)
}

func (c clock) now() time.Duration { return c.base + time.Since(c.start) }
