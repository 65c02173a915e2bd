package linux

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/goproc"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/procfs"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/trap"
	"github.com/afterclose/afterclose/tools/probe/internal/inject"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A process is what the engine knows of a process that may still live.
type process struct {
	trace.Process
	started  int64 // with the pid, it is an identity
	executed bool  // it has called exec since it was forked
	stale    bool  // it has called exec since its program was read
	spawned  bool  // it has had a child

	unwatched bool // its calls are none of the probe's business; children inherit this
	helper    bool // its survival is not; children inherit this too

	executable
}

// executable is the part of a process that exec replaces.
type executable struct {
	image     *image
	runtime   *goproc.Process // nil until needed
	toolchain bool            // it is the go command or one of its tools
	site      uint64
	tempBases []string
	tests     map[uint64]knownTest // by goroutine
	opens     opens
	lastTimer time.Duration // unless 0, a helper has said that no timer after this is the user's
}

func (p *process) program() string { return engine.Program(p.Args) }

// A table is the processes of the tree.
type table struct {
	tree     *trap.Tree
	byPID    map[int]*process
	byThread map[int]*process
	serial   int
	images   images
	gaps     *gaps
	witness  engine.Witness // or nil
}

func newTable(tree *trap.Tree, images images, gaps *gaps) *table {
	return &table{tree: tree, byPID: map[int]*process{}, byThread: map[int]*process{}, images: images, gaps: gaps}
}

// of returns the engine's side of p, or nil if it has been forgotten.
func (t *table) of(p *trace.Process) *process {
	if p != nil {
		if known := t.byPID[p.PID]; known != nil && &known.Process == p {
			return known
		}
	}
	return nil
}

// ofThread returns the process of a thread that is making a call.
func (t *table) ofThread(tid int) *process {
	p := t.byThread[tid]
	if p == nil || p.Ended || !procfs.InProcess(p.PID, tid) {
		p = t.find(procfs.ProcessOf(tid))
		if p == nil {
			return nil
		}
		t.byThread[tid] = p
	}
	if p.stale {
		p.stale = false // the call shows that its exec is over
		t.load(p)
	}
	return p
}

// find returns a process of the tree, and adds it and its ancestors if they are new.
func (t *table) find(pid int) *process {
	stat := proc.StatOf(pid)
	if stat.State == 0 {
		return nil
	}
	if known := t.byPID[pid]; known != nil {
		if known.started == stat.Started {
			return known
		}
		known.Ended = true
	}
	p := &process{started: stat.Started}
	if stat.Parent != os.Getpid() && stat.Parent > 1 {
		if parent := t.find(stat.Parent); parent != nil {
			parent.spawned = true
			p.StartedBy = trace.Actor{Process: &parent.Process, Thread: parent.PID}
			p.unwatched = parent.unwatched
			p.helper = parent.helper
		}
	}
	t.serial++
	p.PID = pid
	p.Serial = t.serial
	t.byPID[pid] = p
	t.load(p)
	if t.witness != nil {
		t.witness.Began(&p.Process)
	}
	return p
}

// discover returns the children of a process, after adding those that are new.
func (t *table) discover(pid int) []*process { return t.findAll(procfs.Children(pid)) }

// orphans is discover for the probe's own children, less the command and the helper.
func (t *table) orphans() []*process {
	return t.findAll(slices.DeleteFunc(procfs.OwnChildren(), func(pid int) bool {
		return pid == t.tree.Helper() || (pid == t.tree.PID && t.tree.Status == nil)
	}))
}

func (t *table) findAll(pids []int) (children []*process) {
	for _, child := range pids {
		if p := t.find(child); p != nil {
			children = append(children, p)
		}
	}
	return children
}

// load reads what program a process runs.
func (t *table) load(p *process) {
	args := proc.Args(p.PID)
	if im := t.images.load(proc.Executable(p.PID)); im != p.image || p.executed {
		p.executable = executable{image: im}
	}
	if len(args) == 0 {
		return // it is exiting, and the last command line is the best there is
	}
	p.Args = args
	p.Dir = proc.Dir(p.PID)
	p.Script = engine.Script(p.Args, p.Dir)
	goTool := strings.HasPrefix(p.image.main, "cmd/") && !strings.HasSuffix(p.image.main, ".test")
	p.toolchain = goTool || (len(args) > 1 && args[1] == inject.Argument)
	p.site = trace.MixText(1, p.program()+"\x00"+p.Script)
	// The go command leaves a process behind to tend its usage counters. That is no
	// leak, but it can break the removal of a home directory that a test has made.
	telemetry := p.image.main == "cmd/go" && slices.Contains(args, "** telemetry **")
	p.unwatched = p.unwatched || trap.IsKeeper(args)
	p.helper = p.helper || telemetry || trap.IsKeeper(args)
	t.gaps.loaded(p)
}

// refresh reads a process's program again if it may have changed unseen.
func (t *table) refresh(p *process) {
	if p.stale {
		t.load(p)
	}
}

// runtime returns the reader of a Go process, or nil.
func (t *table) runtime(p *process) *goproc.Process {
	if p.runtime == nil && p.image.isGo && !p.toolchain && !p.stale {
		if file, err := p.image.parse(); err != nil {
			t.gaps.unreadable(p, err)
		} else {
			p.runtime = goproc.Attach(file, procfs.Memory(p.PID), procfs.Entry(p.PID))
		}
	}
	return p.runtime
}

const maxCachedTests = 4096

type knownTest struct {
	*trace.Test
	handle goproc.Test
}

// test returns the test that a goroutine runs, or nil.
func (p *process) test(g goproc.Goroutine) *trace.Test {
	if known, ok := p.tests[g.ID]; ok || !g.Test {
		return known.Test
	}
	test, ok := p.runtime.TestOf(g)
	if !ok {
		return nil
	}
	if p.tests == nil || len(p.tests) == maxCachedTests {
		p.tests = map[uint64]knownTest{}
	}
	p.tests[g.ID] = knownTest{&trace.Test{Name: test.Name}, test}
	return p.tests[g.ID].Test
}

// noteOutcome notes whether the test on a goroutine has failed, unless its
// memory has been reused.
func (p *process) noteOutcome(goroutine uint64) {
	if test, known := p.tests[goroutine]; known {
		if failed, ok := p.runtime.Failed(test.handle); ok {
			test.Passed = !failed
			test.Failed = failed
		}
	}
}

func (p *process) id() proc.ID { return proc.ID{PID: p.PID, Started: p.started} }

// lives reports whether p is still there, and notes if it is not.
func (p *process) lives() bool {
	if !p.id().Lives() {
		p.Ended = true
		return false
	}
	return true
}

// sweep forgets processes and threads that have ended, before their ids are reused.
func (t *table) sweep() {
	inUse := map[*image]bool{}
	for pid, p := range t.byPID {
		if p.lives() {
			inUse[p.image] = true
		} else {
			delete(t.byPID, pid)
			p.executable = executable{image: new(image)}
		}
	}
	for tid, p := range t.byThread {
		if p.Ended || !procfs.InProcess(p.PID, tid) {
			delete(t.byThread, tid)
		}
	}
	t.images.evict(inUse)
}

// family returns the living descendants of top, oldest first. It includes
// orphans, and those whose parent was never seen, since they may be top's.
func (t *table) family(top *process) []*process {
	if top.image.isGo && !top.spawned {
		return nil // a Go program's children are all seen at their exec
	}
	t.orphans()
	if !top.image.isGo {
		t.discover(top.PID)
	}
	var members []*process
	for seen := 0; seen < t.serial; {
		from := seen
		seen = t.serial
		for _, p := range t.since(from) {
			isKeeper := p.helper && p.unwatched
			if p != top && !isKeeper && t.mayDescend(p, top) && p.lives() {
				t.refresh(p)
				members = append(members, p)
				if !p.image.isGo {
					t.discover(p.PID)
				}
			}
		}
	}
	return members
}

// since returns the processes that have not ended and were first seen after
// the one with this serial, oldest first.
func (t *table) since(serial int) (newer []*process) {
	for _, p := range t.byPID {
		if p.Serial > serial && !p.Ended {
			newer = append(newer, p)
		}
	}
	slices.SortFunc(newer, func(a, b *process) int { return a.Serial - b.Serial })
	return newer
}

func (t *table) mayDescend(p, top *process) bool {
	eldest := &p.Process
	for ; eldest.Parent() != nil; eldest = eldest.Parent() {
		if eldest.Parent() == &top.Process {
			return true
		}
	}
	return eldest.PID != t.tree.PID && eldest.Serial > top.Serial
}

// living returns every process of the tree that lives, parents first.
func (t *table) living() []*process {
	all := t.orphans()
	for i := 0; i < len(all); i++ {
		t.refresh(all[i])
		all = append(all, t.discover(all[i].PID)...)
	}
	return slices.DeleteFunc(all, func(p *process) bool { return p.helper || !p.lives() })
}
