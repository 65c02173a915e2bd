package explain

import (
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// shapeOf guesses what sort of fault a confirmed cause is. Only the advice depends on it.
func shapeOf(f *flake.Flake, a search.Answer) flake.Shape {
	if f.Cause == flake.Order {
		return flake.SharedState
	}
	if a.Failure.Kind == testlog.Leak {
		return flake.Leak
	}
	if len(f.Choices) > 0 {
		return flake.ReadyArms
	}
	p := f.Pauses[0]
	crashed := a.Failure.Kind == testlog.Panic || a.Failure.Kind == testlog.Race
	switch {
	case p.InChild || p.Program != "":
		return flake.SlowChild
	case len(f.After) > 0 && p.InTest: // they run in parallel
		return flake.SharedState
	case len(f.After) > 0 || strings.Contains(a.Failure.Text, " has completed"):
		return flake.Outlives
	case crashed && isShared(a):
		return flake.CheckThenAct
	case a.Failure.Kind == testlog.Hang:
		return flake.Hang
	case f.MarginMS() > 0:
		return flake.Margin
	case p.At == flake.GoroutineStart || (!p.InTest && isFirstPlace(a)):
		return flake.SlowStart
	}
	return flake.MissingWait
}

// isShared reports whether another goroutine comes to the place of the pause.
func isShared(a search.Answer) bool {
	hits := 0
	for _, v := range a.Record.Visits {
		if v.Site == a.Trial.Plan.Rules[0].Site {
			hits += v.Hits
		}
	}
	return hits > 1
}

// isFirstPlace reports whether the pause works before its goroutine has done anything.
func isFirstPlace(a search.Answer) bool {
	site := a.Trial.Plan.Rules[0].Site
	if len(a.Window) > 0 {
		site = a.Window[0].Site
	}
	visits := a.Record.Visits // they are in the order of their first hits
	i := slices.IndexFunc(visits, func(v pause.Visit) bool { return v.Site == site })
	isEarlier := func(v pause.Visit) bool { return v.Goroutine == visits[i].Goroutine }
	return i >= 0 && !slices.ContainsFunc(visits[:i], isEarlier)
}
