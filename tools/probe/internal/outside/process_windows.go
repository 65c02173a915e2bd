package outside

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// basicInformation is PROCESS_BASIC_INFORMATION in winternl.h. x/sys's own holds
// another process's address in a Go pointer, which the collector would follow.
type basicInformation struct {
	_, peb, _, _, _, parent uintptr
}

// basics returns zeros for a process that cannot be read.
func basics(process windows.Handle) (info basicInformation) {
	_ = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil)
	return info
}

// image returns the path of a process's executable, or "".
func image(process windows.Handle) string {
	var path [1024]uint16
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) != nil {
		return ""
	}
	return windows.UTF16ToString(path[:size])
}

// commandLine reads a process's arguments from its memory, or returns nil.
func commandLine(pid int) []string {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it is valid
	read := func(address uintptr, into unsafe.Pointer, size uintptr) bool {
		return windows.ReadProcessMemory(process, address, (*byte)(into), size, nil) == nil
	}
	var parameters uintptr
	var line struct { // UNICODE_STRING in winternl.h
		size, _ uint16
		text    uintptr
	}
	if !read(basics(process).peb+unsafe.Offsetof(windows.PEB{}.ProcessParameters), unsafe.Pointer(&parameters), unsafe.Sizeof(parameters)) ||
		!read(parameters+unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CommandLine), unsafe.Pointer(&line), unsafe.Sizeof(line)) {
		return nil
	}
	text := make([]uint16, line.size/2+1)
	if !read(line.text, unsafe.Pointer(&text[0]), uintptr(line.size)) {
		return nil
	}
	args, _ := windows.DecomposeCommandLine(windows.UTF16ToString(text)) // it fails only on a NUL, and none is left
	return args
}
