package agent

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

type fileState struct {
	paths    resolver
	bases    []string           // where temporary directories are made
	roots    map[uintptr]string // the directory of each open os.Root
	removing map[uint64][]step  // by goroutine, outermost first
	opens    openFiles
	origins  originTable
	removers []Remover
	guard    *Guard // nil unless the run is hidden
	removals int
}

// A step is a call of RemoveAll, or an entry that one has descended to.
type step struct {
	path    string
	entered bool // it is an entry
	tried   bool // RemoveAll has made its first attempt
}

func newFileState() fileState {
	f := fileState{roots: map[uintptr]string{}, removing: map[uint64][]step{}}
	f.opens = openFiles{byHandle: map[uintptr]*openEntry{}, byPath: map[string][]*openEntry{}}
	f.origins = originTable{bySite: map[uint64]*Origin{}, known: map[uint64]bool{}}
	for _, dir := range []string{os.TempDir(), os.Getenv("GOTMPDIR"), "/tmp", "/var/tmp"} {
		if dir != "" {
			f.bases = append(f.bases, f.paths.dir(f.paths.resolve("", dir)))
		}
	}
	return f
}

func (e *Engine) fileEvent(event *hookapi.Event) {
	f := &e.files
	if f.guard != nil && (event.Kind <= hookapi.Remove || event.Kind == hookapi.Change) {
		e.guardEvent(event)
	}
	switch kind := event.Kind; {
	case kind == hookapi.Moved:
		f.paths.forget()
	case kind == hookapi.Touch && f.guard != nil:
		f.guard.Touch(e.resolve(event.Dir, event.Path))
	case kind == hookapi.Change, kind == hookapi.Touch:
	case kind >= hookapi.RemoveAll:
		e.removalEvent(event)
	case kind == hookapi.Closed:
		delete(f.roots, event.Handle)
		e.closed(event.Handle)
	case kind >= hookapi.Opened:
		e.opened(event)
	case e.config.Assist:
		e.assist(event)
	case kind == hookapi.Remove:
		e.remove(e.resolve(event.Dir, event.Path))
	default:
		e.nameCall(event)
	}
}

func (e *Engine) resolve(root uintptr, name string) string {
	return e.files.paths.resolve(e.files.roots[root], name)
}

// opOf takes the kinds up to Change.
func opOf(kind hookapi.Kind) trace.Op {
	return [...]trace.Op{
		hookapi.Create: trace.Create, hookapi.Mkdir: trace.Mkdir, hookapi.MkdirAll: trace.Mkdir,
		hookapi.Rename: trace.Rename, hookapi.Link: trace.Link, hookapi.Symlink: trace.Symlink,
		hookapi.Mknod: trace.Mknod, hookapi.Bind: trace.Bind, hookapi.Remove: trace.Unlink,
		hookapi.List: trace.List, hookapi.Look: trace.Look, hookapi.Change: trace.Create,
	}[kind]
}

// nameCall handles a write or a look.
func (e *Engine) nameCall(event *hookapi.Event) {
	op := opOf(event.Kind)
	path := e.resolve(event.Dir, event.Path)
	if event.Kind == hookapi.MkdirAll {
		path = e.firstMissing(path)
	}
	var source string
	if op == trace.Rename || op == trace.Link {
		source = e.resolve(event.Dir, event.Source)
	}
	if op == trace.Symlink || (op == trace.Rename && !isRegular(source)) {
		e.files.paths.forget() // a name may now lead to another directory
	}
	watched := e.machine.Watches(path)
	if !watched && op != trace.Mkdir {
		return
	}
	c := e.newCall(op, path)
	if op == trace.Create && !c.Foreground && isFIFO(path) {
		return // its reader waits in a system call, which would look like work
	}
	c.Source = source
	if op == trace.Rename {
		e.files.opens.rename(source, path)
	}
	if op == trace.Mkdir {
		c.Temp = e.classify(c)
	}
	if c.Temp != trace.NotTemp || (op == trace.Mkdir && c.Foreground) {
		e.madeDirectory()
	} else if !watched || (op.IsWrite() && e.config.ignores(c)) {
		return
	}
	e.submit(c)
	if op.IsWrite() && !c.Foreground {
		if test := e.own(); test != nil && e.waiting[c.ID] {
			test.sight.wrote = c.Site
			test.lastHeld = &policy.Delay{Call: *c}
		}
		e.saveSoon()
	}
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFIFO(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == os.ModeNamedPipe
}

// firstMissing returns the first directory that MkdirAll must make, or path if there is none.
func (e *Engine) firstMissing(path string) string {
	for {
		parent, last := split(path)
		if last == "" || parent == "" || e.Exists(parent) {
			return path
		}
		path = parent
	}
}

// classify says what sort of directory c makes or removes.
func (e *Engine) classify(c *trace.Call) trace.Temp {
	makes := c.Op == trace.Mkdir
	switch dir, name := split(c.Path); {
	case makes && c.Within(trace.TempDir):
		return trace.TestTemp
	case makes && c.Within(trace.MkdirTemp):
		return trace.UniqueTemp
	case !slices.Contains(e.files.bases, dir):
		return trace.NotTemp
	case trace.LooksRandom(name):
		return trace.UniqueTemp
	}
	return trace.NamedTemp
}

// remove handles os.Remove.
func (e *Engine) remove(path string) {
	first := false
	if steps := e.files.removing[e.self.ID]; len(steps) > 0 {
		step := &steps[len(steps)-1]
		first = !step.tried
		step.tried = true
	}
	if dir, _ := split(path); !e.machine.Watches(path) && !slices.Contains(e.files.bases, dir) {
		return
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		e.rmdir(path, first)
	} else {
		e.unlink(path)
	}
}

// rmdir is told whether this is the first attempt of a RemoveAll, since in some
// releases of Go the last one has the same functions on its stack.
func (e *Engine) rmdir(path string, first bool) {
	c := e.newCall(trace.Rmdir, path)
	if c.Within(trace.FirstAttempt) != first {
		stack := *c.Stack
		stack.Context ^= trace.FirstAttempt
		c.Stack = &stack
	}
	c.Temp = e.classify(c)
	e.submit(c)
}

func (e *Engine) unlink(path string) {
	if guard := e.files.guard; guard != nil {
		e.guard(path, guard.Allows(trace.Unlink, path))
	}
	if filepath.Separator == '/' { // on Windows it fails if the file is open
		e.files.opens.rename(path, "")
	}
	if !e.machine.Idle() && e.machine.Watches(path) {
		e.submit(e.newCall(trace.Unlink, path))
	}
}

// removalEvent follows RemoveAll, which knows an entry only by its last element.
func (e *Engine) removalEvent(event *hookapi.Event) {
	steps := e.files.removing[e.self.ID]
	var top step
	if len(steps) > 0 {
		top = steps[len(steps)-1]
	}
	watches := !e.config.Assist
	switch event.Kind {
	case hookapi.RemoveAll:
		var path string
		if watches {
			path = e.resolve(event.Dir, event.Path)
		}
		steps = append(steps, step{path: path})
		e.noteRemover()
		if watches && event.Dir != 0 && e.machine.Watches(path) {
			e.rmdir(path, true) // os.Root makes no first attempt, and the policy expects one
		}
	case hookapi.Descend:
		if top.entered {
			top.path += "/" + event.Path
		}
		steps = append(steps, step{path: top.path, entered: true})
		if watches {
			e.unlink(top.path)
		}
	case hookapi.Emptied:
		if watches && e.machine.Watches(top.path) {
			e.rmdir(top.path, false)
		}
	case hookapi.Ascend, hookapi.RemovedAll:
		steps = steps[:max(len(steps)-1, 0)]
	}
	if len(steps) > 0 {
		e.files.removing[e.self.ID] = steps
		return
	}
	delete(e.files.removing, e.self.ID)
	if test := e.own(); test != nil && (event.Failed || event.Kind == hookapi.NotEmpty) {
		test.removalFailed = true
	}
	if event.Kind == hookapi.RemovedAll {
		e.removalEnded(top.path, event.Failed)
	}
}
