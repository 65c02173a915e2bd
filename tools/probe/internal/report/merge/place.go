package merge

import (
	"path"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// mostFrames of a problem are more than anyone follows, and few enough for GitHub's code scanning.
const mostFrames = 100

// locate gives f's frames their paths in the checkout, and gives p those that have one
// and the line to change.
func (s *side) locate(p *Problem, f *finding.Finding) {
	inCheckout := map[finding.Frame]bool{}
	for _, stack := range append(f.Stacks(), f.With) {
		for i := range stack {
			s.relocate(p, &stack[i], inCheckout)
		}
	}
	p.pointAt(f.FramesToChange(), inCheckout)
	for _, process := range append([]finding.Process{f.Process}, f.Ancestry...) {
		if p.File == "" && process.Script != "" {
			p.File = display.Safe(s.tree.Find(process.Script))
		}
	}
}

// locateFlake is [side.locate] for a flake.
func (s *side) locateFlake(p *Problem, f *flake.Flake) {
	inCheckout := map[finding.Frame]bool{}
	var stacks [][]finding.Frame
	for _, pause := range f.Pauses {
		stacks = append(stacks, pause.Stack, pause.StartedBy, pause.Window)
	}
	for _, stack := range append(stacks, f.Choices) {
		for i := range stack {
			s.relocate(p, &stack[i], inCheckout)
		}
	}
	for i := range f.Meanwhile {
		s.relocate(p, &f.Meanwhile[i].Reached, inCheckout)
	}
	if f.Failure != nil {
		frame := finding.Frame{Function: f.Test, File: f.Failure.File, Line: f.Failure.Line}
		s.relocate(p, &frame, inCheckout)
		f.Failure.File = frame.File
	}
	p.pointAt(f.Frames(), inCheckout)
}

// relocate gives a frame its path in the checkout, if it has one, and then adds it to p and to inCheckout.
func (s *side) relocate(p *Problem, frame *finding.Frame, inCheckout map[finding.Frame]bool) {
	found := s.tree.Find(frame.File)
	if found == "" || isStandard(*frame) {
		return
	}
	frame.File = found
	inCheckout[*frame] = true
	if len(p.Frames) < mostFrames {
		function := display.Safe(clip(frame.Function, longestLine))
		p.Frames = append(p.Frames, finding.Frame{Function: function, File: display.Safe(found), Line: frame.Line})
	}
}

// pointAt takes the first of frames that is in the checkout for the line to change. Those in vendor come last.
func (p *Problem) pointAt(frames []finding.Frame, inCheckout map[finding.Frame]bool) {
	frames = slices.DeleteFunc(frames, func(frame finding.Frame) bool { return !inCheckout[frame] })
	if len(frames) == 0 {
		return
	}
	own := slices.IndexFunc(frames, func(frame finding.Frame) bool {
		return !strings.Contains("/"+frame.File, "/vendor/")
	})
	best := frames[max(own, 0)]
	p.File = display.Safe(best.File)
	p.Line = best.Line
}

// isDependency reports whether a frame is in Go's module cache, or in vendor.
func isDependency(frame finding.Frame) bool {
	return strings.Contains(frame.File, "@v") || strings.Contains("/"+frame.File, "/vendor/")
}

// isStandard knows the parts of Go's library that start goroutines or open files and sockets. By the end
// of its path alone, the go statement in net/http/server.go would be in any checkout that has a server.go.
func isStandard(frame finding.Frame) bool {
	pkg, _, _ := strings.Cut(frame.Function, ".")
	top, _, _ := strings.Cut(pkg, "/")
	known := []string{
		"context", "crypto", "database", "internal", "io", "log", "net", "os", "runtime", "sync", "testing", "time",
	}
	return slices.Contains(known, top) && strings.HasSuffix("/"+path.Dir(frame.File), "/"+pkg)
}
