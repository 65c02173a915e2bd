package whyany

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/support/shell"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/delay"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/search"
)

func (r *runner) report(a search.Answer) *flake.Report {
	report := &flake.Report{Schema: finding.Schema, Kind: flake.Kind, Command: r.Args, Log: r.Log, Covered: a.Covered}
	report.Covered.Seconds = time.Since(r.started).Round(100 * time.Millisecond).Seconds()
	report.Covered.Interrupted = r.ctx.Err() != nil && a.Covered.LeftOut != nil
	report.Covered.Outside = true
	f := &report.Flake
	*f = flake.Flake{Cause: a.Cause, With: a.With, Without: a.Without, Pauses: []flake.Pause{}, After: []string{}}
	if test := r.tests[a.Failure.Test]; test != nil {
		f.Package = test.Package()
		f.Test = test.Name
		f.Language = test.Process.Language
	}
	if a.Cause != flake.None {
		f.Failure = &flake.Failure{Kind: "error", Text: strings.Join(strings.Fields(a.Failure.Text), " ")}
	}
	if len(a.Trial.Sites) > 0 {
		words := slices.Concat([]string{"probe", "--pause", fmt.Sprint(a.Trial.Sites[0], ",for=", a.Trial.For)}, r.Args)
		f.Replay = shell.Line(runtime.GOOS, secret.New(os.Environ(), words).Split(words))
	}
	if a.Cause == flake.Paused {
		r.describePause(f, a.Trial.Sites[0], a.Margin)
	}
	if r.Log != "" && r.picked == nil && len(r.tests) > 0 {
		report.Notes = append(report.Notes, "none of the command's tests is marked as failed in "+r.Log)
	}
	return report
}

func (r *runner) describePause(f *flake.Flake, site string, margin time.Duration) {
	p := flake.Pause{MS: float64(margin.Milliseconds()), Stack: []finding.Frame{}, StartedBy: []finding.Frame{}}
	if by := r.behind[site]; by != nil {
		f.Language = cmp.Or(f.Language, by.Process.Language)
		p.Stack = append(p.Stack, by.Stack.Frames...)
		if by.Origin.Stack != nil {
			p.StartedBy = by.Origin.Stack.Frames
		}
	}
	prefix, name, _ := strings.Cut(site, ":")
	moments := map[string]flake.Moment{
		delay.Start: flake.ChildStart, delay.Signal: flake.ChildSignal, delay.Exit: flake.ChildEnd,
		delay.Write: flake.ChildWrite, threadPrefix: flake.ThreadStart,
	}
	p.At = cmp.Or(moments[prefix+":"], flake.FileCall)
	if delay.IsSite(site) {
		p.Program = name
	}
	f.Pauses = []flake.Pause{p}
	f.Shape = shapeOf(f.Language, p.At)
}

func shapeOf(language finding.Language, at flake.Moment) flake.Shape {
	ofChild := at != flake.FileCall && at != flake.ThreadStart
	switch language {
	case finding.Node, finding.Bun:
		if ofChild {
			return flake.NodeChild
		}
		return flake.NodeWait
	case finding.Python:
		if ofChild {
			return flake.PythonChild
		}
		return flake.PythonWait
	}
	return flake.ShellChild
}
