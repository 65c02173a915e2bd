package finding

// This file is about findings that a helper has named, in a language other than Go.

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/afterclose/afterclose/quiesce/support/display"
)

// A Language is that of a test which is not in Go.
type Language string

const (
	Node   Language = "node"
	Bun    Language = "bun"
	Python Language = "python"
	Bats   Language = "bats"
)

var installed = regexp.MustCompile(`[\\/](node_modules|site-packages|dist-packages)[\\/]`)

// InPackages reports whether a frame is in a package that npm or pip has installed.
func (f Frame) InPackages() bool { return installed.MatchString(f.File) }

// Unnamed returns f as it is with no helper: by its processes alone.
func (f Finding) Unnamed() Finding {
	c := Culprit{Process: f.Process}
	c.SpawnedAt = nil
	for _, p := range f.Ancestry {
		p.SpawnedAt = nil
		c.Ancestry = append(c.Ancestry, p)
	}
	return Finding{Kind: f.Kind, Path: f.Path, Writer: f.Writer, Culprit: c}
}

// ShareOrigins gives a late write that lacks the place where it was set off that of another from its line,
// so that the two are one cause. A stack does not always show that place.
func (r *Report) ShareOrigins() {
	whole := map[Frame]*Finding{}
	isLate := func(f *Finding) bool {
		return f.Kind == Race && f.Language != "" && f.Writer == Task && len(f.Stack) > 0
	}
	for _, f := range pointers(r.Findings) {
		if isLate(f) && len(f.StartedBy) > 0 && !f.Tentative {
			whole[f.Stack[0]] = f
		}
	}
	for _, f := range pointers(r.Findings) {
		if !isLate(f) || len(f.StartedBy) > 0 {
			continue
		}
		if other := whole[f.Stack[0]]; other != nil {
			f.Stack = other.Stack
			f.StartedBy = other.StartedBy
			f.Cause = other.Cause
		}
	}
}

// TestName returns the test for the middle of a sentence. Outside Go a name may be a sentence itself.
func (f *Finding) TestName() string {
	if f.Language == "" || f.Test == "" {
		return display.Safe(cmp.Or(f.Test, "the program"))
	}
	return "the test " + strconv.Quote(f.Test)
}

// when says what a late write has followed.
func (f *Finding) when() string {
	switch {
	case f.unnamed():
		return "after " + f.TestName() + " had removed its directory"
	case f.KilledAt != nil:
		return "by a process that was killed, and not waited for before its directory was removed"
	case f.Outcome == Kept:
		return fmt.Sprintf("%.1f ms after %s had ended", f.AfterMS, f.TestName())
	case f.Language != "": // another test, or a hook of none, may have removed it
		return fmt.Sprintf("%.1f ms after the removal of its directory began", f.AfterMS)
	}
	return fmt.Sprintf("%.1f ms after %s began to remove its directory", f.AfterMS, f.TestName())
}

// noun is what its language calls a writer.
func (f *Finding) noun() string {
	switch {
	case f.Writer == Task && f.Language == Python:
		return "task"
	case f.Writer == Task:
		return "promise or callback"
	case f.Writer == Child && f.Language == Bats:
		return "job"
	}
	return string(f.Writer)
}

// named shows who has made a write or opened a file, with the test and the lines.
func (t *text) named(verb string, f *Finding) {
	width := NameWidth(append(f.Stacks(), f.KilledAt)...)
	switch {
	case f.Writer == Child && f.isSubshell():
		t.line("  ", verb, " a subshell")
	case f.Writer == Child, len(f.Stack) == 0 && (f.Kind != Race || f.Test == ""):
		t.line("  ", verb, " ", describe(f.Process))
		t.script(f.Process)
	case f.Kind == OpenFile:
		t.line("  ", verb, " ", f.TestName())
	default:
		t.line("  ", verb, " a ", f.noun(), " of ", f.TestName())
	}
	t.frames(f.Stack, width)
	t.part("started by a timer, armed by", f.ArmedAt, width)
	t.part("set off by", f.StartedBy, width)
	for _, p := range append([]Process{f.Process}, f.Ancestry...) {
		what := "that process"
		if p.isSubshell() {
			what = "it"
		} else if p.PID != f.PID {
			what = display.Safe(below(t.Dir, cmp.Or(p.Script, "its parent")))
		}
		t.part(f.TestName()+" has started "+what+" here", p.SpawnedAt, width)
	}
	t.part("and has killed it here", f.KilledAt, width)
}

// isSubshell reports whether p is a fork of a bats test's shell, whose command line says nothing.
func (p Process) isSubshell() bool { return filepath.Base(p.Script) == "bats-exec-test" }

func (t *text) part(heading string, stack []Frame, width int) {
	if len(stack) > 0 {
		t.line("  ", heading)
		t.frames(stack, width)
	}
}

// Advice returns the usual fix for a finding that a helper has named, and its heading in docs/fixing.md.
func (f *Finding) Advice() (advice, heading string) {
	language := string(f.Language)
	if f.Language == Bun {
		language = string(Node)
	}
	isProcess := f.Kind == Survivor || f.Writer == Child || (f.Kind == OpenFile && f.startedByTest())
	switch {
	case f.Kind == OpenFile && !isProcess:
		return "Close it before the directory goes", language + "-open-files"
	case f.Language == Bats:
		return "Nothing waits for this job. Keep its $!, and wait for that in teardown", "bats-jobs"
	case isProcess && f.Language == Python:
		return "Nothing waits for this process. Stop it, and then call wait()", "python-processes"
	case isProcess:
		return `Nothing waits for this process. Stop it, and await its "exit" event`, "node-processes"
	case f.Language == Python && f.Writer == Task:
		return "Nothing waits for this task. Keep it, and await or cancel it on closing", "python-tasks"
	case f.Language == Python:
		return "Nothing waits for this " + f.noun() + ". Stop it and join it on closing", "python-threads"
	case f.Writer == Timer:
		return "Nothing waits for this timer. Clear it on closing, and await what it has begun", "node-timers"
	}
	return "Nothing waits for this write. Keep its promise, and await that on closing", "node-promises"
}

func (f *Finding) startedByTest() bool {
	started := len(f.SpawnedAt) > 0
	for _, p := range f.Ancestry {
		started = started || len(p.SpawnedAt) > 0
	}
	return started
}

// advise ends a finding's text. It takes the words for Go, and for a program that no helper has named.
func (t *text) advise(f *Finding, otherwise string) {
	if f.Language == "" {
		t.line("  ", otherwise)
		return
	}
	advice, heading := f.Advice()
	t.line("  ", advice, ": ", Fixing, "#", heading)
}
