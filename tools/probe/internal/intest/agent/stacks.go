package agent

import (
	"runtime"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const (
	maxFrames       = 128  // a deeper stack loses its outer frames, such as that of t.Cleanup
	maxCachedStacks = 4096 // the cache then starts afresh
)

type stackCache struct {
	pcs    [maxFrames]uintptr
	bySite map[uint64]*trace.Stack
}

func hashPCs(hash uint64, pcs []uintptr) uint64 {
	for _, pc := range pcs {
		hash = trace.Mix(hash, uint64(pc))
	}
	return hash
}

// stack returns that of the goroutine in hand, and a number that is equal for
// equal stacks. The callers of a go statement are no part of that, or a
// recursive program would have no two alike.
func (e *Engine) stack() (*trace.Stack, uint64) {
	pcs := e.stacks.pcs[:e.runtime.Callers(e.stacks.pcs[:])]
	site := hashPCs(hashPCs(1, e.self.PCs[:2]), pcs)
	if known := e.stacks.bySite[site]; known != nil {
		return known, site
	}
	stack := originOf(e.self.Lineage)
	stack.Frames = Symbolize(pcs)
	stack.Context = trace.ContextOf(stack.Frames)
	if e.stacks.bySite == nil || len(e.stacks.bySite) == maxCachedStacks {
		e.stacks.bySite = map[uint64]*trace.Stack{}
	}
	e.stacks.bySite[site] = stack
	return stack, site
}

// originOf returns a Stack that says only where a goroutine came from.
func originOf(lineage hookapi.Lineage) *trace.Stack {
	frames := Symbolize(lineage.PCs[:])
	switch {
	case lineage.Timed:
		return &trace.Stack{Origin: []trace.Frame{{Function: trace.TimerStart}}, Armed: frames}
	case len(frames) > 1 && frames[0].Function == "sync.(*WaitGroup).Go":
		frames = frames[1:]
	}
	return &trace.Stack{Origin: frames[:min(len(frames), 1)]}
}

// Symbolize returns the frames at some return addresses, less the probe's own
// and all that those have called.
func Symbolize(pcs []uintptr) (frames []trace.Frame) {
	// CallersFrames finds the callers of an inlined function only if another address follows.
	rest := runtime.CallersFrames(append(slices.Clone(pcs), 0))
	for more := true; more; {
		var f runtime.Frame
		f, more = rest.Next()
		if strings.Contains(f.File, AddedFile) {
			frames = frames[:0]
		} else if f.Function != "" {
			frames = append(frames, trace.Frame{Function: f.Function, File: f.File, Line: f.Line})
		}
	}
	return frames
}

// AddedFile begins the name of each file that is added to the standard library.
const AddedFile = "/afterclose-hooks-"

// RuntimeFile returns the name of a source file of package runtime.
func RuntimeFile() string {
	var pcs [1]uintptr
	runtime.Callers(0, pcs[:])
	f, _ := runtime.CallersFrames(pcs[:]).Next()
	return f.File
}
