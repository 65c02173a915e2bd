package helpers

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

const (
	// maxEvents are read. Each that is kept takes some 400 bytes, and a suite of 100,000 tests logs fewer.
	maxEvents = 2_000_000
	maxLine   = 1 << 20
)

// A source is a process or a worker thread, with the events that later ones can refer to.
type source struct {
	*Process
	sites    map[int]*Stack
	tests    map[int]*Test
	writes   map[int]*Write
	threads  map[uint64][]*Write
	removals map[int]*Removal // those that are under way
	blocking *Write           // the latest, unless it is in the background
	held     []*Opened        // for the next removal
	shell    *Test            // in bats, the test of this shell or of the one that it was forked from
}

type reader struct {
	*Log
	sources map[[2]int]*source // by pid and part
	paths   realPaths
}

// Read reads a log. It leaves out a line that is damaged, as by a process that was killed, or by a full disk.
func Read(input io.Reader) *Log {
	log := &Log{Processes: map[int][]*Process{}, Children: map[int][]*Child{}, Unique: map[string]bool{}}
	r := reader{Log: log, sources: map[[2]int]*source{}, paths: realPaths{}}
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxLine)
	var offset Position
	for count := 0; lines.Scan(); count++ {
		if count == maxEvents {
			log.Faults = append(log.Faults, fmt.Sprintf("only the first %d events were read", maxEvents))
			break
		}
		var e event
		if json.Unmarshal(lines.Bytes(), &e) == nil {
			// It comes after Session.Position as that was before the line, and before it as that is afterwards.
			r.take(&e, Moment{offset + 1, time.UnixMicro(e.At)})
		}
		offset += Position(len(lines.Bytes()) + len("\n"))
	}
	if err := lines.Err(); err != nil {
		log.Faults = append(log.Faults, "the log could not be read to its end: "+err.Error())
	}
	log.placeSubshells()
	return log
}

// placeSubshells mends the line of a job such as "(…) &". Bash runs no trap for that in the parent, whose
// last line is then an earlier one. For a function, the subshell's first command has that line below it.
func (l *Log) placeSubshells() {
	for _, children := range l.Children {
		for _, c := range children {
			own := l.ProcessAt(c.PID, c.Pos)
			if own == nil || len(own.Subshell.Frames) == 0 {
				continue
			}
			inner := own.Subshell.Frames
			below := inner[max(len(inner)-len(c.Stack.Frames), 0):]
			if len(below) == 0 || !slices.Equal(below, c.Stack.Frames) {
				c.Stack = own.Subshell
			}
		}
	}
}

func (r *reader) take(e *event, when Moment) {
	s := r.sources[[2]int{e.PID, e.Part}]
	switch {
	case e.Kind == "start":
		r.start(e, when)
	case e.Kind == "fault" && !slices.Contains(r.Faults, e.Text):
		r.Faults = append(r.Faults, e.Text)
	case s == nil: // its start was lost
	case e.Kind == "site":
		s.sites[e.ID] = newStack(e.Frames)
	default:
		r.takeAct(s, e, s.act(e, when))
	}
}

func (r *reader) start(e *event, when Moment) {
	p := &Process{Language: e.Language, Parent: e.Parent, Pos: when.Pos}
	p.Process = finding.Process{PID: e.PID, Command: []string{e.Program}, Script: e.Script}
	s := &source{
		Process: p, sites: map[int]*Stack{}, tests: map[int]*Test{}, writes: map[int]*Write{},
		threads: map[uint64][]*Write{}, removals: map[int]*Removal{},
	}
	if parent := r.sources[[2]int{e.Parent, 0}]; parent != nil && e.Language == finding.Bats && e.Program == "" {
		s.shell = parent.shell
		p.Command = parent.Command
		p.Script = parent.Script
		p.Subshell = *newStack(e.Frames)
	}
	r.sources[[2]int{e.PID, e.Part}] = s
	r.Processes[e.PID] = append(r.Processes[e.PID], p)
}

func (s *source) act(e *event, when Moment) Act {
	a := Act{Moment: when, ID: e.ID, Process: s.Process, Test: s.tests[e.Test], Hook: e.Hook}
	if s.Language == finding.Bats {
		a.Test = s.shell
		a.Stack = *newStack(e.Frames)
	} else if site := s.sites[e.Site]; site != nil {
		a.Stack = *site
	}
	if e.Origin == nil {
		return a
	}
	// A runner goes from one step to the next by timers and tasks too.
	if site := s.sites[e.Origin.Site]; site != nil && !site.ByRunner && len(site.Frames) > 0 {
		a.Origin = Origin{How: e.Origin.How, Stack: site, Since: e.Origin.Since}
	}
	return a
}

func (r *reader) takeAct(s *source, e *event, a Act) {
	// A call that blocks its program has ended by the time of the next event.
	if s.blocking != nil && e.Thread == 0 {
		s.blocking.Done = a.Pos
		s.blocking = nil
	}
	switch e.Kind {
	case "begin", "keep", "end":
		r.takeTest(s, e, a)
	case "write":
		w := &Write{Act: a, Op: e.Op, Path: r.paths.of(e.Path), Background: e.Background, Done: Never}
		if !e.Background {
			s.blocking = w
		}
		if e.Thread != 0 {
			s.threads[e.Thread] = append(s.threads[e.Thread], w)
		} else {
			s.writes[e.ID] = w
		}
		r.Writes = append(r.Writes, w)
	case "joined":
		for _, w := range s.threads[e.Thread] {
			w.Done = a.Pos
			w.Awaited = true
		}
		delete(s.threads, e.Thread)
	case "unique":
		r.Unique[r.paths.of(e.Path)] = true
	case "remove":
		r.remove(s, e, a)
	case "done":
		r.done(s, e, a)
	case "open":
		opened := &Opened{a, r.paths.of(e.Path), e.Held}
		r.Opens = append(r.Opens, opened)
		if e.Held {
			s.held = append(s.held, opened)
		}
	case "pending":
		r.Pending = append(r.Pending, &Pending{a, time.Duration(e.MS * float64(time.Millisecond))})
	case "spawn", "run", "kill", "handled", "unheard", "waited":
		r.takeChild(s, e, a)
	case "place":
		r.Places = append(r.Places, &Place{a, Pause{File: e.Path, Line: e.Line, Start: e.Start, MS: e.MS}})
	}
}

func (r *reader) takeTest(s *source, e *event, a Act) {
	switch {
	case e.Kind == "begin":
		// It has failed if it never ends, as after a crash.
		t := &Test{File: e.Path, Name: e.Text, Process: s.Process, Began: a.Moment, End: Moment{Pos: Never}, Failed: true}
		s.tests[e.ID] = t
		s.shell = t
		s.Tests = append(s.Tests, t)
		r.Tests = append(r.Tests, t)
	case a.Test == nil:
	case e.Kind == "keep":
		a.Test.Keep = r.paths.of(e.Path)
	default:
		a.Test.End = a.Moment
		a.Test.Failed = e.Failed
		a.Test.Failure = e.Text
	}
}

func (r *reader) remove(s *source, e *event, a Act) {
	rm := &Removal{Act: a, Path: r.paths.of(e.Path), Recursive: e.Recursive, Held: s.held, Done: Never}
	s.held = nil
	for _, outer := range s.removals {
		if outer.Recursive && Inside(rm.Path, outer.Path) {
			return // it is a step of that one
		}
	}
	for _, id := range e.Missing {
		if w := s.writes[id]; w != nil {
			rm.Missing = append(rm.Missing, w)
		}
	}
	s.removals[e.ID] = rm
	s.Removals = append(s.Removals, rm)
	r.Removals = append(r.Removals, rm)
}

func (r *reader) done(s *source, e *event, a Act) {
	if rm := s.removals[e.Of]; rm != nil {
		rm.Done = a.Pos
		rm.Failed = e.Failed
		delete(s.removals, e.Of)
	}
	w := s.writes[e.Of]
	if w == nil {
		return
	}
	delete(s.writes, e.Of)
	w.Done = a.Pos
	w.Failed = e.Failed
	w.Awaited = e.Idle
	w.Awaiters = s.sites[e.Site]
	if e.Path != "" { // mkdtemp has chosen it
		w.Path = r.paths.of(e.Path)
		r.Unique[w.Path] = true
	}
}

func (r *reader) takeChild(s *source, e *event, a Act) {
	switch e.Kind {
	case "spawn":
		c := &Child{Act: a, PID: e.Child, Waited: Never, Handled: Never}
		s.Children = append(s.Children, c)
		r.Children[c.PID] = append(r.Children[c.PID], c)
		return
	case "run":
		s.Runs = append(s.Runs, &a)
		return
	}
	children := s.Children
	if e.Child != 0 {
		children = r.Children[e.Child]
	}
	for _, c := range children {
		switch {
		case e.Kind == "unheard": // it may follow the end
			c.Unheard = true
		case c.Waited != Never:
		case e.Kind == "waited":
			c.Waited = a.Pos
		case e.Kind == "handled":
			c.Handled = a.Pos
		case c.Killed == nil:
			c.Killed = &a
		}
	}
}

// Inside reports whether path is dir or lies below it.
func Inside(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

// realPaths gives a file the name that the kernel has for it, as far as its directories are still there.
type realPaths map[string]string

func (known realPaths) of(path string) string {
	dir := filepath.Dir(path)
	if !filepath.IsAbs(path) || dir == path {
		return path
	}
	resolved, ok := known[dir]
	if !ok {
		var err error
		resolved, err = filepath.EvalSymlinks(dir)
		if err != nil {
			resolved = known.of(dir)
		}
		known[dir] = resolved
	}
	return filepath.Join(resolved, filepath.Base(path))
}
