//go:build ignore

package os

import (
	"runtime"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// The kinds, for the statements that call this file.
const (
	probeMkdir    = hookapi.Mkdir
	probeMkdirAll = hookapi.MkdirAll
	probeRename   = hookapi.Rename
	probeLink     = hookapi.Link
	probeSymlink  = hookapi.Symlink
	probeRemove   = hookapi.Remove
	probeList     = hookapi.List
	probeLook     = hookapi.Look
)

// probeHandle names a Root to the engine. The heap does not move.
func probeHandle(r *Root) uintptr {
	if r == nil {
		return 0
	}
	return uintptr(unsafe.Pointer(r.root))
}

// probeCall announces a call on a name, which starts from in unless that is
// nil. The caller defers the result.
func probeCall(kind hookapi.Kind, in *Root, name, source string) func() {
	runtime.ProbeSend(hookapi.Event{Kind: kind, Dir: probeHandle(in), Path: name, Source: source})
	return probeDisk()
}

// probeDisk marks a call that can be slow but is no wait. The caller defers the result.
func probeDisk() func() {
	runtime.ProbeFileCall(1)
	return probeDiskDone
}

func probeDiskDone() { runtime.ProbeFileCall(-1) }

func probeOpen(in *Root, name string, flag int) func() {
	if flag&O_CREATE != 0 {
		return probeCall(hookapi.Create, in, name, "")
	}
	if flag&(O_WRONLY|O_RDWR) != 0 {
		probeChange(in, name)
	}
	return probeCall(hookapi.Look, in, name, "")
}

func probeChange(in *Root, name string) {
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Change, Dir: probeHandle(in), Path: name})
}

func probeTouch(in *Root, name string) {
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Touch, Dir: probeHandle(in), Path: name})
}

func probeOpened(in *Root, name string, f **File) {
	if *f != nil {
		handle := uintptr(unsafe.Pointer((*f).file))
		runtime.ProbeSend(hookapi.Event{Kind: hookapi.Opened, Dir: probeHandle(in), Path: name, Handle: handle})
	}
}

func probeOpenedRoot(in *Root, name string, r **Root) {
	if *r != nil {
		runtime.ProbeSend(hookapi.Event{Kind: hookapi.OpenedRoot, Dir: probeHandle(in), Path: name, Handle: probeHandle(*r)})
	}
}

func probeClose(handle unsafe.Pointer) {
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Closed, Handle: uintptr(handle)})
}

func probeCloseFile(f *file) { probeClose(unsafe.Pointer(f)) }
func probeCloseRoot(r *root) { probeClose(unsafe.Pointer(r)) }

func probeRemoveAll(in *Root, name string) {
	runtime.ProbeRemoving(1)
	runtime.ProbeFileCall(1)
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.RemoveAll, Dir: probeHandle(in), Path: name})
}

func probeRemovedAll(err *error) {
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.RemovedAll, Failed: *err != nil})
	runtime.ProbeFileCall(-1)
	runtime.ProbeRemoving(-1)
}

func probeRemoved(err *error) {
	if *err != nil && IsExist(*err) {
		runtime.ProbeSend(hookapi.Event{Kind: hookapi.NotEmpty})
	}
}

func probeDescend(name string) { runtime.ProbeSend(hookapi.Event{Kind: hookapi.Descend, Path: name}) }
func probeEmptied()            { runtime.ProbeSend(hookapi.Event{Kind: hookapi.Emptied}) }
func probeAscend()             { runtime.ProbeSend(hookapi.Event{Kind: hookapi.Ascend}) }

func probeReaped() { runtime.ProbeSend(hookapi.Event{Kind: hookapi.Reaped}) }

func probeExit(status int) {
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Drain})
	runtime.ProbeTakeCensus()
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Exit})
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Quit, Failed: status != 0})
}
