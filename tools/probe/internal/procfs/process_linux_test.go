package procfs

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const beChild = "PROCFS_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(beChild) == "" {
		os.Exit(m.Run())
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin) // it ends with its input, for whatever reason
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func realTempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

// startChild starts a process that lives until its input is closed.
func startChild(t *testing.T, args ...string) (*exec.Cmd, io.Closer) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Env = realTempDir(t), []string{beChild + "=1", "EMPTY="}
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it, unless the test has waited
	_, err = bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return cmd, in
}

func TestOwnProcess(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, tid := os.Getpid(), unix.Gettid()
	must(t, Check())
	if got := Args(pid); !slices.Equal(got, os.Args) {
		t.Errorf("Args = %q, want %q", got, os.Args)
	}
	threads := Threads(pid)
	if !slices.Contains(threads, pid) || !slices.Contains(threads, tid) {
		t.Errorf("Threads = %d, want %d and %d among them", threads, pid, tid)
	}
	for _, thread := range threads {
		if got := ProcessOf(thread); got != pid && InProcess(pid, thread) {
			t.Errorf("ProcessOf(%d) = %d, want %d", thread, got, pid)
		}
	}
	if got := StatOf(pid, tid); got.State != 'R' || got.Parent != os.Getppid() || got.Threads < 2 {
		t.Errorf("StatOf the running thread = %+v", got)
	}
	if got, ok := SyscallOf(tid); !ok || got.Number != unix.SYS_READ {
		t.Errorf("SyscallOf the thread that reads it = %+v, %t", got, ok)
	}
	auxv, err := unix.Auxv()
	must(t, err)
	const atEntry = 9 // AT_ENTRY in linux/auxvec.h
	if got := Entry(pid); !slices.Contains(auxv, [2]uintptr{atEntry, uintptr(got)}) {
		t.Errorf("Entry = %#x, want that in %#x", got, auxv)
	}
}

func TestLivingChild(t *testing.T) {
	cmd, _ := startChild(t, "two words", "", strings.Repeat("long", 5000), "")
	pid := cmd.Process.Pid
	if got := Args(pid); !slices.Equal(got, cmd.Args) {
		t.Errorf("Args = %.20q, want %.20q", got, cmd.Args)
	}
	if got := Environ(pid); !slices.Equal(got, cmd.Env) {
		t.Errorf("Environ = %q, want %q", got, cmd.Env)
	}
	if got := Dir(pid); got != cmd.Dir {
		t.Errorf("Dir = %q, want %q", got, cmd.Dir)
	}
	if got := Children(os.Getpid()); !slices.Equal(got, []int{pid}) {
		t.Errorf("Children = %d, want %d", got, pid)
	}
	if got := scanChildren(os.Getpid()); !slices.Equal(got, []int{pid}) {
		t.Errorf("scanChildren = %d, want %d", got, pid)
	}
	if StatOf(pid, pid).Dead() || !InProcess(pid, pid) || InProcess(os.Getpid(), pid) {
		t.Error("the child does not show as a living process of its own")
	}
}

func TestZombie(t *testing.T) {
	cmd, in := startChild(t)
	pid := cmd.Process.Pid
	must(t, in.Close())
	must(t, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	if got := StatOf(pid, pid); got.State != 'Z' || !got.Dead() {
		t.Errorf("StatOf = %+v, want a zombie", got)
	}
	if got := Args(pid); got != nil {
		t.Errorf("Args = %q, want none", got)
	}
}

// noProcess is above PID_MAX_LIMIT in linux/threads.h.
const noProcess = 1<<22 + 1

func TestMissingProcess(t *testing.T) {
	_, blocked := SyscallOf(noProcess)
	for name, found := range map[string]bool{
		"Args":      Args(noProcess) != nil,
		"Children":  len(Children(noProcess)) > 0,
		"Dir":       Dir(noProcess) != "",
		"Entry":     Entry(noProcess) != 0,
		"Files":     len(Files(noProcess)) > 0,
		"InProcess": InProcess(noProcess, noProcess),
		"ProcessOf": ProcessOf(noProcess) != 0,
		"StatOf":    !StatOf(noProcess, noProcess).Dead(),
		"SyscallOf": blocked,
		"Threads":   len(Threads(noProcess)) > 0,
	} {
		if found {
			t.Errorf("%s found something", name)
		}
	}
}

func TestFiles(t *testing.T) {
	dir, want := realTempDir(t), map[int]string{}
	for i := range 200 { // more than one getdents returns
		f, err := os.Create(fmt.Sprint(dir, "/file ", i))
		must(t, err)
		t.Cleanup(func() { must(t, f.Close()) })
		if want[int(f.Fd())] = f.Name(); i%2 == 0 {
			must(t, os.Remove(f.Name()))
			want[int(f.Fd())] += Deleted
		}
	}
	got := Files(os.Getpid())
	for fd, name := range want {
		if got[fd] != name {
			t.Fatalf("descriptor %d is %q, want %q", fd, got[fd], name)
		}
	}
}
