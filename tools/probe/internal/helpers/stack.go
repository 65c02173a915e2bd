package helpers

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// A Stack is the frames of the user's code and its dependencies, innermost first.
type Stack struct {
	Frames   []finding.Frame
	ByRunner bool // the runner or one of its tools has made the call, for a purpose of its own
}

var (
	// runnerFile matches the runners, and the compilers and coverage tools that they come with.
	runnerFile = regexp.MustCompile(`/node_modules/(` +
		`(@jest|@vitest|@playwright|@babel|vite|vite-node|tinypool|workerpool|npm|c8|nyc|tsx|ts-node|esbuild)/|` +
		`(ts-|babel-)?jest[^/]*/|(vitest|mocha|playwright|playwright-core|expect)/)|` +
		`/(site|dist)-packages/(_?pytest[^/]*|pluggy|xdist|execnet|coverage)/|/bin/py\.?test[^/]*$`)
	// spyFile matches those parts of a runner that pass on the user's own calls.
	spyFile = regexp.MustCompile(`/node_modules/(jest-mock|@vitest/spy|tinyspy)/`)
)

func newStack(frames []finding.Frame) *Stack {
	s := new(Stack)
	decided := false
	for _, f := range frames {
		file := filepath.ToSlash(f.File)
		switch {
		case spyFile.MatchString(file):
		case runnerFile.MatchString(file):
			s.ByRunner = s.ByRunner || !decided
			decided = true
		default:
			// Both sides use libraries.
			decided = decided || !f.InPackages()
			f.Function = moduleOf(f.File) + "." + f.Function
			s.Frames = append(s.Frames, f)
		}
	}
	// Of a library's steps, only the function that the user has called is of use.
	s.Frames = s.Frames[max(slices.IndexFunc(s.Frames, func(f finding.Frame) bool { return !f.InPackages() })-1, 0):]
	// What has called the user's code is a plugin of the runner's.
	for i, f := range slices.Backward(s.Frames) {
		if !f.InPackages() {
			s.Frames = s.Frames[:i+1]
			break
		}
	}
	return s
}

// moduleOf stands where a function of Go's has its package.
func moduleOf(file string) string {
	name := filepath.Base(file)
	return strings.ReplaceAll(strings.TrimSuffix(name, filepath.Ext(name)), ".", "_")
}

// Split returns the frames of a write, and those that set it off.
//
// An async function runs on its caller's stack up to its first await. So a
// stack goes on past the function whose promise was dropped, and the awaiters do not.
func (w *Write) Split() (own, setOffBy []finding.Frame) {
	frames := w.Stack.Frames
	if w.Origin.How != "" && (w.Awaiters == nil || w.Origin.How != finding.Task) {
		return frames, w.Origin.Stack.Frames
	}
	if w.Awaiters == nil || len(frames) == 0 {
		return frames, nil
	}
	// A library's function that was called directly belongs with the write.
	last := max(slices.IndexFunc(frames, func(f finding.Frame) bool { return !f.InPackages() }), 0)
	for _, awaiter := range w.Awaiters.Frames {
		last = max(last, slices.Index(frames, awaiter))
	}
	return frames[:last+1], frames[last+1:]
}
