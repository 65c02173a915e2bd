//go:build ignore

package testing

// The functions here are norace, since they look at a test without its lock.
// Taking that would put goroutines in order, and so hide data races.

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// A probeTest is a field of each common.
type probeTest = *agent.Test

var (
	probeConfig  agent.Config
	probePackage string
)

func init() {
	if config, ok := agent.Enter(); ok {
		probeConfig = config
		manner := census.Manner(config.Census)
		if config.Nested {
			manner = census.Off // a helper's tests are not those of the run
		}
		runtime.ProbeStart(probeWithCensus(manner, config.Dir, func(rt hookapi.Runtime) probeHandler {
			return agent.New(config, rt).Handle
		}))
	} else {
		probeStartPauses()
	}
}

type (
	probeHandler = func(hookapi.Event) hookapi.Reply
	probeEngine  = func(hookapi.Runtime) probeHandler
)

func probeWithCensus(manner census.Manner, dir string, engine probeEngine) probeEngine {
	if manner == census.Off {
		return engine
	}
	runtime.ProbeCount()
	return func(rt hookapi.Runtime) probeHandler { return census.New(manner, dir, rt).Beside(engine(rt)) }
}

func probeBeginRun(m *M) {
	probePackage = m.deps.ImportPath()
	m.fuzzTargets = slices.DeleteFunc(slices.Clone(m.fuzzTargets), func(f InternalFuzzTarget) bool {
		return probeSkips(f.Name)
	})
	if probeSkips("") {
		m.examples = nil
	}
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.BeginRun, Path: probePackage})
}

func probeSkips(test string) bool { return !probeConfig.Selects(probePackage, test) }

func probeEndRun() { runtime.ProbeSend(hookapi.Event{Kind: hookapi.EndRun}) }

//go:norace
func probeSend(kind hookapi.Kind, c *common) {
	if c.probe != nil {
		runtime.ProbeSend(hookapi.Event{Kind: kind, Test: unsafe.Pointer(c.probe)})
	}
}

//go:norace
func probeBegin(c *common) {
	c.probe = new(agent.Test)
	event := hookapi.Event{Kind: hookapi.BeginTest, Path: c.name, Test: unsafe.Pointer(c.probe)}
	if c.parent != nil {
		event.Parent = unsafe.Pointer(c.parent.probe)
	}
	runtime.ProbeSend(event)
}

func probeBenchmark() { runtime.ProbeSend(hookapi.Event{Kind: hookapi.BeginTest}) }

// probePause keeps the engine's allocations out of AllocsPerRun. The caller defers the result.
func probePause() func() {
	runtime.ProbePause(1)
	return func() { runtime.ProbePause(-1) }
}

//go:norace
func probeEnd(c *common) {
	if c.probe != nil {
		// A parent counts only through its subtests, of which -run may select none.
		ran := !c.skipped && !c.hasSub.Load()
		test := unsafe.Pointer(c.probe)
		runtime.ProbeSend(hookapi.Event{Kind: hookapi.EndTest, Test: test, Ran: ran, Took: int64(c.duration)})
	}
}

func probeEnding(c *common) { probeSend(hookapi.Ending, c) }

func probeFail(c *common) { probeSend(hookapi.Fail, c) }

//go:norace
func probeLog(c *common) {
	if c.done || !runtime.ProbeForeground() {
		probeSend(hookapi.Log, c)
	}
}

//go:norace
func probeRemoveTempDir(c *common) {
	if len(c.cleanups) == 0 {
		probeSend(hookapi.LastCleanup, c)
	}
}
