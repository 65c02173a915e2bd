// Package explain turns the answer of a search into a flake as reports have it, with the command that replays it.
package explain

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/stress/support/shell"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

// An Explainer explains the answers about one package.
type Explainer struct {
	Test    *gocmd.Command // it names just that package
	Package string         // the import path
	Project *trials.Project
}

// Flake returns what an answer says.
func (e Explainer) Flake(a search.Answer) flake.Flake {
	f := flake.Flake{
		Cause: a.Cause, Package: e.Package, Test: a.OnlyTest, Pauses: []flake.Pause{}, After: []string{},
		With: a.With, Without: a.Without,
	}
	if a.Failure != nil {
		f.Test = cmp.Or(a.Failure.Test, f.Test)
		f.Failure = e.Failure(*a.Failure)
	}
	if a.Cause == flake.Paused || a.Cause == flake.Order {
		e.explain(&f, a)
	}
	if a.With.Failures+a.Without.Failures > 0 {
		f.Replay = e.Replay(a)
	}
	return f
}

// Failure describes one.
func (e Explainer) Failure(f testlog.Failure) *flake.Failure {
	d := &flake.Failure{Kind: string(f.Kind), Text: f.Summary()}
	file, line := search.Where(f)
	// The log's own path is of another machine.
	if here := e.Project.File(e.Package + "/" + file); file != "" && exists(here) {
		d.File = here
		d.Line = line
	}
	return d
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func (e Explainer) explain(f *flake.Flake, a search.Answer) {
	f.OneCPU = a.Trial.Plan.OneCPU
	f.Test, f.After = testsOf(a)
	f.Needs = a.Needs
	for i, rule := range a.Trial.Plan.Rules {
		if prefix, _ := pause.Split(rule.Site); prefix == pause.CasePrefix {
			f.Choices = append(f.Choices, e.choice(rule, a.Record))
			continue
		}
		p := e.pause(rule, a.Record)
		p.MS = search.Milliseconds(a.Shortest[i])
		f.Pauses = append(f.Pauses, p)
	}
	for _, v := range a.Window {
		f.Pauses[0].Window = append(f.Pauses[0].Window, e.place(v.Site, v.Function))
	}
	f.Meanwhile = e.meanwhile(a.Record)
	f.Shape = shapeOf(f, a)
}

// testsOf returns the test that fails, and the others that have to run.
func testsOf(a search.Answer) (failed string, after []string) {
	tests := a.Trial.Tests
	failed = a.Failure.Test
	if a.Trial.Count > 0 && len(tests) == 1 {
		return failed, tests
	}
	if failed == "" && len(tests) == 1 {
		failed = tests[0]
	}
	top, _, _ := strings.Cut(failed, "/")
	after = []string{}
	for _, test := range a.Record.Listed { // for their order
		if test != top && slices.Contains(tests, test) {
			after = append(after, test)
		}
	}
	return failed, after
}

func (e Explainer) place(site, function string) finding.Frame {
	file, line := search.Line(site)
	return finding.Frame{Function: function, File: e.Project.File(file), Line: line}
}

func (e Explainer) choice(rule pause.Rule, record pause.Record) finding.Frame {
	for _, taken := range record.Taken {
		if stack := e.frames(taken.Stack); taken.Rule == rule && len(stack) > 0 {
			return e.place(rule.Site, stack[0].Function)
		}
	}
	i := slices.IndexFunc(record.Choices, func(c pause.Choice) bool { return c.Taken == rule.Site })
	if i < 0 {
		return e.place(rule.Site, "")
	}
	return e.place(rule.Site, record.Choices[i].Function)
}

func (e Explainer) pause(rule pause.Rule, record pause.Record) flake.Pause {
	var taken pause.Taken
	if i := slices.IndexFunc(record.Taken, func(t pause.Taken) bool { return t.Rule == rule }); i >= 0 {
		taken = record.Taken[i]
	}
	p := flake.Pause{
		At: flake.Statement, Hit: rule.Hit, InTest: taken.InTest, InChild: taken.InChild,
		Stack: e.frames(taken.Stack), StartedBy: e.starter(taken.StartedBy),
	}
	switch prefix, rest := pause.Split(rule.Site); prefix {
	case pause.StartPrefix:
		p.At = flake.ChildStart
		p.Program = rest
	case pause.ExitPrefix:
		p.At = flake.ChildExit
		p.Program = rest
	case pause.GoPrefix:
		p.At = flake.GoroutineStart
		// The function may well be the standard library's.
		if len(p.Stack) == 0 && len(taken.Stack) > 0 && !pause.IsWrapper(taken.Stack[0].Function) {
			entry := taken.Stack[0]
			p.Stack = []finding.Frame{{Function: entry.Function, File: entry.File, Line: entry.Line}}
		}
	default:
		// The site has the true place. A deferred call's frame has the line at which its function returns.
		stack := slices.DeleteFunc(slices.Clone(taken.Stack), func(f trace.Frame) bool {
			return pause.IsWrapper(f.Function) || strings.HasPrefix(f.Function, "runtime.")
		})
		top := e.place(rule.Site, cmp.Or(stack...).Function)
		p.Stack = append([]finding.Frame{top}, e.frames(stack[min(len(stack), 1):])...)
	}
	return p
}

// starter returns a go statement or, if that is a library's such as errgroup's, the user's call that led to it.
func (e Explainer) starter(stack []trace.Frame) []finding.Frame {
	frames := e.frames(stack)
	for i, f := range frames {
		if e.Project.IsOwn(e.Project.PackageIn(path.Dir(f.File))) {
			return frames[i : i+1]
		}
	}
	return frames[:min(len(frames), 1)]
}

// frames leaves out the standard library, and what the compiler has made.
func (e Explainer) frames(stack []trace.Frame) []finding.Frame {
	frames := []finding.Frame{}
	for _, f := range stack {
		if file := e.Project.File(f.File); e.Project.Owns(file) && !pause.IsWrapper(f.Function) {
			frames = append(frames, finding.Frame{Function: f.Function, File: file, Line: f.Line})
		}
	}
	return frames
}

// meanwhile returns how far the test got during the pause, and the two others that moved last.
func (e Explainer) meanwhile(record pause.Record) (all []flake.Progress) {
	const mostOthers = 2
	visits := slices.Clone(record.Visits)
	slices.SortStableFunc(visits, func(a, b pause.Visit) int { return cmp.Compare(b.During, a.During) })
	var test, others []flake.Progress
	for _, v := range visits {
		isKnown := slices.ContainsFunc(others, func(p flake.Progress) bool { return p.Goroutine == v.Goroutine })
		progress := flake.Progress{Goroutine: v.Goroutine, InTest: v.InTest, Reached: e.place(v.Site, v.Function)}
		switch {
		case v.During == 0 || progress.Reached.Line == 0:
		case v.InTest && (test == nil || (!isOutermost(test[0]) && isOutermost(progress))):
			test = []flake.Progress{progress} // a line of the test's own says more than one of a helper's
		case !v.InTest && !isKnown && len(others) < mostOthers:
			others = append(others, progress)
		}
	}
	return append(test, others...)
}

func isOutermost(p flake.Progress) bool { return pause.ShortName(p.Reached.Function) == p.Goroutine }

// Replay returns the command that makes an answer's trial. Only one with pauses needs the probe.
func (e Explainer) Replay(a search.Answer) string {
	t := a.Trial
	count := max(t.Count, 1)
	// A failure that comes by itself gets enough runs to come with a chance of 99%.
	if seen := a.Without; a.With.Runs == 0 && seen.Failures > 0 && seen.Failures < seen.Runs {
		count = int(math.Ceil(5 * float64(seen.Runs) / float64(seen.Failures)))
	}
	replaced := "count vet shuffle"
	flags := []string{fmt.Sprint("-count=", count)}
	if t.Tests != nil {
		replaced += " run"
		flags = append(flags, "-run", trials.Pattern(t.Tests))
	}
	if t.Shuffle != "" && len(t.Tests) != 1 {
		flags = append(flags, "-shuffle="+t.Shuffle)
	}
	if t.Limit > 0 {
		replaced += " timeout"
		flags = append(flags, "-timeout="+t.Limit.String())
	}
	words := e.Test.Replace(replaced, flags...)
	own := replayFlags(t.Plan, e.Project)
	if a.Failure != nil && a.Failure.Kind == testlog.Leak {
		own = append([]string{"--leaks"}, own...)
	}
	if own != nil {
		words = slices.Concat([]string{"probe"}, own, words)
	}
	return shell.Line(runtime.GOOS, secret.New(os.Environ(), words).Split(words))
}

// PackageOf returns the import path in a site, or "" if that is a child's.
func PackageOf(site string) string {
	if file, _ := search.Line(site); file != "" {
		return path.Dir(file)
	}
	return ""
}
