package suite

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

func TestSoundPool(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			os.MkdirAll(filepath.Join(dir, "sub"), 0o700)
			save(filepath.Join(dir, "sub"), fmt.Sprint(i))
		}()
	}
	wg.Wait()
}

func TestSoundTimeoutBesideTicker(t *testing.T) {
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	go func() {
		for range ticker.C {
		}
	}()
	names, results := worker(t.TempDir())
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	names <- "file"
	select {
	case err := <-results:
		must(t, err)
	case <-ctx.Done():
		t.Fatal("timed out")
	}
}

func TestSoundPollsFlag(t *testing.T) {
	names, results := worker(t.TempDir())
	for names <- "file"; len(results) == 0; {
		time.Sleep(time.Millisecond)
	}
}

func TestSoundSpinsUntilItSees(t *testing.T) {
	made := filepath.Join(t.TempDir(), "made")
	go os.Mkdir(made, 0o700)
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); runtime.Gosched() {
		if _, err := os.Stat(made); err == nil {
			return
		}
	}
	t.Fatal("not made")
}

func TestSoundSleepsThenLooks(t *testing.T) {
	dir := t.TempDir()
	go save(dir, "file")
	time.Sleep(300 * time.Millisecond)
	_, err := os.Stat(filepath.Join(dir, "file"))
	must(t, err)
}

func TestSoundOverSocket(t *testing.T) {
	dir := t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		conn, _ := listener.Accept()
		save(dir, "file")
		conn.Close()
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer conn.Close()
	conn.Read(make([]byte, 1))
}

func TestSoundStoppedTimer(t *testing.T) {
	dir := t.TempDir()
	defer time.AfterFunc(time.Hour, func() { save(dir, "file") }).Stop()
}

func TestSoundWipesAndGoesOn(t *testing.T) {
	dir := t.TempDir()
	names, results := worker(dir)
	must(t, os.RemoveAll(dir))
	must(t, os.Mkdir(dir, 0o700))
	names <- "file"
	must(t, <-results)
}

func TestSoundExpectsErrorAfterRemoval(t *testing.T) {
	dir := ownDir(t)
	names, results := worker(dir)
	must(t, os.RemoveAll(dir))
	if names <- "file"; <-results == nil || save(dir, "file") == nil {
		t.Fatal("saved into a removed directory")
	}
}

func TestSoundRemovalThatMustFail(t *testing.T) {
	dir := ownDir(t)
	defer os.RemoveAll(dir)
	f, err := os.Open(filepath.Join(dir, "fixture"))
	must(t, err)
	defer f.Close()
	names, results := worker(dir)
	if names <- "file"; os.Remove(dir) == nil {
		t.Fatal("removed a full directory")
	}
	must(t, <-results)
}

func TestSoundFixedName(t *testing.T) {
	dir := filepath.Join(os.TempDir(), "fixed")
	for range 3 {
		t.Run("", func(t *testing.T) {
			defer os.RemoveAll(dir)
			made := make(chan error)
			go func() { made <- os.MkdirAll(dir, 0o700) }()
			must(t, <-made)
		})
	}
}

func TestSoundUnlinkedFile(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "data"))
	leakOpen(t, filepath.Join(dir, "data"))
	must(t, os.Remove(filepath.Join(dir, "data")))
}

func TestSoundAwaitedScript(t *testing.T) {
	must(t, startScript(`mkdir "$1/a" & touch "$1/b"; wait; echo >"$1/a/c"`, t.TempDir()).Run())
}

func TestSoundKilledWriter(t *testing.T) {
	child := exec.Command("sh", "-c", `echo; while :; do echo >"$0/file"; done`, t.TempDir())
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	out.Read(make([]byte, 1))
	time.Sleep(5 * time.Millisecond)
	must(t, child.Process.Kill())
	child.Wait()
}
