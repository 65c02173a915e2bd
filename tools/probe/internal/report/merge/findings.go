package merge

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/rm/rmreport"
)

// patterns are compiled on first use, since most runs of the probe need none.
var patterns = sync.OnceValue(func() (p struct{ random, site *regexp.Regexp }) {
	p.random = regexp.MustCompile(`\btmp\.\w{6,}|\w*\d\w*`) // as mktemp makes it, or a word with a digit
	p.site = regexp.MustCompile(`([^\s:]+\.go):(\d+)`)
	return p
})

// steady leaves out what differs between two runs of one command.
func steady(text string) string { return patterns().random.ReplaceAllString(text, "#") }

// lastElement is for a path of any system.
func lastElement(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }

// commandName shows a command without the folder of its program.
func commandName(args []string) string {
	if len(args) == 0 {
		return "a command"
	}
	return display.CommandLine(slices.Concat([]string{strings.TrimSuffix(lastElement(args[0]), ".exe")}, args[1:]))
}

func (s *side) addFindings(source string, findings []finding.Finding) {
	for _, f := range findings {
		p := Problem{Severity: f.Severity, Test: f.Test, Finding: &f}
		p.key, p.family = identify(&f)
		p.Rule, p.Name = nameFinding(&f)
		s.locate(&p, &f)
		p.Tests = f.Tests
		f.Tests = nil // the problem lists those of all reports
		p.Detail = f.Text(finding.Style{})
		s.add(source, p)
	}
}

func (s *side) addProbe(source string, r *finding.Report) {
	s.addFindings(source, r.Findings)
	if r.Directories == 0 && len(r.Findings) == 0 {
		s.firstIdle = cmp.Or(s.firstIdle, commandName(r.Command))
		s.idleCount++
	}
	for _, d := range r.Doubts {
		first, _, _ := strings.Cut(d.Text, "\n")
		s.doubt(source + ": " + first)
	}
	if r.Verdict != finding.Clean && len(r.Findings)+len(r.Doubts) == 0 {
		s.doubt(fmt.Sprintf("%s: its verdict is %q, and it does not say why", source, r.Verdict))
	}
	if r.Status != 0 {
		what := fmt.Sprint("exited with status ", r.Status)
		s.addFailedCommand(source, commandName(r.Command), what, slices.ContainsFunc(r.Findings, failedTheCommand))
	}
}

// failedTheCommand reports whether a finding failed a test in the run whose status the report has.
func failedTheCommand(f finding.Finding) bool {
	return f.Severity == finding.Error && f.Outcome == finding.Failed && !f.SecondRun
}

// addFailedCommand adds a problem that is never compared with base: a known race, a new
// test that fails and a compile error all end in the same status.
func (s *side) addFailedCommand(source, command, what string, hasCause bool) {
	if s.role == asBase {
		return
	}
	if hasCause && s.role == alone {
		return // the cause is an error too, and with no base it cannot pass as known
	}
	p := Problem{Severity: finding.Error, key: "status " + steady(command), incomparable: true}
	p.Rule = Failure
	p.Name = "FAIL " + SteadyName(command)
	p.Detail = "FAIL " + command + "  " + what + "\n"
	if hasCause {
		p.Detail += "  Another problem here made it fail, but nothing shows that it was the only failure."
	} else {
		p.Detail += "  No finding explains this."
	}
	p.Detail += " See the command's own output.\n"
	if s.role == asHead {
		p.Detail += "  not compared: a report does not say all that failed, so no base excuses it\n"
	}
	s.add(source, p)
}

// identify leaves out the test, since one fault shows in whichever test meets it first.
func identify(f *finding.Finding) (key, family string) {
	if f.Kind == finding.Leak {
		return identifyLeak(f)
	}
	frames := slices.Concat(f.Stack, f.ArmedAt, f.StartedBy, f.SpawnedAt)
	if f.Kind == finding.OpenFile { // its callers are the tests
		frames = frames[:min(len(frames), 2)]
	}
	names := []string{string(f.Kind)}
	if len(f.Stack) == 0 {
		program := commandName(f.Command[:min(len(f.Command), 1)])
		file := ""
		if f.Path != f.Dir { // the directory's own name is random
			file = lastElement(f.Path)
		}
		names = append(names, steady(cmp.Or(f.Test, lastElement(f.Script))+" "+program+" "+file))
	}
	var lines []int
	for _, frame := range frames {
		function, _, _ := strings.Cut(frame.Function, ".func") // closures are numbered in order
		names = append(names, function)
		lines = append(lines, frame.Line)
	}
	family = strings.Join(names, " ")
	return fmt.Sprint(family, lines), family
}

// identifyLeak goes by the user's line that started it. Where a goroutine is at the exit
// differs from run to run, and that line's callers differ from test to test.
func identifyLeak(f *finding.Finding) (key, family string) {
	family = nameLeak(f)
	start, _ := leakStart(f)
	return fmt.Sprint(family, " ", start.Line), family
}

// addRemoval knows a removal by what was in its way, since its directory's name is random.
func (s *side) addRemoval(source string, r *rmreport.Report) {
	if r.Removed { // or else the problem shows them
		for _, gap := range r.Unchecked {
			s.doubt(source + ": could not check " + gap)
		}
	}
	p := Problem{Severity: finding.Error, Rule: BlockedRemoval}
	dirs := display.Safe(strings.Join(r.Dirs, ", "))
	var obstacles []string
	switch {
	case !r.Removed:
		p.Name = "STUCK directory"
		p.Detail = "STUCK " + dirs + "  could not be removed\n"
		for _, f := range r.Failures {
			obstacles = append(obstacles, f.Error)
		}
	case r.Waited != nil || r.Retried != nil:
		p.Severity = finding.Warning
		p.Name = "BUSY directory"
		p.Detail = "BUSY " + dirs + "  was removed only after a wait or a retry\n"
	default:
		return
	}
	holding := map[int]bool{}
	for _, h := range r.Holders {
		holding[h.PID] = true
	}
	suspects := slices.DeleteFunc(slices.Clone(r.Processes), func(q rmreport.Process) bool { return !holding[q.PID] })
	if r.Waited != nil {
		suspects = append(suspects, r.Waited.For...)
	}
	for _, q := range suspects {
		obstacles = append(obstacles, steady(commandName(q.Command[:min(len(q.Command), 1)])))
	}
	slices.Sort(obstacles)
	obstacles = slices.Compact(obstacles)
	if len(obstacles) > 0 {
		p.Name += ": " + SteadyName(strings.Join(obstacles, ", "))
	}
	p.key = fmt.Sprint("rm ", r.Removed, obstacles)
	p.family = p.key
	p.Detail += r.Detail()
	s.add(source, p)
}
