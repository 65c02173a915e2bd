package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

const (
	// mostPictured is how many pauses are shown, and how many choices and goroutines are in a picture.
	// A search finds one or two. With no limit, the time would grow by the square of a report's size.
	mostPictured = 8

	longestPictured = 200 // of a failure's text in a picture, where it has a narrow column
)

// A margin has changed clearly if it passes both of these. With less, the noise of two
// searches would pass for a change. With more, a sleep that was doubled could go unseen.
const (
	marginFactor = 1.5
	marginStepMS = 2
)

func (s *side) addWhy(source string, r *flake.Report) {
	if !r.Failed() {
		s.addEmptySearch(source, r)
		return
	}
	s.addFlake(source, r.Flake, func(f *flake.Flake, style finding.Style) string {
		r.Flake = *f
		return r.Text(style)
	})
}

// addFlake takes a copy, so that the problem does not hold the rest of the report.
// It calls text once the flake has its paths in the checkout.
func (s *side) addFlake(source string, f flake.Flake, text func(*flake.Flake, finding.Style) string) {
	shorten(&f)
	p := Problem{Severity: finding.Error, Test: f.Test}
	p.identifyFlake(&f)
	s.locateFlake(&p, &f)
	_, detail, _ := strings.Cut(text(&f, finding.Style{}), "\n")
	p.Detail = flakeLabel(&f) + " " + display.Safe(flakeTitle(&f)) + "\n" + detail
	if len(f.Pauses) > 0 {
		p.Flake = &f
	}
	s.add(source, p)
}

// addEmptySearch keeps a search that produced no failure from passing for no search, or for a whole one.
func (s *side) addEmptySearch(source string, r *flake.Report) {
	c := r.Covered
	notice := fmt.Sprintf("%s: %s Searched %s in %s: %s of the tests, a pause that takes no time at %d of %s",
		source, r.Title(), commandName(r.Command), display.Plural(c.Runs, "run", "runs"),
		display.Plural(c.Orders, "order", "orders"), c.Aside, display.Plural(c.Places, "place", "places"))
	if c.Timed > 0 {
		notice += fmt.Sprintf(", and one of up to %s at %d", milliseconds(c.LongestMS), c.Timed)
	}
	notice = display.Safe(clip(notice, longestLine))
	if s.room.spend(len(notice) + entryCost) {
		s.searches = append(s.searches, notice)
	}
	if len(c.LeftOut) > 0 {
		s.doubt(source + ": the search did not finish: " + strings.Join(c.LeftOut, "; "))
	}
}

func milliseconds(ms float64) string { return fmt.Sprintf("%.6g ms", ms) }

func first[T any](list []T, most int) []T { return slices.Clone(list[:min(len(list), most)]) }

// shorten leaves out of a flake what is not to be shown.
func shorten(f *flake.Flake) {
	if f.Cause != flake.Paused { // what an unconfirmed one has tried must not be blamed
		f.Pauses = nil
		f.Choices = nil
		f.Meanwhile = nil
	}
	f.Pauses = first(f.Pauses, mostPictured)
	for i := range f.Pauses {
		pause := &f.Pauses[i]
		pause.Stack = first(pause.Stack, mostFrames)
		pause.StartedBy = first(pause.StartedBy, mostFrames)
	}
	f.Choices = first(f.Choices, mostFrames)
	f.Meanwhile = first(f.Meanwhile, mostFrames)
}

func flakeLabel(f *flake.Flake) string {
	if f.Cause == flake.Plain {
		return "FAIL"
	}
	return "FLAKY"
}

// flakeTitle completes a title that leads in to the next line, since some formats show it alone.
func flakeTitle(f *flake.Flake) string {
	frames := f.Choices
	if len(f.Pauses) > 0 {
		frames = f.Pauses[0].Stack
	}
	switch {
	case f.Cause == flake.Order:
		return f.Title() + " " + strings.Join(slices.Concat(f.After, f.Needs), ", ")
	case len(frames) > 0:
		return f.Title() + " " + finding.ShortName(ownFrame(frames).Function)
	}
	return f.Title()
}

// identifyFlake gives p its rule, name, key and family. Unlike a finding's, they have the
// test: two tests that do not wait for one goroutine need a fix each. They leave out the
// failure's text, which is often random, and the shape, which a sleep changes.
func (p *Problem) identifyFlake(f *flake.Flake) {
	var cause string
	var lines []int
	switch f.Cause {
	case flake.Paused:
		p.Rule = FlakyPause
		cause, lines = namePauses(f)
	case flake.Order:
		p.Rule = FlakyOrder
		cause = "after " + strings.Join(slices.Sorted(slices.Values(f.After)), ", ")
		if len(f.Needs) > 0 {
			cause = "unless after " + strings.Join(slices.Sorted(slices.Values(f.Needs)), ", ")
		}
	case flake.Plain:
		p.Rule = PlainFailure
		cause, lines = nameFailure(f.Failure, "in a plain run")
	case flake.Other:
		p.Rule = FlakyOther
		cause, lines = nameFailure(f.Failure, "by itself")
	default:
		p.Rule = FlakyUnconfirmed
		cause, lines = nameFailure(f.Failure, "with no confirmed cause")
	}
	test, _, _ := strings.Cut(f.Test, "/") // a subtest's name is often its input
	subject := cmp.Or(strings.TrimSpace(f.Package+" "+test), "a test")
	p.Name = flakeLabel(f) + " " + subject + ": " + cause
	p.family = p.Name
	p.key = fmt.Sprint(p.family, lines)
}

func nameFailure(f *flake.Failure, how string) (name string, lines []int) {
	if f == nil {
		return "failure " + how, nil
	}
	return cmp.Or(f.Kind, "failure") + " " + how, []int{f.Line}
}

// namePauses goes by one frame of each stack, since the lines of Go's library differ between machines.
func namePauses(f *flake.Flake) (name string, lines []int) {
	at := func(words string, stack []finding.Frame) string {
		if len(stack) == 0 {
			return ""
		}
		frame := ownFrame(stack)
		lines = append(lines, frame.Line)
		return words + functionName(frame)
	}
	var parts []string
	for _, pause := range f.Pauses {
		what := "late"
		if pause.Program != "" {
			what += " " + namePatterns().serial.ReplaceAllString(commandName([]string{pause.Program}), "#")
		}
		parts = append(parts, what+at(" in ", pause.Stack)+at(", started by ", pause.StartedBy))
	}
	for _, arm := range f.Choices {
		parts = append(parts, at("select in ", []finding.Frame{arm}))
	}
	// Another search may find the same two in the other order.
	slices.Sort(parts)
	slices.Sort(lines)
	return cmp.Or(strings.Join(parts, " and "), "timing"), lines
}

// keepOnlyThePicture lets go of the rest of a flake, and returns the size of what is left.
func keepOnlyThePicture(f *flake.Flake) (size int) {
	*f = flake.Flake{
		Test: f.Test, Failure: f.Failure, Pauses: f.Pauses,
		Choices: first(f.Choices, mostPictured), Meanwhile: first(f.Meanwhile, mostPictured),
	}
	for i := range f.Pauses {
		pause := &f.Pauses[i]
		pause.Window = nil
		for _, stack := range []*[]finding.Frame{&pause.Stack, &pause.StartedBy} {
			if len(*stack) > 0 {
				*stack = []finding.Frame{ownFrame(*stack)}
			}
		}
	}
	if f.Failure != nil {
		line, _, _ := strings.Cut(f.Failure.Text, "\n")
		f.Failure.Text = clip(line, longestPictured)
		size = len(fmt.Sprint(*f.Failure)) // below, it is only an address
	}
	entries := len(f.Pauses) + len(f.Choices) + len(f.Meanwhile)
	return size + len(fmt.Sprint(*f)) + (1+entries)*cellCost
}

// compareMargins keeps a fix that only lengthens a sleep from passing for a cure.
func (s *side) compareMargins(now, was *Problem) {
	if now.Flake == nil || was.Flake == nil {
		return
	}
	before := was.Flake.MarginMS()
	after := now.Flake.MarginMS()
	narrow := min(before, after)
	wide := max(before, after)
	if wide < narrow*marginFactor || wide-narrow < marginStepMS {
		return
	}
	const format = "  the margin went from %s to %s; the fault is still there\n"
	line := fmt.Sprintf(format, milliseconds(before), milliseconds(after))
	if s.room.spend(len(line)) {
		now.Detail += line
	}
}
