package procfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Check returns an error unless /proc describes this process's own pid namespace.
func Check() error {
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is not mounted for this pid namespace: mount it, for example with unshare --mount-proc")
	}
	return nil
}

// Path returns the name of a file of a process or thread.
func Path(id int, file string) string { return "/proc/" + strconv.Itoa(id) + "/" + file }

// read returns a file's contents, in buf if they fit. os.ReadFile would spend
// five more system calls on each.
func read(path string, buf []byte) []byte {
	fd, err := Open(path, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	for size := 0; ; buf = append(buf, make([]byte, len(buf))...) {
		n, _ := unix.Read(fd, buf[size:])
		if size += max(n, 0); size < len(buf) {
			return buf[:size]
		}
	}
}

func strs(path string) []string {
	data := read(path, make([]byte, 4096))
	if len(data) == 0 {
		return nil
	}
	return strings.Split(string(bytes.TrimSuffix(data, []byte{0})), "\x00")
}

// Args returns a process's command line.
func Args(pid int) []string { return strs(Path(pid, "cmdline")) }

// Environ returns the environment that a process was started with.
func Environ(pid int) []string { return strs(Path(pid, "environ")) }

// Dir returns a process's working directory.
func Dir(pid int) string {
	dir, _ := os.Readlink(Path(pid, "cwd"))
	return dir
}

// Entry returns the address at which a process's executable starts.
func Entry(pid int) uint64 {
	const atEntry = 9 // AT_ENTRY in linux/auxvec.h
	for v := read(Path(pid, "auxv"), make([]byte, 1024)); len(v) >= 16; v = v[16:] {
		if binary.NativeEndian.Uint64(v) == atEntry {
			return binary.NativeEndian.Uint64(v[8:])
		}
	}
	return 0
}

// ProcessOf returns the process that a thread belongs to, or 0.
func ProcessOf(tid int) int {
	_, rest, _ := bytes.Cut(read(Path(tid, "status"), make([]byte, 4096)), []byte("\nTgid:\t"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	pid, _ := strconv.Atoi(string(line))
	return pid
}

// InProcess reports whether a thread lives and belongs to a process. Signal 0
// is a question, and sends nothing.
func InProcess(pid, tid int) bool { return !errors.Is(unix.Tgkill(pid, tid, 0), unix.ESRCH) }

// Stat is part of /proc/PID/stat.
type Stat struct {
	State   byte // R, S, D, T, t, Z and so on; 0 when it is gone
	Parent  int
	Threads int
	Kernel  bool   // it is a thread of the kernel
	Started uint64 // in clock ticks since boot
}

// Dead reports whether the process has ended. One whose main thread has exited
// shows as a zombie while its other threads run on.
func (s Stat) Dead() bool {
	return s.State == 0 || (s.State == 'Z' || s.State == 'X') && s.Threads <= 1
}

// StatOf describes a thread. For a process, pass its pid twice.
func StatOf(pid, tid int) Stat {
	return parseStat(read(Path(pid, "task/"+strconv.Itoa(tid)+"/stat"), make([]byte, 1024)))
}

func parseStat(data []byte) Stat {
	// The fields are numbered in proc_pid_stat(5). The second is the name, in
	// parentheses, which may hold anything.
	const first, state, parent, flags, threads, started = 3, 3, 4, 9, 20, 22
	const kernelThread = 0x00200000 // PF_KTHREAD in linux/sched.h
	f := strings.SplitN(string(data[min(bytes.LastIndexByte(data, ')')+2, len(data)):]), " ", started-first+2)
	if len(f) <= started-first || f[state-first] == "" {
		return Stat{}
	}
	s := Stat{State: f[state-first][0]}
	s.Parent, _ = strconv.Atoi(f[parent-first])
	bits, _ := strconv.ParseUint(f[flags-first], 10, 64)
	s.Kernel = bits&kernelThread != 0
	s.Threads, _ = strconv.Atoi(f[threads-first])
	s.Started, _ = strconv.ParseUint(f[started-first], 10, 64)
	return s
}

func numbers(words []string) []int {
	ns := make([]int, 0, len(words))
	for _, w := range words {
		if n, err := strconv.Atoi(w); err == nil {
			ns = append(ns, n)
		}
	}
	return ns
}

// list returns the numbered entries of a directory.
func list(dir string) []int {
	var names []string
	walk(dir, func(_ int, name string) { names = append(names, name) })
	return numbers(names)
}

// walk calls visit with the descriptor of a directory and each name in it.
func walk(dir string, visit func(fd int, name string)) {
	fd, err := Open(dir, unix.O_DIRECTORY)
	if err != nil {
		return
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	var names []string
	for buf := make([]byte, 2048); ; {
		n, _ := unix.Getdents(fd, buf)
		if n <= 0 {
			return
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names[:0])
		for _, name := range names {
			visit(fd, name)
		}
	}
}

// Threads returns a process's threads.
func Threads(pid int) []int { return list(Path(pid, "task")) }

// Children returns a process's children, zombies included.
func Children(pid int) []int { return childrenOf(pid, Threads(pid)) }

// OwnChildren is Children for a process in which only the calling thread forks.
// The kernel gives orphans to the main one.
func OwnChildren() []int {
	pid := os.Getpid()
	return childrenOf(pid, slices.Compact([]int{pid, unix.Gettid()}))
}

func childrenOf(pid int, threads []int) []int {
	var children []int
	buf := make([]byte, 512)
	for _, tid := range threads {
		data := read(Path(pid, "task/"+strconv.Itoa(tid)+"/children"), buf)
		if data == nil && tid == pid && InProcess(pid, tid) {
			return scanChildren(pid) // the kernel lacks CONFIG_PROC_CHILDREN
		}
		children = append(children, numbers(strings.Fields(string(data)))...)
	}
	return children
}

func scanChildren(pid int) []int {
	var children []int
	for _, other := range list("/proc") {
		if StatOf(other, other).Parent == pid {
			children = append(children, other)
		}
	}
	return children
}

// Files returns what each of a process's descriptors refers to. The name of a
// removed file ends in [Deleted].
func Files(pid int) map[int]string {
	files := map[int]string{}
	var buf [unix.PathMax]byte
	walk(Path(pid, "fd"), func(dir int, entry string) {
		if n, err := unix.Readlinkat(dir, entry, buf[:]); err == nil {
			fd, _ := strconv.Atoi(entry) // every entry is a number
			files[fd] = string(buf[:n])
		}
	})
	return files
}

// Deleted is what the kernel adds to the name of a removed file.
const Deleted = " (deleted)"
