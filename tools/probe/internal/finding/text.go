package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
)

// Style says how to write a report for people.
type Style struct {
	Color   bool
	Verbose bool   // show the notes of a clean run too
	Summary bool   // show the summary of a clean run too
	Dir     string // source files below it are shown relative to it
}

// Fixing is the page that gives the usual fixes.
const Fixing = "https://github.com/afterclose/afterclose/blob/main/docs/fixing.md"

// Parameters of the terminal's SGR sequence.
const (
	red    = "1;31"
	yellow = "1;33"
	green  = "32"
	bold   = "1"
	faint  = "2"
)

// Text renders the report. Whatever came from the watched program is made safe
// for a terminal.
func (r *Report) Text(style Style) string {
	t := text{Style: style}
	for i := range r.Findings {
		t.finding(&r.Findings[i])
	}
	for _, d := range r.Doubts {
		t.doubt(t.paint(yellow, "INCONCLUSIVE"), d)
	}
	detailed := r.Verdict != Clean || style.Verbose
	for _, d := range r.Notes {
		if detailed || d.Shown {
			t.doubt(t.paint(faint, "NOTE"), d)
		}
	}
	// A check that had nothing to look at must not pass for one that looked.
	if detailed || style.Summary || r.Directories == 0 {
		t.summary(r, detailed)
	}
	return t.String()
}

// Text renders one finding, as [Report.Text] does.
func (f *Finding) Text(style Style) string {
	t := text{Style: style}
	t.finding(f)
	return strings.TrimPrefix(t.String(), "\n")
}

type text struct {
	Style
	strings.Builder
}

func (t *text) line(parts ...string) { t.WriteString(strings.Join(parts, "") + "\n") }

func (s Style) paint(sgr, words string) string {
	if !s.Color {
		return words
	}
	return "\x1b[" + sgr + "m" + words + "\x1b[0m"
}

// Bold makes some words stand out.
func (s Style) Bold(words string) string { return s.paint(bold, words) }

func (t *text) finding(f *Finding) {
	color := yellow
	if f.Severity == Error {
		color = red
	}
	name := t.paint(bold, display.Safe(below(f.Dir, f.Path)))
	test := f.TestName()
	t.line()
	switch f.Kind {
	case Race:
		t.line(t.paint(color, "LATE"), " ", name, "  ", PastTense(f.Op), " ", f.when())
		t.line("  ", grade(f))
		if f.Language != "" {
			t.named("written by", f)
		} else {
			t.culprit("written by", f.Culprit, f.Writer)
		}
		t.others(f, "race", "races")
		t.advise(f, advice(f.Writer))
	case OpenFile:
		state := "still open when "
		if f.Outcome == Collected {
			state = "closed only by the garbage collector before "
		}
		t.line(t.paint(color, "OPEN"), " ", name, "  ", state, test, " began to remove its directory")
		t.line("  ", openGrade(f))
		switch {
		case f.Goroutine != 0:
			t.culprit("opened by", f.Culprit, Goroutine)
		case f.Language != "":
			t.named("opened by", f)
		default:
			t.culprit("held open by", f.Culprit, Child)
		}
		t.others(f, "file", "files")
		t.advise(f, "Close it before the directory goes: "+Fixing+"#open-files")
	case LateUse:
		t.line(t.paint(color, "LATE"), " ", t.paint(bold, display.Safe("t."+f.Op)),
			"  called by a goroutine that ", test, " did not wait for")
		t.line("  ", useGrade(f))
		t.culprit("called by", f.Culprit, f.Writer)
		t.others(f, "call", "calls")
		t.line("  Wait for this goroutine before the test ends: ", Fixing, "#late-logs")
	case Leak:
		t.leak(f, color)
	case Survivor:
		t.line(t.paint(color, "ALIVE"), " ", t.paint(bold, display.CommandLine(f.Command)), "  outlived the command")
		t.line("  ", string(f.Severity), ": ", fate(f))
		t.script(f.Process)
		for _, child := range f.Children {
			t.line("  with ", describe(child))
		}
		starter := ""
		if f.Test != "" {
			starter = test
		}
		t.ancestry(f.Culprit, starter)
		t.others(f, "process", "processes")
		t.advise(f, "Nothing waits for this process. Stop its whole tree, and wait for it: "+Fixing+"#processes")
	}
	if f.Replay != "" {
		t.line("  To see it: ", display.Safe(f.Replay))
	}
}

func (t *text) leak(f *Finding, color string) {
	t.line(t.paint(color, "LEAK"), " ", t.paint(bold, display.Safe(f.Op)), "  left by ", display.Safe(f.Test))
	width := NameWidth(f.Stack, f.StartedBy, f.ArmedAt, f.With)
	if f.Op == LeakedGoroutine {
		t.line("  still there at the exit (", display.Safe(f.State), "), in")
		t.frames(f.Stack, width)
	}
	switch {
	case f.Op != LeakedGoroutine:
		t.line("  never closed (", display.Safe(f.State), "), and opened by")
	case len(f.ArmedAt) > 0:
		t.line("  started by a timer, armed by")
	default:
		t.line("  started by")
	}
	t.frames(slices.Concat(f.ArmedAt, f.StartedBy), width)
	if len(f.With) > 0 {
		t.line("  left with it is what these have started")
		t.frames(f.With, width)
	}
	t.others(f, "goroutine or socket", "goroutines or sockets")
	t.line("  Close or stop it before the test ends: ", Fixing, "#leaks")
}

// PastTense says what an operation did to its path.
func PastTense(op string) string {
	switch op {
	case "rename":
		return "renamed into place"
	case "link", "symlink":
		return "linked"
	case "bind":
		return "bound"
	}
	return "created"
}

func grade(f *Finding) string {
	switch {
	case f.Outcome == Failed:
		return `forced: the removal failed with "directory not empty", and so did the test`
	case f.Outcome == Dropped:
		return `warning: the removal failed with "directory not empty", but that did not fail the test`
	case f.Outcome == Retried:
		return "warning: the removal failed, but a retry masked the race"
	case f.Outcome == Kept:
		return "warning: the runner keeps this directory, but a removal would not have waited for this write"
	case f.KilledAt != nil && f.Severity != Error:
		return "warning: the removal succeeded, but a process can still write until it has exited"
	case f.Severity == Error:
		return "unawaited: the removal succeeded this time, but with other timing it fails"
	}
	return "warning: the removal succeeded, but did not wait for this write"
}

func openGrade(f *Finding) string {
	switch {
	case f.Outcome == Failed:
		return "error: the removal failed because of it, and so did the test"
	case f.Forced:
		return "warning: the removal failed because of it, but the error was ignored"
	case f.Outcome == Collected:
		return "warning: when the collector comes later, the removal fails on Windows"
	case f.Language != "": // Node lets a file that it has open be deleted, but Python does not
		return "warning: the removal succeeded here, but can fail on Windows or NFS"
	}
	return "warning: on Windows the removal fails"
}

func useGrade(f *Finding) string {
	switch {
	case f.Forced:
		return `forced: package testing panicked with its own "after … has completed"`
	case f.Severity == Error:
		return "unawaited: nothing failed this time, but with other timing package testing panics"
	}
	return "warning: its parent waited, and takes the output that comes too late"
}

func advice(w Writer) string {
	switch w {
	case Timer:
		return "Nothing waits for this timer. Make Close stop it and wait for its callback: " + Fixing + "#timers"
	case Self:
		return "The test writes after its directory has gone. Remove the directory last, as a t.TempDir made first is: " +
			Fixing + "#cleanup-order"
	case Child:
		return "Nothing waits for this process. Stop it and wait for it before the removal: " + Fixing + "#processes"
	case Task:
		return "Nothing waits for this write. Finish or cancel it before the removal: " + Fixing + "#other-languages"
	}
	return "Nothing waits for this goroutine. Make Close wait for it: " + Fixing + "#goroutines"
}

func fate(f *Finding) string {
	switch f.Outcome {
	case Exited:
		return fmt.Sprintf("pid %d has since exited", f.PID)
	case Killed:
		return fmt.Sprintf("pid %d has been ended, as asked", f.PID)
	}
	return fmt.Sprintf("pid %d is left running; --kill-survivors would end it", f.PID)
}

// maxTests are named with a finding, unless the user asks for all.
const maxTests = 10

func (t *text) others(f *Finding, one, many string) {
	if f.Count > 1 {
		t.line("  and likewise for ", display.Plural(f.Count-1, "other "+one, "other "+many))
	}
	if len(f.Tests) == 0 {
		return
	}
	names := f.Tests
	if len(names) > maxTests && !t.Verbose {
		names = append(names[:maxTests:maxTests], "and more, which --verbose lists")
	}
	t.line("  in ", fmt.Sprint(len(f.Tests)), " tests: ", display.Safe(strings.Join(names, ", ")))
}

func describe(p Process) string {
	return fmt.Sprintf("pid %d: %s", p.PID, display.CommandLine(p.Command))
}

func (t *text) culprit(verb string, c Culprit, w Writer) {
	if c.unnamed() {
		t.line("  ", verb, " a process that this system cannot name")
		return
	}
	if c.Goroutine == 0 {
		t.line("  ", verb, " ", describe(c.Process))
		t.script(c.Process)
		t.ancestry(c, "")
		return
	}
	width := NameWidth(c.Stack, c.StartedBy, c.ArmedAt)
	t.line("  ", verb, " goroutine ", fmt.Sprint(c.Goroutine))
	t.frames(c.Stack, width)
	if len(c.ArmedAt) > 0 {
		t.line("  started by a timer, armed by")
		t.frames(c.ArmedAt, width)
	} else if w == Timer {
		t.line("  started by a timer, through time.AfterFunc")
	} else if len(c.StartedBy) > 0 {
		t.line("  started by")
		t.frames(c.StartedBy, width)
	}
	if w == Child {
		t.line("  in ", describe(c.Process))
		t.ancestry(c, "")
	}
}

func (t *text) script(p Process) {
	if p.Script != "" {
		t.line("    script ", t.paint(faint, display.Safe(below(t.Dir, p.Script))))
	}
}

// ancestry shows who started a process, up to the first line that is known to have.
func (t *text) ancestry(c Culprit, test string) {
	child := c.Process
	for _, parent := range c.Ancestry {
		if len(child.SpawnedAt) > 0 {
			t.line("  started by ", cmp.Or(test, describe(parent)))
			t.frames(child.SpawnedAt, NameWidth(child.SpawnedAt))
			return
		}
		t.line("  started by ", describe(parent))
		child = parent
	}
}

// NameWidth returns that of the longest function in some stacks.
func NameWidth(stacks ...[]Frame) (width int) {
	for _, f := range slices.Concat(stacks...) {
		width = max(width, len(ShortName(f.Function)))
	}
	return min(width, 50)
}

func (t *text) frames(stack []Frame, width int) { t.WriteString(t.Stack(stack, width)) }

// Stack returns a line for each frame, with the names in a column of this width.
func (s Style) Stack(stack []Frame, width int) (lines string) {
	for _, f := range stack {
		lines += fmt.Sprintf("    %-*s    %s\n", width, display.Safe(ShortName(f.Function)), s.paint(faint, s.Place(f)))
	}
	return lines
}

// Place returns the file and the line of a frame.
func (s Style) Place(f Frame) string {
	return fmt.Sprintf("%s:%d", display.Safe(below(s.Dir, f.File)), f.Line)
}

func (t *text) doubt(label string, d Doubt) {
	t.line()
	first, rest, _ := strings.Cut(d.Text, "\n")
	t.line(label, " ", display.Safe(first))
	if d.PID != 0 {
		t.culprit("the call was made by", d.Culprit, Goroutine)
	}
	for line := range strings.Lines(rest) {
		t.line("  ", display.Safe(strings.TrimSuffix(line, "\n")))
	}
}

func (t *text) summary(r *Report, detailed bool) {
	if t.Len() > 0 {
		t.line()
	}
	outcome := t.paint(green, "clean")
	if r.Directories == 0 && !r.Counted {
		outcome = "no findings"
	}
	switch r.Verdict {
	case Inconclusive:
		outcome = t.paint(yellow, "inconclusive")
	case Findings:
		errors := 0
		for _, f := range r.Findings {
			if f.Severity == Error {
				errors++
			}
		}
		outcome = display.Plural(errors, "error", "errors") + ", " +
			display.Plural(len(r.Findings)-errors, "warning", "warnings")
	}
	notes := ""
	if !detailed && len(r.Notes) > 0 {
		notes = "; --verbose shows " + display.Plural(len(r.Notes), "note", "notes") + " on what it could not check"
	}
	if len(r.Unwatched) > 0 {
		notes = "; not watched: " + strings.Join(r.Unwatched, ", ") + notes
	}
	watched := "watched the removal of " + display.Plural(r.Directories, "directory", "directories")
	if r.Directories == 0 {
		watched = "no directory was removed, so there was no removal to watch"
	}
	if r.Counted {
		watched = "looked for leaks; " + watched
	}
	t.line("probe: ", outcome, "; ", watched, notes)
}
