package suite

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestRacyCreate(t *testing.T) {
	dir := t.TempDir()
	go lateSave(dir)
}

func lateSave(dir string) { save(dir, "late") }

func TestRacyMkdir(t *testing.T) {
	go os.Mkdir(filepath.Join(t.TempDir(), "late"), 0o700)
}

func TestRacyRename(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "log"))
	go os.Rename(filepath.Join(dir, "log"), filepath.Join(dir, "late"))
}

func TestRacyLink(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "blob"))
	go os.Link(filepath.Join(dir, "blob"), filepath.Join(dir, "late"))
}

func TestRacySymlink(t *testing.T) {
	go os.Symlink("anywhere", filepath.Join(t.TempDir(), "late"))
}

func TestRacyFifo(t *testing.T) {
	go syscall.Mkfifo(filepath.Join(t.TempDir(), "late"), 0o600)
}

func TestRacySocket(t *testing.T) {
	must(t, os.Chdir(t.TempDir())) // a socket's name must be short
	go net.Listen("unix", "late")
}

func TestRacyThroughLink(t *testing.T) {
	must(t, os.Chdir(os.TempDir())) // the link stays, and each run has its own
	must(t, os.Symlink(t.TempDir(), "link"))
	go os.WriteFile("link/late", nil, 0o600)
}

func TestRacyAtDescriptor(t *testing.T) {
	fd, err := syscall.Open(t.TempDir(), syscall.O_RDONLY, 0)
	must(t, err)
	go syscall.Mkdirat(fd, "late", 0o700) // a file would be left open too, or not, by chance
}

func TestRacyLoneMkdirAll(t *testing.T) {
	go os.MkdirAll(t.TempDir(), 0o700)
}

func TestRacyScratchFile(t *testing.T) {
	dir := t.TempDir()
	go func() {
		save(dir, "late")
		os.Remove(filepath.Join(dir, "late"))
	}()
}

// The probe must not spend the timer's time on holding the write that is waited for.
func TestRacyAwaitedBesideTimer(t *testing.T) {
	dir := t.TempDir()
	time.AfterFunc(20*time.Millisecond, func() { lateSave(dir) })
	done := make(chan error)
	go func() { done <- save(dir, "awaited") }()
	must(t, <-done)
}

func TestRacyTimer(t *testing.T) {
	dir := t.TempDir()
	time.AfterFunc(300*time.Millisecond, func() { lateSave(dir) })
}

func TestRacySleeper(t *testing.T) {
	dir := t.TempDir()
	go func() {
		<-time.After(200 * time.Millisecond)
		lateSave(dir)
	}()
}

func TestRacyTicker(t *testing.T) {
	dir := t.TempDir()
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			lateSave(dir)
		}
	}()
}

func TestRacyLastOfMany(t *testing.T) {
	names, results := worker(t.TempDir())
	for i := range 40 {
		names <- fmt.Sprint(i)
		must(t, <-results)
	}
	names <- "late"
}

func TestRacyBesideAwaited(t *testing.T) {
	dir := t.TempDir()
	go lateSave(dir)
	untilAtRest(t) // the probe takes the newer of two writes for the awaited one
	time.Sleep(time.Millisecond)
	names, results := worker(dir)
	names <- "awaited"
	must(t, <-results)
}

func TestRacyParallel(t *testing.T) {
	for _, name := range []string{"first", "careless", "third"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var wg sync.WaitGroup
			wg.Add(1)
			go func() {
				defer wg.Done()
				lateSave(dir)
			}()
			if name != "careless" {
				wg.Wait()
			}
		})
	}
}

func TestRacyEverySubtest(t *testing.T) {
	for i := range 3 {
		t.Run(fmt.Sprint(i), TestRacyCreate)
	}
}

func TestRacyCleanupOrder(t *testing.T) {
	var dir string
	t.Cleanup(func() { lateSave(dir) })
	dir = t.TempDir()
}

func TestRacyDeferOrder(t *testing.T) {
	dir := ownDir(t)
	defer lateSave(dir)
	defer os.RemoveAll(dir)
}

func TestRacyOwnCleanup(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "fixture"))
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	go lateSave(dir)
}

func TestRacyChecked(t *testing.T) {
	dir := ownDir(t)
	go lateSave(dir)
	must(t, os.RemoveAll(dir))
}

func TestRacyIgnored(t *testing.T) {
	dir := ownDir(t)
	defer os.RemoveAll(dir)
	go lateSave(dir)
}

func TestRacyRetried(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "fixture"))
	t.Cleanup(func() {
		for os.RemoveAll(dir) != nil {
			time.Sleep(time.Millisecond)
		}
	})
	go lateSave(dir)
}

func TestRacyRemovedByRm(t *testing.T) {
	dir := ownDir(t)
	go lateSave(dir)
	must(t, exec.Command("rm", "-rf", dir).Run())
}

func TestRacyShared(t *testing.T) {
	go lateSave(shared)
}

func TestRacyOddName(t *testing.T) {
	go save(t.TempDir(), "a b\n\x1b[31m\xff")
}

func TestRacyChild(t *testing.T) {
	must(t, startScript(`sleep 0.3; echo >"$1/late"`, t.TempDir()).Start())
}

func TestRacyGrandchild(t *testing.T) {
	must(t, startScript(`setsid sh -c 'touch "$0/late"' "$1" &`, t.TempDir()).Run())
}

func TestRacyGoChild(t *testing.T) {
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), "SUITE_CHILD="+t.TempDir())
	must(t, child.Start())
}

func startScript(script, dir string) *exec.Cmd { return exec.Command("sh", "-c", script, "sh", dir) }

// leaked keeps files from being closed by the collector.
var leaked []*os.File

func leakOpen(t *testing.T, path string) {
	f, err := os.Open(path)
	must(t, err)
	leaked = append(leaked, f)
}

func openAndClose(t *testing.T, path string) {
	f, err := os.Open(path)
	must(t, err)
	must(t, f.Close())
}

func TestLeakyReader(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "data"))
	openAndClose(t, filepath.Join(dir, "data"))
	leakOpen(t, filepath.Join(dir, "data"))
	openAndClose(t, filepath.Join(dir, "data"))
}

func TestLeakyDirectory(t *testing.T) {
	leakOpen(t, t.TempDir())
}

func TestLeakyAmongMany(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "new"))
	leakOpen(t, filepath.Join(dir, "new"))
	must(t, os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, "data")))
	for i := range 5000 {
		f, err := os.Create(filepath.Join(dir, fmt.Sprint(i)))
		must(t, err)
		must(t, f.Close())
	}
}

func TestLeakyProcess(t *testing.T) {
	must(t, startScript(`setsid sleep 600 &`, "").Run())
}

func TestSleepsForFlag(t *testing.T) {
	dir := t.TempDir()
	done := make(chan error, 1)
	go func() { done <- save(dir, "file") }()
	time.Sleep(300 * time.Millisecond)
	if len(done) == 0 {
		t.Fatal("not done")
	}
}

func TestSpinsForFlag(t *testing.T) {
	dir := t.TempDir()
	done := make(chan error, 1)
	go func() { done <- save(dir, "file") }()
	for deadline := time.Now().Add(time.Second); len(done) == 0; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatal("not done")
		}
	}
}

func TestFailsByItself(t *testing.T) {
	names, results := worker(t.TempDir())
	names <- "file"
	t.Fatal("got", <-results)
}

func TestWritesUnderMutex(t *testing.T) {
	dir := t.TempDir()
	var mu sync.Mutex
	mu.Lock()
	go func() {
		defer mu.Unlock()
		save(dir, "file")
	}()
	mu.Lock()
}

func TestOrphanAfterAWhile(t *testing.T) {
	must(t, startScript(`sleep 1; (sleep 0.3; echo >"$1/late") &`, t.TempDir()).Run())
}

func TestRunsGoInFreshHome(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	must(t, exec.Command("go", "env", "GOVERSION").Run())
}

// The program counts its calls that failed with EINTR.
func TestRunsInterrupted(t *testing.T) {
	if out, err := exec.Command("interrupted").Output(); string(out) != "0\n" {
		t.Fatalf("%q, %v", out, err)
	}
}
