package helped

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A story is the helpers' log together with what the syscall engine saw.
type story struct {
	*helpers.Log
	config engine.Config
	status int // the command's
	began  map[int]helpers.Position

	writes   []*write // in the order in which they began
	byCall   map[time.Duration]*write
	removals map[string][]*helpers.Removal // by directory, in order
	kept     map[string]*helpers.Test      // the runners' own directories
	byShells []shellRemoval
}

// A write is one that a helper has logged, the engine has seen, or both.
type write struct {
	*helpers.Write                // with no Process if no helper has logged it
	seen           *seenCall      // or nil
	landed         helpers.Moment // the latest at which it is known not to have happened yet
}

// A shellRemoval is an rmdir of rm's.
type shellRemoval struct {
	*seenCall
	shell *helpers.Process
}

func newStory(log *helpers.Log, seen *witness, config engine.Config, status int) *story {
	s := &story{
		Log: log, config: config, status: status, began: seen.began, byCall: map[time.Duration]*write{},
		removals: map[string][]*helpers.Removal{}, kept: map[string]*helpers.Test{},
	}
	for _, rm := range log.Removals {
		// An rmdir that fails was only a try.
		if rm.Recursive || !rm.Failed {
			s.removals[rm.Path] = append(s.removals[rm.Path], rm)
		}
	}
	for _, t := range log.Tests {
		if t.Keep != "" {
			s.kept[t.Keep] = t
		}
	}
	s.join(seen.calls)
	return s
}

// recentWrites of a process are looked through for the one that has made a call. With fewer, a
// call among many that Node has queued is not named. With more, each call costs more.
const recentWrites = 256

// join matches each call with a write that its process has logged, and has not finished.
func (s *story) join(calls []seenCall) {
	recent := map[int][]*write{} // by pid
	logged := s.Writes
	take := func(until helpers.Position) {
		for ; len(logged) > 0 && logged[0].Pos <= until; logged = logged[1:] {
			w := &write{Write: logged[0], landed: logged[0].Moment}
			s.writes = append(s.writes, w)
			list := slices.DeleteFunc(recent[w.Process.PID], func(old *write) bool { return old.Done < w.Pos })
			recent[w.Process.PID] = append(list[max(len(list)-recentWrites, 0):], w)
		}
	}
	for i := range calls {
		c := &calls[i]
		take(c.Pos)
		if c.Op == trace.Rmdir {
			s.takeRmdir(c)
			continue
		}
		w := match(recent[c.Process.PID], c)
		if w == nil {
			unlogged := &helpers.Write{Op: c.Op.String(), Path: c.Path, Background: !c.Foreground, Done: helpers.Never}
			unlogged.Moment = c.Moment
			// A logged write has its place before any hold, and so must one that a thread of native code makes.
			unlogged.Pos = cmp.Or(c.arrived, c.Pos)
			w = &write{Write: unlogged}
			s.writes = append(s.writes, w)
		}
		w.seen = c
		w.landed = c.Moment
		s.byCall[c.Call.At] = w
	}
	take(helpers.Never)
}

// match prefers the oldest write to the same path that has made no call yet. One
// may make several: mkdir -p those of the directories above, and cp -r of the files below.
func match(writes []*write, c *seenCall) (found *write) {
	for _, w := range writes {
		switch {
		case w.Done < c.Pos:
		case w.Path == c.Path && w.seen == nil:
			return w
		case w.Path == c.Path, c.Op == trace.Mkdir && (w.Background || w.Op == "mkdir") && helpers.Inside(w.Path, c.Path):
			found = w
		case w.Op == "create" && helpers.Inside(c.Path, w.Path):
			found = w
		}
	}
	return found
}

func (s *story) takeRmdir(c *seenCall) {
	if parent := c.Process.Parent(); parent != nil && engine.Program(c.Process.Args) == "rm" {
		if shell := s.ProcessAt(parent.PID, c.Pos); shell != nil {
			s.byShells = append(s.byShells, shellRemoval{c, shell})
		}
	}
}

// around yields a path and the directories above it.
func around(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for last := ""; path != last && yield(path); path = filepath.Dir(path) {
			last = path
		}
	}
}

// removalBefore returns the last removal of dir that began before pos, and the one after it. Either may be nil.
func (s *story) removalBefore(dir string, pos helpers.Position) (before, after *helpers.Removal) {
	list := s.removals[dir]
	i, _ := slices.BinarySearchFunc(list, pos, func(rm *helpers.Removal, pos helpers.Position) int {
		return cmp.Compare(rm.Pos, pos)
	})
	if i > 0 {
		before = list[i-1]
	}
	if i < len(list) {
		after = list[i]
	}
	return before, after
}

// keeper returns the test in whose own directory path lies, or nil.
func (s *story) keeper(path string) *helpers.Test {
	for dir := range around(filepath.Dir(path)) {
		if t := s.kept[dir]; t != nil {
			return t
		}
	}
	return nil
}

// isUnique reports whether a directory's name is used only once.
func (s *story) isUnique(dir string) bool {
	return s.Unique[dir] || trace.LooksRandom(filepath.Base(dir))
}

// tidiesUp reports whether a removal ends the use of its directory. In the
// middle of a test, one with a fixed name is part of what is being tested.
func (s *story) tidiesUp(rm *helpers.Removal) bool {
	return rm.Hook || rm.Test == nil || s.isUnique(rm.Path)
}

// directories counts those that were watched to their end.
func (s *story) directories() int {
	count := len(s.kept)
	for _, rm := range s.Removals {
		if !rm.Stack.ByRunner && (rm.Recursive || !rm.Failed) {
			count++
		}
	}
	return count
}

// processOf describes the process that has made a write, and its ancestors as far as they are known.
func (s *story) processOf(w *write) finding.Culprit {
	if w.seen != nil {
		return grade.Culprit(trace.Actor{Process: w.seen.Process})
	}
	return s.describe(w.Process)
}

// describe is processOf for a process that no engine has seen.
func (s *story) describe(p *helpers.Process) finding.Culprit {
	c := finding.Culprit{Process: p.Process}
	const maxAncestors = 64 // pids are used again, and could make a circle
	for len(c.Ancestry) < maxAncestors {
		p = s.ProcessAt(p.Parent, p.Pos)
		if p == nil {
			break
		}
		c.Ancestry = append(c.Ancestry, p.Process)
	}
	return c
}
