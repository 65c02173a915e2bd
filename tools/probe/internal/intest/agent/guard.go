package agent

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Guard keeps a hidden run from spoiling what the user's own run has left, such as a
// report of results or a golden file. Both engines use it.
//
// A change within the project goes in the journal, to be undone. Elsewhere other programs
// may be at work, so nothing is undone, and no file that was there may be changed.
type Guard struct {
	journal Journal
	project []string
	free    []string        // directories in which anything goes
	made    map[string]bool // the names that this process has added
	noted   map[string]bool // those that it knows to be in the journal
}

// NewGuard takes the temporary directory to be the hidden run's own.
func NewGuard(journal Journal) *Guard {
	cache, _ := os.UserCacheDir() // with no home there is none
	return &Guard{
		journal: journal,
		project: resolveAll(journal.project()...),
		free:    resolveAll("/dev", "/proc", "/sys", os.TempDir(), cache, string(journal)),
		made:    map[string]bool{},
		noted:   map[string]bool{},
	}
}

func resolveAll(dirs ...string) (resolved []string) {
	var paths resolver
	for _, dir := range dirs {
		if dir != "" {
			resolved = append(resolved, paths.dir(paths.resolve("", dir)))
		}
	}
	return resolved
}

func belowAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return below(path, dir) })
}

func (g *Guard) owns(path string) bool {
	for name, last := path, "?"; last != ""; name, last = split(name) {
		if g.made[name] {
			return true
		}
	}
	return belowAny(path, g.free)
}

// Allows reports whether the run may do op to a resolved path. Any opening to write counts as Create.
func (g *Guard) Allows(op trace.Op, path string) bool {
	if g.owns(path) || g.noted[path] || inCache(path) {
		return true
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil && !op.IsWrite():
		return true
	case err != nil:
		g.made[path] = true
		return !belowAny(path, g.project) || g.journal.note(path, nil)
	case info.IsDir() && op.IsWrite():
		return true // it stays as it is
	case info.Mode().Type() == os.ModeSymlink && op == trace.Create:
		target, err := filepath.EvalSymlinks(path)
		return err != nil || g.Allows(op, filepath.ToSlash(target))
	case !belowAny(path, g.project):
		return !info.Mode().IsRegular()
	case g.isNew(info):
		// A child that no guard has seen has written it, and to put it back would leave it behind.
		// Or this run has set its time, and then it is in the journal already.
		return g.journal.noteChange(path)
	}
	g.noted[path] = g.journal.note(path, info) && g.journal.noteChange(path)
	return g.noted[path]
}

// isNew reports whether a file's time is within this hidden run.
func (g *Guard) isNew(info os.FileInfo) bool {
	return !info.IsDir() && info.ModTime().After(g.journal.began()) && info.ModTime().Before(time.Now())
}

// AllowsMove is Allows for the old name of a rename. The journal holds no whole directory.
func (g *Guard) AllowsMove(path string) bool {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return g.owns(path) || inCache(path) || g.journal.madeAround(path)
	}
	return g.Allows(trace.Unlink, path)
}

// Touch saves a file of the project's whose mode or times are about to be set. No data is at stake, so none is refused.
func (g *Guard) Touch(path string) {
	target, err := filepath.EvalSymlinks(path)
	path = filepath.ToSlash(target)
	if err != nil || g.owns(path) || !belowAny(path, g.project) || inCache(path) {
		return
	}
	if info, err := os.Lstat(path); err == nil && !g.isNew(info) {
		g.journal.note(path, info)
	}
}

// inCache knows caches by the tag of bford.info/cachedir, which pytest and cargo write.
func inCache(path string) bool {
	for dir, last := split(path); last != ""; dir, last = split(dir) {
		_, err := os.Lstat(dir + "/CACHEDIR.TAG")
		if name := filepath.Base(dir); err == nil || name == "__pycache__" || name == "node_modules" {
			return true
		}
	}
	return false
}

// guard ends the process unless a call on path is allowed.
func (e *Engine) guard(path string, allowed bool) {
	if !allowed {
		e.stoppedAt = path
		e.abort()
	}
}

func (e *Engine) guardEvent(event *hookapi.Event) {
	path := e.resolve(event.Dir, event.Path)
	if event.Kind == hookapi.MkdirAll {
		path = e.firstMissing(path)
	}
	e.guard(path, e.files.guard.Allows(opOf(event.Kind), path))
	if event.Kind == hookapi.Rename {
		source := e.resolve(event.Dir, event.Source)
		e.guard(source, e.files.guard.AllowsMove(source))
	}
}
