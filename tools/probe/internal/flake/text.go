package flake

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// Text renders the report. Whatever came from the tests is made safe for a terminal.
func (r *Report) Text(style finding.Style) string {
	t := text{Style: style, log: r.Log}
	t.flake(&r.Flake)
	if r.Cause != Paused && r.Cause != Order {
		t.coverage(r.Covered)
	}
	for _, note := range r.Notes {
		t.line("  Note: %s", note)
	}
	return t.String()
}

type text struct {
	finding.Style
	strings.Builder
	log string
}

func (t *text) line(format string, words ...string) { t.WriteString(fill(format, words...) + "\n") }

// fill puts each word, made safe, in place of the next %s.
func fill(format string, words ...string) string {
	parts := strings.Split(format, "%s")
	for i, word := range words {
		parts[i] += display.Safe(word)
	}
	return strings.Join(parts, "")
}

func (t *text) flake(f *Flake) {
	t.WriteString(t.Bold(display.Safe(f.Title())) + "\n")
	if f.Cause == Paused {
		t.pauses(f)
	}
	if f.Cause == Order {
		for _, test := range slices.Concat(f.After, f.Needs) {
			t.line("    %s", test)
		}
	}
	if f.Failure != nil {
		t.line("  %s:", t.lead(f))
		t.line("    %s", f.Failure.Text)
	}
	if f.Cause != None {
		t.line("  %s", f.evidence())
	}
	if f.Replay != "" {
		t.line("  replay: %s", f.Replay)
	}
	if f.Shape != "" {
		t.line("  %s: %s#%s", f.Shape.Advice(), finding.Fixing, string(f.Shape))
	}
}

// Title is the first line of a flake's text.
func (f *Flake) Title() string {
	test := cmp.Or(f.Test, f.Package, "The test")
	if f.Language != "" && f.Test != "" {
		test = "The test " + strconv.Quote(f.Test)
	}
	switch f.Cause {
	case Order:
		if len(f.Needs) > 0 {
			return test + " fails unless it runs after:"
		}
		return test + " fails whenever it runs after:"
	case Plain:
		return test + " fails in a plain run."
	case Other:
		return test + " fails by itself, and neither timing nor the order of tests changes that."
	case Unconfirmed:
		return test + " has failed, but no cause was confirmed."
	case None:
		if f.Failure != nil {
			return test + " could not be made to fail that way."
		}
		return test + " could not be made to fail."
	}
	if len(f.Pauses) == 0 {
		return test + " fails whenever a select with several arms ready takes:"
	}
	return test + " fails whenever " + f.Pauses[0].What() + ":"
}

// What says who is late.
func (p *Pause) What() string {
	who := "this goroutine"
	from := ", from here"
	if len(p.Stack) == 0 {
		from = ""
	}
	switch {
	case p.At == ChildStart:
		return "the process " + p.Program + " is slow to start" + from
	case p.At == ChildSignal:
		return "the process " + p.Program + " is slow to take a signal" + from
	case p.At == ChildEnd:
		return "the process " + p.Program + " is slow to exit" + from
	case p.At == ChildWrite:
		return "a process is slow to write " + p.Program + from
	case p.At == FileCall:
		return "this call on a file is slow"
	case p.At == ThreadStart:
		return "the thread that is started here is slow to begin"
	case p.At == ChildExit:
		return "the process " + p.Program + " is slow to exit, once signalled here"
	case p.InChild:
		who = "its child process"
	case p.InTest:
		who = "a test's own goroutine"
	}
	what := who + " is late here"
	if p.At == GoroutineStart {
		what = who + " is late to start"
	}
	if p.Hit > 0 {
		what += fmt.Sprintf(", at hit %d only", p.Hit)
	}
	return what
}

func (t *text) pauses(f *Flake) {
	var reached []finding.Frame
	for _, m := range f.Meanwhile {
		reached = append(reached, m.Reached)
	}
	width := finding.NameWidth(f.Frames(), reached)
	for i, p := range f.Pauses {
		if i > 0 {
			t.line("  and %s:", p.What())
		}
		t.WriteString(t.Stack(p.Stack, width))
		if len(p.StartedBy) > 0 {
			t.line("  started by")
			t.WriteString(t.Stack(p.StartedBy, width))
		}
		if len(p.Window) == 2 {
			t.line("  A pause does the same at %s, and at %s, which runs later.", t.Place(p.Window[0]), t.Place(p.Window[1]))
		}
	}
	if len(f.Pauses) > 0 && len(f.Choices) > 0 {
		t.line("  and a select with several arms ready takes:")
	}
	t.WriteString(t.Stack(f.Choices, width))
	if len(reached) > 0 {
		t.line("  Meanwhile %s:", overtakers(f.Meanwhile))
		t.WriteString(t.Stack(reached, width))
	}
	if len(f.After) > 0 {
		t.line("  It needs %s to run before it, or beside it.", strings.Join(f.After, " and "))
	}
}

func overtakers(all []Progress) string {
	hasTest := slices.ContainsFunc(all, func(p Progress) bool { return p.InTest })
	switch {
	case hasTest && len(all) == 1:
		return "the test gets as far as"
	case hasTest:
		return "the test and others get as far as"
	case len(all) == 1:
		return "another goroutine gets as far as"
	}
	return "other goroutines get as far as"
}

// lead brings in the failure's own words.
func (t *text) lead(f *Flake) string {
	switch {
	case f.Cause == None:
		return "The failure in " + cmp.Or(t.log, "question")
	case t.log != "":
		return "It fails as it did in " + t.log
	}
	return "It fails with"
}

func (f *Flake) evidence() string {
	with := fmt.Sprintf("%d of %d runs", f.With.Failures, f.With.Runs)
	without := fmt.Sprintf("%d of %d", f.Without.Failures, f.Without.Runs)
	switch {
	case f.Cause == Plain && f.Without.Failures == f.Without.Runs:
		return without + " plain runs failed, so no pause is to blame."
	case f.Cause == Plain:
		return without + " plain runs failed. No line is blamed; probe why searches further."
	case f.Cause == Order && len(f.Needs) > 0:
		return with + " alone, " + without + " in that order."
	case f.Cause == Order:
		return with + " in that order, " + without + " alone."
	case f.Cause == Other && f.Without.Failures == f.Without.Runs:
		return without + " plain runs failed, and no pause made it pass. Here it is broken, and not flaky."
	case f.Cause == Other:
		return without + " plain runs failed, and pauses made it no likelier. Look for randomness, such as a map's" +
			" order, or for something in the environment."
	case f.Cause == Unconfirmed && f.With.Runs+f.Without.Failures == 0:
		return "It came only under pauses, and no line is blamed."
	case f.Cause == Unconfirmed && f.With.Runs == 0:
		return without + " plain runs failed. No line is blamed."
	case f.Cause == Unconfirmed:
		return with + " of the replay, " + without + " plain. That is too little to blame a line."
	case len(f.Pauses) == 0:
		return with + " with that choice, " + without + " without."
	}
	counts := with + " with the pause, " + without + " without. "
	if len(f.Pauses) > 1 {
		counts = with + " with both pauses, " + without + " without. "
	}
	if margin := f.MarginMS(); margin > 0 {
		return counts + "The test's margin is about " + milliseconds(margin) + ": with a shorter pause it can pass."
	}
	// That takes a moment too, so it does not show that time plays no part.
	return counts + "A pause has no set length here: it lets the others go first."
}

// MarginMS returns how late a goroutine has to be, or 0 if it need only let the others go first.
func (f *Flake) MarginMS() (margin float64) {
	for _, p := range f.Pauses {
		margin = max(margin, p.MS)
	}
	return margin
}

func milliseconds(ms float64) string { return strconv.FormatFloat(ms, 'f', -1, 64) + " ms" }

// Advice gives the usual fix in a sentence.
func (s Shape) Advice() string {
	switch s {
	case SlowStart:
		return "Do the set-up before the go statement, or wait until the goroutine says that it is ready"
	case Margin:
		return "A longer sleep or deadline only widens the margin. Wait for the event itself"
	case CheckThenAct:
		return "Another goroutine gets in between a check and the act. Make the two one step"
	case Hang:
		return "A goroutine waits for ever. Look for a signal that came before the wait, or locks taken in two orders"
	case Outlives:
		return "This goroutine outlives its test. Make Close or the test wait for it"
	case ReadyArms:
		return "A select picks at random among the arms that are ready. Make either choice right"
	case NodeWait:
		return "Nothing awaits this call. Keep its promise, and await that before you rely on it"
	case PythonWait:
		return "Nothing waits for this thread. Join it, or wait for an Event that it sets last"
	case SlowChild, NodeChild, PythonChild, ShellChild:
		return "Wait until the process says that it is ready, or has exited"
	case Leak:
		return "In this order a goroutine is left for good. Give each of its waits a way out"
	case SharedState:
		return "The tests share something. Give each its own, or undo the change in t.Cleanup"
	}
	return "Wait for what the late goroutine does next, or have it do that first"
}

func (t *text) coverage(c Coverage) {
	t.line("  Tried, in %s over %s s:", display.Plural(c.Runs, "run", "runs"), strconv.FormatFloat(c.Seconds, 'f', 1, 64))
	if c.Orders > 0 {
		t.line("    %s of the tests", display.Plural(c.Orders, "order", "orders"))
	}
	places := display.Plural(c.Places, "place", "places")
	switch {
	case c.Outside && c.Places == 0:
		t.line("    no pause, since the tests start no process and make no call on a file in the background")
	case c.Outside:
		t.line("    a pause of up to %s at %s of the %s reached", milliseconds(c.LongestMS), strconv.Itoa(c.Timed), places)
	default:
		t.line("    a pause that takes no time at %s of the %s reached", strconv.Itoa(c.Aside), places)
		if c.Timed > 0 {
			t.line("    a pause of up to %s at %s of them", milliseconds(c.LongestMS), strconv.Itoa(c.Timed))
		}
	}
	if c.Pairs > 0 {
		t.line("    %s with several goroutines late at once", display.Plural(c.Pairs, "run", "runs"))
	}
	if c.Interrupted {
		t.line("  It was interrupted before it had finished: %s.", strings.Join(c.LeftOut, "; "))
	} else if len(c.LeftOut) > 0 {
		t.line("  Not finished: %s. A longer --budget goes further.", strings.Join(c.LeftOut, "; "))
	}
}
