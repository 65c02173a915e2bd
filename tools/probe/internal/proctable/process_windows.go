package proctable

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

// Image returns the path of a process's executable, or "".
func Image(process windows.Handle) string {
	var path [1024]uint16
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) != nil {
		return ""
	}
	return windows.UTF16ToString(path[:size])
}

// Describe returns the process behind a handle, if it lives. The handle needs
// PROCESS_QUERY_LIMITED_INFORMATION and SYNCHRONIZE.
func Describe(process windows.Handle, pid int) (p Process, lives bool) {
	var created, unused windows.Filetime
	if state, _ := windows.WaitForSingleObject(process, 0); state == windows.WAIT_OBJECT_0 ||
		windows.GetProcessTimes(process, &created, &unused, &unused, &unused) != nil {
		return Process{}, false
	}
	return Process{PID: pid, Parent: int(basics(process).parent), Started: created.Nanoseconds()}, true
}

func peek[T uintptr | uint16 | unicodeString](process windows.Handle, address uintptr, into *T, size uintptr) bool {
	return windows.ReadProcessMemory(process, address, (*byte)(unsafe.Pointer(into)), size, nil) == nil
}

// unicodeString is UNICODE_STRING in winternl.h.
type unicodeString struct {
	size, _ uint16
	text    uintptr
}

// parameter reads a field of a process's RTL_USER_PROCESS_PARAMETERS.
func parameter[T uintptr | unicodeString](process windows.Handle, offset uintptr) (field T, ok bool) {
	var parameters uintptr
	ok = peek(process, basics(process).peb+unsafe.Offsetof(windows.PEB{}.ProcessParameters), &parameters, unsafe.Sizeof(parameters)) &&
		peek(process, parameters+offset, &field, unsafe.Sizeof(field))
	return field, ok
}

// commandLine reads a process's arguments from its memory, or returns nil.
func commandLine(process windows.Handle) []string {
	line, ok := parameter[unicodeString](process, unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CommandLine))
	text := make([]uint16, line.size/2+1)
	if !ok || !peek(process, line.text, &text[0], uintptr(line.size)) {
		return nil
	}
	args, _ := windows.DecomposeCommandLine(windows.UTF16ToString(text)) // it fails only on a NUL, and none is left
	return args
}

// Command returns a process's arguments or, failing that, its executable.
func Command(pid int) []string {
	const query = windows.PROCESS_QUERY_LIMITED_INFORMATION
	process, err := windows.OpenProcess(query|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		if process, err = windows.OpenProcess(query, false, uint32(pid)); err != nil {
			return nil
		}
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it is valid
	if args := commandLine(process); len(args) > 0 {
		return args
	}
	if path := Image(process); path != "" {
		return []string{path}
	}
	return nil
}

// WorkingDir returns the handle by which a process holds its working directory, or 0.
func WorkingDir(pid int) windows.Handle {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return 0
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it is valid
	offset := unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CurrentDirectory) + unsafe.Offsetof(windows.CURDIR{}.Handle)
	handle, _ := parameter[uintptr](process, offset)
	return windows.Handle(handle)
}
