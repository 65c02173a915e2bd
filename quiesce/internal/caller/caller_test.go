package caller_test

import (
	"runtime"
	"testing"

	"github.com/afterclose/afterclose/quiesce/internal/caller"
)

//go:noinline
func both() (cheap, reference uintptr) {
	var pc [1]uintptr
	runtime.Callers(2, pc[:])
	return caller.PC(), pc[0]
}

func TestAgreesWithTheRuntime(t *testing.T) {
	if got, want := both(); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}
