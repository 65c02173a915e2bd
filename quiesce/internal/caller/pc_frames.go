//go:build (amd64 || arm64) && gc && !purego

package caller

// PC returns the return address of the function that calls it, which must be
// marked go:noinline. It is a value for [runtime.CallersFrames].
//
// Go keeps frame pointers on these architectures, and the return address is the
// word above the saved one (cmd/compile/abi-internal.md).
func PC() uintptr
