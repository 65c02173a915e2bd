//go:build ignore

package testing

import (
	"runtime"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
)

var probePlan pause.Plan

func probeStartPauses() {
	session, ok := pause.Enter()
	if !ok {
		runtime.ProbeStartPauses(nil)
		return
	}
	probePlan = session.Plan
	runtime.ProbeStartPauses(probeWithCensus(probePlan.Census, session.Dir, func(rt hookapi.Runtime) probeHandler {
		return pause.New(session, rt).Handle
	}))
}

// probeListed runs once the tests have been shuffled. By then -parallel has its default,
// so parallel tests still run together on one processor.
func probeListed(m *M) {
	if !runtime.ProbePausing() {
		return
	}
	if probePlan.OneCPU {
		runtime.GOMAXPROCS(1)
	}
	if len(probePlan.Only) > 0 {
		probeKeepOnly(m, probePlan.Only)
	}
	var names []string
	for _, test := range m.tests {
		names = append(names, test.Name)
	}
	for _, target := range m.fuzzTargets {
		names = append(names, target.Name)
	}
	for _, example := range m.examples {
		names = append(names, example.Name)
	}
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Listed, Path: strings.Join(names, "\n")})
}

// probeKeepOnly makes copies, since the lists are the caller's.
func probeKeepOnly(m *M, names []string) {
	kept := map[string]bool{}
	for _, name := range names {
		kept[name] = true
	}
	m.tests = slices.DeleteFunc(slices.Clone(m.tests), func(t InternalTest) bool { return !kept[t.Name] })
	m.examples = slices.DeleteFunc(slices.Clone(m.examples), func(e InternalExample) bool { return !kept[e.Name] })
	m.fuzzTargets = slices.DeleteFunc(slices.Clone(m.fuzzTargets), func(f InternalFuzzTarget) bool { return !kept[f.Name] })
}

func probeExample(name string) { runtime.ProbeSend(hookapi.Event{Kind: hookapi.Example, Path: name}) }

func probeParallel() { runtime.ProbeSend(hookapi.Event{Kind: hookapi.Parallel}) }
