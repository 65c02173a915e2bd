package system

import (
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Processes returns those that may descend from this one. Their Command is only
// the program's name.
//
// Others are left alone. To learn a handle's path means to hold a copy of it for
// a moment, which could fail a rename or a removal in another package's test.
func Processes() ([]Process, error) {
	tree, err := snapshot()
	if err != nil {
		return nil, err
	}
	handles, err := allHandles()
	if err != nil {
		return nil, err
	}
	var all []Process
	for pid, n := range tree {
		if !tree.mayBeOurs(pid) || strings.EqualFold(n.name, "conhost.exe") { // the system starts it for a console
			continue
		}
		process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_DUP_HANDLE, false, pid)
		if err != nil {
			continue // it is another user's, or gone
		}
		if state, _ := windows.WaitForSingleObject(process, 0); state == uint32(windows.WAIT_TIMEOUT) && startOf(process) == n.start {
			all = append(all, Process{PID: int(pid), Parent: int(n.parent), Command: []string{n.name}, Paths: pathsOf(process, handles[pid])})
		}
		_ = windows.CloseHandle(process)
	}
	slices.SortFunc(all, func(a, b Process) int { return a.PID - b.PID })
	return all, nil
}

type node struct {
	parent uint32 // who started it, which may be gone and its pid used again
	name   string
	start  int64 // zero if it cannot be asked
}

type tree map[uint32]node

func snapshot() (tree, error) {
	list, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(list) //nolint:errcheck // only read
	t := tree{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for more := windows.Process32First(list, &entry); more == nil; more = windows.Process32Next(list, &entry) {
		n := node{parent: entry.ParentProcessID, name: windows.UTF16ToString(entry.ExeFile[:])}
		if process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, entry.ProcessID); err == nil {
			n.start = startOf(process)
			_ = windows.CloseHandle(process)
		}
		t[entry.ProcessID] = n
	}
	return t, nil
}

// mayBeOurs reports whether a line of parents leads to this process, or ends at
// an orphan that is younger than it.
func (t tree) mayBeOurs(pid uint32) bool {
	self := uint32(os.Getpid())
	for range len(t) {
		n := t[pid]
		if pid == self || n.start < t[self].start || n.parent == 0 {
			return false
		}
		// A parent that cannot be asked has most likely just ended.
		if parent := t[n.parent]; n.parent == self || parent.start == 0 || parent.start > n.start {
			return true
		}
		pid = n.parent
	}
	return false
}

func startOf(process windows.Handle) int64 {
	var created, unused windows.Filetime
	_ = windows.GetProcessTimes(process, &created, &unused, &unused, &unused) // zero is before anything
	return created.Nanoseconds()
}
