package system

import (
	"errors"
	"os"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// handleEntry is SYSTEM_HANDLE_TABLE_ENTRY_INFO_EX. Two words come before the
// first: their number, and one that is reserved.
type handleEntry struct {
	_, pid, handle uintptr
	_              [16]byte
}

// allHandles returns the handles of every process.
func allHandles() (map[uint32][]windows.Handle, error) {
	const word = unsafe.Sizeof(uintptr(0))
	for words := 1 << 16; ; words *= 4 {
		buf := make([]uintptr, words)
		var size uint32
		err := windows.NtQuerySystemInformation(windows.SystemExtendedHandleInformation, unsafe.Pointer(&buf[0]), uint32(uintptr(words)*word), &size)
		if errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			continue
		} else if err != nil {
			return nil, err
		}
		handles := map[uint32][]windows.Handle{}
		for _, e := range unsafe.Slice((*handleEntry)(unsafe.Pointer(&buf[2])), buf[0]) {
			handles[uint32(e.pid)] = append(handles[uint32(e.pid)], windows.Handle(e.handle))
		}
		return handles, nil
	}
}

// pathOf returns "" unless a handle is that of a file or directory.
func pathOf(handle windows.Handle) string {
	// Asking a pipe for its name can block.
	if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_DISK {
		return ""
	}
	name := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(handle, &name[0], uint32(len(name)), 0); err != nil {
		return ""
	}
	return strings.TrimPrefix(strings.Replace(windows.UTF16ToString(name), `\\?\UNC\`, `\\`, 1), `\\?\`)
}

// borrowing keeps one test from seeing a handle that another's check has copied.
var borrowing sync.Mutex

func ownFiles() (map[uintptr]string, error) {
	borrowing.Lock()
	defer borrowing.Unlock()
	handles, err := allHandles()
	files := map[uintptr]string{}
	for _, handle := range handles[uint32(os.Getpid())] {
		if path := pathOf(handle); path != "" {
			files[uintptr(handle)] = path
		}
	}
	return files, err
}

func pathsOf(process windows.Handle, handles []windows.Handle) (paths []string) {
	borrowing.Lock()
	defer borrowing.Unlock()
	for _, theirs := range handles {
		var ours windows.Handle
		if windows.DuplicateHandle(process, theirs, windows.CurrentProcess(), &ours, 0, false, windows.DUPLICATE_SAME_ACCESS) == nil {
			if path := pathOf(ours); path != "" {
				paths = append(paths, path)
			}
			_ = windows.CloseHandle(ours)
		}
	}
	return paths
}
