//go:build !(amd64 || arm64) || !gc || purego

package caller

import "runtime"

// PC returns the return address of the function that calls it. It is a value
// for [runtime.CallersFrames].
func PC() uintptr {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return pc[0]
}
