package merge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// A Rule is a sort of problem. Code scanning keeps its alerts under these words, so they must not change.
type Rule string

const (
	LateWrite        Rule = "late-write"
	LateLog          Rule = "late-log"
	OpenFile         Rule = "open-file"
	SurvivingProcess Rule = "surviving-process"
	Leak             Rule = "leak"
	Failure          Rule = "failure"
	PlainFailure     Rule = "plain-failure"
	Leftover         Rule = "leftover"
	BlockedRemoval   Rule = "blocked-removal"
	FlakyPause       Rule = "flaky-pause"
	FlakyOrder       Rule = "flaky-order"
	FlakyOther       Rule = "flaky-other"
	FlakyUnconfirmed Rule = "flaky-unconfirmed"
)

var namePatterns = sync.OnceValue(func() (p struct{ absolute, numbered, closure, serial, line *regexp.Regexp }) {
	p.absolute = regexp.MustCompile(`(^|[\s="'(])(/|[A-Za-z]:[\\/])[^\s"':)]+`)
	p.numbered = regexp.MustCompile(`\btmp\.\w{6,}|[\w.µ#]*[\d#][\w.µ#]*`) // # is a number in the key of a stress run
	p.closure = regexp.MustCompile(`(\.func|-range)\d.*`)
	p.serial = regexp.MustCompile(`\d{3,}`)
	p.line = regexp.MustCompile(`\.go:\d+#?`)
	return p
})

// SteadyName replaces what can differ between two runs: absolute paths, and words with a digit.
func SteadyName(text string) string {
	text = namePatterns().absolute.ReplaceAllString(text, "$1#")
	return namePatterns().numbered.ReplaceAllString(text, "#")
}

// nameFinding leaves out the path, which is often random, and the test that happened to meet the fault first.
func nameFinding(f *finding.Finding) (Rule, string) {
	who := culpritName(f)
	switch f.Kind {
	case finding.LateUse:
		return LateLog, "LATE use of the test by " + who
	case finding.OpenFile:
		return OpenFile, "OPEN file of " + who
	case finding.Survivor:
		return SurvivingProcess, "ALIVE process " + who
	case finding.Leak:
		return Leak, nameLeak(f)
	}
	return LateWrite, "LATE write by " + who
}

func nameLeak(f *finding.Finding) string {
	start, ok := leakStart(f)
	switch {
	case !ok:
		return "LEAK " + f.Op + " left by " + cmp.Or(f.Test, "a test")
	case f.Op == finding.LeakedGoroutine:
		return "LEAK goroutine started by " + functionName(start)
	}
	return "LEAK " + f.Op + " opened by " + functionName(start)
}

// leakStart returns the innermost of the user's frames that started a leak, or else the outermost
// of any. By a library's own go statement, all who use that library would share one leak.
func leakStart(f *finding.Finding) (start finding.Frame, ok bool) {
	starts := slices.Concat(f.ArmedAt, f.StartedBy)
	for _, start = range starts {
		if !isStandard(start) && !isDependency(start) {
			break
		}
	}
	return start, len(starts) > 0
}

func culpritName(f *finding.Finding) string {
	name := "an unknown process"
	starts := slices.Concat(f.ArmedAt, f.StartedBy, f.SpawnedAt)
	switch {
	case len(f.Stack) > 0 && f.Kind == finding.OpenFile:
		return functionName(ownFrame(f.Stack)) // any goroutine may have called it
	case len(f.Stack) > 0:
		name = functionName(ownFrame(f.Stack))
	case f.Script != "":
		name = namePatterns().serial.ReplaceAllString(lastElement(f.Script), "#")
	case len(f.Command) > 0:
		name = namePatterns().serial.ReplaceAllString(commandName(f.Command[:1]), "#")
	}
	if len(starts) > 0 {
		name += ", started by " + functionName(ownFrame(starts))
	}
	return name
}

// functionName leaves out closures, which are numbered in order.
func functionName(frame finding.Frame) string {
	return namePatterns().closure.ReplaceAllString(frame.Function, "")
}

// ownFrame returns the innermost frame outside Go's library, or else the outermost, as for "go os.WriteFile(…)".
func ownFrame(stack []finding.Frame) finding.Frame {
	for _, frame := range stack {
		if !isStandard(frame) {
			return frame
		}
	}
	return stack[len(stack)-1]
}

// numberNames tells apart problems of one name, by their order in the source and not in the run.
func numberNames(problems []*Problem) {
	inOrder := slices.SortedFunc(slices.Values(problems), func(a, b *Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			strings.Compare(a.family, b.family), strings.Compare(a.key, b.key))
	})
	count := map[string]int{}
	for _, p := range inOrder {
		count[p.Name]++
		if nth := count[p.Name]; nth > 1 {
			p.Name += fmt.Sprintf(" (%d)", nth)
		}
	}
}
