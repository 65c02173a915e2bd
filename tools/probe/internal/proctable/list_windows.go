package proctable

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// List returns the living processes.
func List() (all []Process, err error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, os.NewSyscallError("CreateToolhelp32Snapshot", err)
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // only read
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if p, lives := fromEntry(&entry); lives {
			all = append(all, p)
		}
	}
	if errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return all, nil
	}
	return all, os.NewSyscallError("Process32Next", err)
}

func fromEntry(entry *windows.ProcessEntry32) (p Process, lives bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, entry.ProcessID)
	if err != nil {
		return Process{PID: int(entry.ProcessID), Parent: int(entry.ParentProcessID)}, errors.Is(err, windows.ERROR_ACCESS_DENIED)
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it is valid
	return Describe(process, int(entry.ProcessID))
}
