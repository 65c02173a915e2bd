package holders

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/afterclose/afterclose/tools/probe/internal/proctable"
	"github.com/afterclose/afterclose/tools/probe/internal/rmreport"
)

// find reads the system's handle table. Restart Manager would miss working
// directories.
func find(ctx context.Context, dirs []string, found func(rmreport.Holder)) error {
	files, err := fileHandles()
	if err != nil {
		return err
	}
	dirs = slices.Clone(dirs)
	for i, dir := range dirs {
		dirs[i] = finalName(dir)
	}
	for _, pid := range slices.Sorted(maps.Keys(files)) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if pid != os.Getpid() && errors.Is(inspect(pid, files[pid], dirs, found), windows.ERROR_ACCESS_DENIED) {
			err = ErrHidden
		}
	}
	return err
}

func inspect(pid int, handles []windows.Handle, dirs []string, found func(rmreport.Holder)) error {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_DUP_HANDLE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it is valid
	if program := finalName(proctable.Image(process)); Within(dirs, program) {
		found(rmreport.Holder{PID: pid, Path: program, By: rmreport.Program})
	}
	workingDir := proctable.WorkingDir(pid)
	for _, theirs := range handles {
		var ours windows.Handle
		if windows.DuplicateHandle(process, theirs, windows.CurrentProcess(), &ours, 0, false, windows.DUPLICATE_SAME_ACCESS) != nil {
			continue
		}
		h := rmreport.Holder{PID: pid, Path: nameOf(ours), By: rmreport.OpenFile}
		_ = windows.CloseHandle(ours) // it is valid
		if theirs == workingDir {
			h.By = rmreport.WorkingDir
		}
		if Within(dirs, h.Path) {
			found(h)
		}
	}
	return nil
}

// tableEntry is SYSTEM_HANDLE_TABLE_ENTRY_INFO_EX in the phnt headers' ntexapi.h.
type tableEntry struct {
	_, pid, handle uintptr
	_              uint32
	_, objectType  uint16
	_, _           uint32
}

func handleTable() ([]tableEntry, error) {
	const header = 2 // words: the number of entries, and one that is reserved
	for words := make([]uintptr, 1<<17); ; words = make([]uintptr, 2*len(words)) {
		size := uint32(uintptr(len(words)) * unsafe.Sizeof(words[0]))
		err := windows.NtQuerySystemInformation(windows.SystemExtendedHandleInformation, unsafe.Pointer(&words[0]), size, &size)
		if err == nil {
			return unsafe.Slice((*tableEntry)(unsafe.Pointer(&words[header])), words[0]), nil
		} else if !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			return nil, os.NewSyscallError("NtQuerySystemInformation", err)
		}
	}
}

// fileHandles returns each process's handles of files. It opens a file of its
// own, which gives the number of that type, and shows that the table is real.
func fileHandles() (map[int][]windows.Handle, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	planted, err := open(self)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(planted) //nolint:errcheck // it is valid
	table, err := handleTable()
	if err != nil {
		return nil, err
	}
	own := slices.IndexFunc(table, func(e tableEntry) bool { return int(e.pid) == os.Getpid() && windows.Handle(e.handle) == planted })
	if own < 0 || nameOf(planted) == "" {
		return nil, errors.New("the system does not list open files")
	}
	files := map[int][]windows.Handle{}
	for _, e := range table {
		if e.objectType == table[own].objectType {
			files[int(e.pid)] = append(files[int(e.pid)], windows.Handle(e.handle))
		}
	}
	return files, nil
}

// open returns a handle that stands in nobody's way. It does not follow a link.
func open(path string) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	const flags = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
	return windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, share, nil, windows.OPEN_EXISTING, flags, 0)
}

// finalName spells a path as nameOf does, without short names or substituted drives.
func finalName(path string) string {
	handle, err := open(path)
	if err != nil {
		return path
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // it is valid
	if name := nameOf(handle); name != "" {
		return name
	}
	return path
}

// nameOf returns "" unless the handle is on a disk. Asking a pipe can block.
func nameOf(handle windows.Handle) string {
	if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_DISK {
		return ""
	}
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(handle, &buffer[0], uint32(len(buffer)), 0); err != nil {
		return ""
	}
	name := strings.TrimPrefix(windows.UTF16ToString(buffer), `\\?\`)
	if share, ok := strings.CutPrefix(name, `UNC\`); ok {
		return `\\` + share
	}
	return name
}
