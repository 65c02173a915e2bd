package helped

import (
	"path/filepath"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
)

// A signal only begins a process's end, and a call that it is making still goes through. No delay can
// force that, since a held call dies with its process. So the order alone decides: the child has written
// in the directory, it was told to end, and the removal began before its parent knew that it had.
// One that has handled its signal by then is like any other child, whose next write a delay can force.

// A killedWriter is what a child that was killed, and its own children, have written in one directory.
type killedWriter struct {
	child *helpers.Child
	dir   string
}

type lastWrites struct {
	write *write
	who   writer
	sites map[finding.Frame]bool
	loops bool // it has written twice from one place, and so may have been about to again
}

// wasCutOff reports whether w was held when its process was killed.
func (w *write) wasCutOff() bool { return w.seen != nil && w.seen.cutOff }

func (s *story) unwaitedKills() (findings []finding.Finding) {
	written := s.writesOfKilled()
	check := func(parent *helpers.Process, dir string, when helpers.Moment) {
		for _, child := range parent.Children {
			last := written[killedWriter{child, dir}]
			if last != nil && child.Killed.Pos < when.Pos && when.Pos < min(child.Waited, child.Handled) {
				findings = append(findings, s.unwaitedKill(child, last, dir))
			}
		}
	}
	if len(written) == 0 {
		return nil
	}
	for _, rm := range s.Removals {
		if s.tidiesUp(rm) && (rm.Recursive || !rm.Failed) {
			check(rm.Process, rm.Path, rm.Moment)
		}
	}
	for _, rm := range s.byShells {
		check(rm.shell, rm.Path, rm.Moment)
	}
	return findings
}

func (s *story) writesOfKilled() map[killedWriter]*lastWrites {
	written := map[killedWriter]*lastWrites{}
	anyKilled := false
	for _, children := range s.Children {
		anyKilled = anyKilled || children[len(children)-1].Killed != nil
	}
	for _, w := range s.writes {
		if !anyKilled {
			break
		}
		who := s.writerOf(w)
		child := who.start.child
		if child == nil || child.Killed == nil {
			continue
		}
		site := finding.Frame{Function: w.Op, File: who.Script}
		if len(who.Stack) > 0 {
			site = who.Stack[0]
		}
		for dir := range around(filepath.Dir(w.Path)) {
			last := written[killedWriter{child, dir}]
			if last == nil {
				last = &lastWrites{sites: map[finding.Frame]bool{}}
				written[killedWriter{child, dir}] = last
			}
			last.loops = last.loops || last.sites[site] || w.Pos > child.Killed.Pos || w.wasCutOff()
			last.sites[site] = true
			last.write = w
			last.who = who
		}
	}
	return written
}

func (s *story) unwaitedKill(child *helpers.Child, last *lastWrites, dir string) finding.Finding {
	f := raceOf(last.write, dir, last.write.landed)
	s.describeRace(&f, last.who, nil)
	f.KilledAt = child.Killed.Stack.Frames
	if last.loops {
		f.Severity = finding.Error
	}
	return f
}
