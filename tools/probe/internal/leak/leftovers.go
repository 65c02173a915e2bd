// Package leak decides which of the goroutines and sockets that tests leave are leaks.
//
// It reads what package census has saved, and drops what the standard library keeps, what the project
// tells goleak to ignore (goleak.go), and what is on its way out (loops.go). Of the rest, a leak is
// what the collector has shown to be out of reach, or what each further run of its test leaves anew (judge.go).
package leak

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/engine/linux/goexe"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/cause"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Reader reads censuses. It keeps what it has learnt from source files. The zero Reader is ready, for any goroutine.
type Reader struct {
	sources sources
	goleak  goleakLists
}

// A Count is what some censuses have come to.
type Count struct {
	Packages  []string // that have had one
	Left      []finding.Leftover
	Truncated bool
}

// Take removes the censuses from a folder, and returns what may be a leak in them.
func (r *Reader) Take(dir string) (all Count, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return all, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), census.Suffix) {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		var c census.Census
		data, err := os.ReadFile(name)
		if err == nil {
			err = errors.Join(json.Unmarshal(data, &c), os.Remove(name))
		}
		if err != nil {
			return all, fmt.Errorf("cannot read what the tests have left: %w", err)
		}
		all.Packages = append(all.Packages, c.Package)
		all.Left = append(all.Left, r.leftovers(&c)...)
		all.Truncated = all.Truncated || c.Truncated
	}
	return all, nil
}

func (r *Reader) leftovers(c *census.Census) (left []finding.Leftover) {
	var own []*census.Leftover
	for _, l := range c.Left {
		goexe.MarkStd(c.RuntimeFile, l.Stack, l.Started, l.Root)
		if !isKeptByLibrary(l) {
			own = append(own, l)
		}
	}
	// What is still under way may go on to end anything else of its test.
	underWay := map[string]bool{}
	fates := make([]fate, len(own))
	for i, l := range own {
		fates[i] = r.fateOf(l, c)
		underWay[top(l.Test)] = underWay[top(l.Test)] || fates[i] != stays
	}
	for i, l := range own {
		if fates[i] == ends || (l.Sort == census.Goroutine && r.goleak.ignores(c.Dir, l)) {
			continue
		}
		mayBeEnded := l.Pending || underWay[top(l.Test)]
		f := describe(l, c)
		left = append(left, finding.Leftover{
			Finding: f, Name: nameOf(f), Pass: l.Pass, Took: l.Took, Origin: originOf(l), AwaitsIO: l.Outside,
			NeedsPatience: fates[i] == mayEnd,
			Unreachable:   l.Unreachable, Stays: l.Unreachable || (fates[i] == stays && !mayBeEnded),
		})
	}
	return left
}

// A fate is what will become of a goroutine, if nothing else happens.
type fate int

const (
	stays fate = iota
	mayEnd
	ends
)

func (r *Reader) fateOf(l *census.Leftover, c *census.Census) fate {
	isPatient := c.Manner == census.Patient || l.Age >= census.Patience
	switch {
	case l.Unreachable:
		return stays
	case l.State == "syscall" && !isPatient:
		return mayEnd // as when it waits for a child that has been told to stop
	case !l.Moves:
		return stays
	}
	fate := r.sources.fateAt(l.Stack, c.Dir)
	// It has had turn after turn in which to take its way out.
	if fate == mayEnd && isPatient && (l.Rounds >= census.LoopRounds || l.State == "running") {
		return stays
	}
	return fate
}

// isKeptByLibrary reports whether it is the standard library's to end something, as with an idle connection.
func isKeptByLibrary(l *census.Leftover) bool {
	in := func(frames []trace.Frame, functions ...string) bool {
		return slices.ContainsFunc(frames, func(f trace.Frame) bool { return slices.Contains(functions, f.Function) })
	}
	const serve = "net/http.(*Server).Serve"
	switch {
	case l.Sort != census.Goroutine:
		return !slices.ContainsFunc(l.Stack, isOwn) || in(l.Stack, serve, "net/http.(*Transport).dialConn")
	case slices.ContainsFunc(l.Stack, isOwn):
		return false
	}
	return !slices.ContainsFunc(l.Started, isOwn) || in(l.Started, serve) || in(l.Stack, "os/signal.loop")
}

func describe(l *census.Leftover, c *census.Census) finding.Finding {
	stack := &trace.Stack{Frames: l.Stack, Origin: l.Started}
	f := finding.Finding{
		Kind: finding.Leak, Severity: finding.Error, Op: finding.LeakedGoroutine, State: l.State,
		Count: l.Count, Package: c.Package, Test: l.Test,
	}
	switch {
	case l.Sort == census.Listener:
		f.Op = finding.LeakedListener
		stack.Origin = l.Stack
	case l.Sort == census.Connection:
		f.Op = finding.LeakedConnection
		stack.Origin = l.Stack
	case l.Timed:
		stack.Origin = nil
		stack.Armed = l.Started
	case !slices.ContainsFunc(l.Started, isOwn):
		// As after context.AfterFunc, or in a handler. Its own function says more than the library's go statement.
		own := slices.DeleteFunc(slices.Clone(l.Stack), func(f trace.Frame) bool { return !isOwn(f) })
		stack.Origin = own[len(own)-1:]
	case len(l.Root) > 0 && len(l.Started) > 0 && l.Root[0] == l.Started[0]:
		stack.Origin = l.Root // the same calls, and more of them
	case !slices.ContainsFunc(l.Started, isInTest):
		if i := slices.IndexFunc(l.Root, isInTest); i >= 0 {
			stack.Origin = append(slices.Clone(l.Started), l.Root[i])
		}
	}
	f.Culprit = grade.Located(trace.Actor{Process: &trace.Process{Dir: c.Dir}, Stack: stack})
	f.Cause = cause.Key(f)
	return f
}

// nameOf says in a few words what is left, and where it came from.
func nameOf(f finding.Finding) string {
	frames := f.FramesToChange()
	if len(frames) == 0 {
		return "a " + f.Op
	}
	from := frames[0]
	return fmt.Sprintf("a %s from %s (%s:%d)", f.Op, finding.ShortName(from.Function), path.Base(from.File), from.Line)
}

func isOwn(f trace.Frame) bool { return !f.Std }

func isInTest(f trace.Frame) bool { return strings.HasSuffix(f.File, "_test.go") }

// originOf returns the line of a test that has led to a leftover.
func originOf(l *census.Leftover) string {
	frames := slices.Concat(l.Root, l.Started, l.Stack)
	if i := slices.IndexFunc(frames, isInTest); i >= 0 {
		return fmt.Sprint(l.Test, " ", frames[i].File, ":", frames[i].Line)
	}
	return l.Test
}

func top(test string) string {
	name, _, _ := strings.Cut(test, "/")
	return name
}
