package system

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/quiesce/internal/procfs"
)

// inherited is what the process was started with, which no test can have leaked.
var inherited = procfs.Files(os.Getpid())

func ownFiles() (map[uintptr]string, error) {
	files := map[uintptr]string{}
	for fd, name := range procfs.Files(os.Getpid()) {
		// These are the Go runtime's, or a reader's of /proc such as this one.
		system := strings.HasPrefix(name, "anon_inode:") || strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
		if !system && !isSplicePipe(fd) && (inherited[fd] != name || filepath.IsAbs(name)) {
			files[uintptr(fd)] = name
		}
	}
	return files, procfs.Check()
}

// isSplicePipe knows by its size a pipe that Go pools for copying between sockets
// (maxSpliceSize in internal/poll/splice_linux.go).
func isSplicePipe(fd int) bool {
	size, _ := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
	return size == 1<<20
}

// Processes returns those that have started since this one.
func Processes() ([]Process, error) {
	if err := procfs.Check(); err != nil {
		return nil, err
	}
	self := procfs.StatOf(os.Getpid())
	var all []Process
	for _, pid := range procfs.PIDs() {
		s := procfs.StatOf(pid)
		if !s.Lives || s.Kernel || s.Started < self.Started || pid == self.PID {
			continue
		}
		p := Process{PID: pid, Parent: s.Parent, Command: procfs.Args(pid)}
		// Until its exec is over, a child has copies of every test's descriptors.
		if s.Image != 0 && (s.Image != self.Image || s.Parent != self.PID) {
			p.Paths = slices.AppendSeq([]string{procfs.Dir(pid)}, maps.Values(procfs.Files(pid)))
		}
		env, _ := procfs.Environ(pid) // another user's is secret
		for _, entry := range env {
			if dir, ok := strings.CutPrefix(entry, "TMPDIR="); ok {
				p.Temp = dir
			}
		}
		if len(p.Command) == 0 {
			p.Command = []string{s.Name}
		}
		all = append(all, p)
	}
	return all, nil
}
