package procfs

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Check returns an error unless /proc describes this process's pid namespace.
func Check() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is not mounted for this pid namespace")
	}
	return nil
}

func path(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

func numbersIn(dir string) (numbers []int) {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	names, _ := f.Readdirnames(0)
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// PIDs lists every process.
func PIDs() []int { return numbersIn("/proc") }

// Stat is part of /proc/PID/stat.
type Stat struct {
	PID, Parent, Group int
	Name               string
	Started            uint64 // in clock ticks since boot; with PID, it is an identity
	Lives              bool   // it is no zombie, or has threads that outlive its first
	Kernel             bool   // it is a kernel thread
	Image              uint64 // where its environment is; 0 during an exec or exit, or if that is secret
}

// StatOf returns the zero Stat for a process that has gone.
func StatOf(pid int) Stat {
	// It is read for every process of the system, and os.ReadFile would triple the cost.
	fd, err := unix.Open(path(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Stat{}
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	var buf [2048]byte
	n, _ := unix.Read(fd, buf[:])
	return parseStat(string(buf[:max(n, 0)]))
}

func parseStat(text string) Stat {
	// The fields are numbered in proc_pid_stat(5). The second is the name, in
	// parentheses, which may hold anything.
	const state, parent, group, flags, threads, started, code, environment = 3, 4, 5, 9, 20, 22, 26, 50
	const kernelThread = 0x00200000 // PF_KTHREAD in linux/sched.h
	pid, rest, _ := strings.Cut(text, " (")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if end < 0 || len(fields) <= environment-state {
		return Stat{}
	}
	number := func(field int) uint64 {
		n, _ := strconv.ParseUint(fields[field-state], 10, 64)
		return n
	}
	s := Stat{
		Parent: int(number(parent)), Group: int(number(group)), Name: rest[:end], Started: number(started),
		Lives: fields[0] != "Z" && fields[0] != "X" || number(threads) > 1, Kernel: number(flags)&kernelThread != 0,
	}
	s.PID, _ = strconv.Atoi(pid)
	if number(code) != 0 { // exec sets it after it has laid out the environment
		s.Image = number(environment)
	}
	return s
}

// words takes the file in one read. An exec between two would cut it short unnoticed.
func words(file string) ([]string, error) {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	for size := 16 << 10; ; size *= 4 {
		buf := make([]byte, size)
		if n, err := unix.Pread(fd, buf, 0); n < size {
			return strings.FieldsFunc(string(buf[:max(n, 0)]), func(r rune) bool { return r == 0 }), err
		}
	}
}

// Environ returns the environment that a process was started with.
func Environ(pid int) ([]string, error) { return words(path(pid, "environ")) }

// Args returns the words of a process's command line, less the empty ones.
func Args(pid int) []string {
	args, _ := words(path(pid, "cmdline"))
	return args
}

// Dir returns a process's working directory.
func Dir(pid int) string {
	dir, _ := os.Readlink(path(pid, "cwd"))
	return dir
}

// Files returns what each of a process's descriptors refers to.
func Files(pid int) map[int]string {
	files := map[int]string{}
	for _, fd := range numbersIn(path(pid, "fd")) {
		if name, err := os.Readlink(path(pid, "fd/"+strconv.Itoa(fd))); err == nil {
			files[fd] = name
		}
	}
	return files
}
