//go:build ignore

package net

import (
	"runtime"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

func probeOpened(fd *netFD, peer Addr) {
	kind := hookapi.Connected
	if peer == nil {
		kind = hookapi.Listening
	}
	runtime.ProbeSend(hookapi.Event{Kind: kind, Handle: uintptr(unsafe.Pointer(fd)), Path: fd.net})
}

func probeClosed(fd *netFD) {
	handle := uintptr(unsafe.Pointer(fd))
	runtime.ProbeSend(hookapi.Event{Kind: hookapi.Disconnected, Handle: handle, Failed: runtime.ProbeFinalizing()})
}
