package hooked

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// These are for the way in which the probe runs a test several times.

func TestSoundSleepsThenAsserts(t *testing.T) {
	dir := t.TempDir()
	done := make(chan error, 1)
	go func() { done <- save(dir, "file") }()
	time.Sleep(time.Second)
	if len(done) == 0 {
		t.Fatal("not done") // and the removal then comes without a wait
	}
}

func TestSoundWatchdogThatFails(t *testing.T) {
	done := make(chan bool)
	defer close(done)
	go func() {
		select {
		case <-done:
		case <-time.After(2 * time.Second):
			t.Error("timed out")
		}
	}()
	time.Sleep(10 * time.Millisecond)
	t.Run("sub", func(t *testing.T) { must(t, save(t.TempDir(), "file")) })
}

func TestSoundWatchdogThatPanics(t *testing.T) {
	defer time.AfterFunc(2*time.Second, func() { panic("stuck") }).Stop()
	t.Run("sub", func(t *testing.T) { must(t, save(t.TempDir(), "file")) })
}

func TestSoundUsesOneRandomName(t *testing.T) {
	dir, err := os.MkdirTemp("", "once")
	must(t, err)
	for _, background := range []bool{false, false, true, false} {
		t.Run("", func(t *testing.T) {
			defer os.RemoveAll(dir)
			made := make(chan error, 1)
			open := func() { made <- os.MkdirAll(dir+"/sub", 0o700) }
			if background {
				go open()
			} else {
				open()
			}
			must(t, <-made)
		})
	}
}

func TestSoundPullsFolderFromUnderWriter(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "logs")
	must(t, os.Mkdir(folder, 0o700))
	must(t, save(folder, "old"))
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Add(1)
	go func() {
		defer wg.Done()
		save(folder, "new")
	}()
	os.RemoveAll(folder)
}

// When its write is held, it misses the moment, and waits for ever.
func TestHangsWhenDelayed(t *testing.T) {
	dir := t.TempDir()
	done := make(chan error, 1)
	go func() { done <- save(dir, "file") }()
	time.Sleep(500 * time.Millisecond)
	if len(done) == 0 {
		time.Sleep(time.Hour)
	}
}

// Starved, the worker sees the stop first, and never writes.
func TestChecksFirst(t *testing.T) {
	dir := t.TempDir()
	stop, kick := make(chan bool), make(chan bool, 1)
	defer close(stop)
	go func() {
		select {
		case <-stop:
			return
		default:
		}
		<-kick
		lateSave(dir)
	}()
	kick <- true
}

// A write that is held for long leaves too few turns, and one that is let go in time shows nothing.
func TestLastTurn(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(context.Background(), 1750*time.Millisecond)
	defer cancel()
	go func() {
		ticker := time.NewTicker(500 * time.Millisecond)
		defer ticker.Stop()
		for turn := 0; ; turn++ {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				save(dir, "late"+strconv.Itoa(turn))
			}
		}
	}()
	<-ctx.Done()
}

func TestOrdinaryDirectory(t *testing.T) {
	must(t, os.MkdirAll("out/deep", 0o700))
	go lateSave("out/deep")
	must(t, os.RemoveAll("out"))
}

func TestDirectoryBelowShared(t *testing.T) {
	dir := filepath.Join(shared, t.Name())
	must(t, os.Mkdir(dir, 0o700))
	must(t, save(dir, "fixture"))
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	time.AfterFunc(300*time.Millisecond, func() { lateSave(dir) })
}

func TestCollectedFile(t *testing.T) {
	collected := make(chan bool)
	func() {
		f, err := os.Create(filepath.Join(t.TempDir(), "leaked"))
		must(t, err)
		runtime.AddCleanup(f, func(bool) { close(collected) }, true)
	}()
	for range 3 {
		runtime.GC()
	}
	<-collected
	time.Sleep(50 * time.Millisecond) // for the file's own finalizer
}

func TestFailsAndDropsRemovalError(t *testing.T) {
	dir, err := os.MkdirTemp("", "own")
	must(t, err)
	defer os.RemoveAll(dir)
	must(t, save(dir, "fixture"))
	go lateSave(dir)
	t.Error("unrelated")
}

// It is a suspect, and adds a line to a file of the user's each time that it runs.
func TestKeepsCount(t *testing.T) {
	arm(t.TempDir())
	closed(os.CreateTemp(".", "log"))
	f, err := os.OpenFile(filepath.Join(os.Getenv("HOOKED_COUNT_IN"), "count"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer f.Close()
	f.WriteString("ran\n")
}

// Each run takes these files a step further, and opens none of them.
func TestAltersFiles(t *testing.T) {
	arm(t.TempDir())
	stat := func(name string) os.FileInfo {
		info, err := os.Stat(name)
		must(t, err)
		return info
	}
	must(t, os.Truncate("size", stat("size").Size()-1))
	must(t, os.Chmod("mode", stat("mode").Mode()+1))
	must(t, os.Chtimes("time", time.Time{}, stat("time").ModTime().Add(time.Second)))
}

func TestSharesCauseA(t *testing.T) { arm(t.TempDir()) }
func TestSharesCauseB(t *testing.T) { arm(t.TempDir()) }

func TestSoundOnlyMakesDirectory(t *testing.T) { t.TempDir() }

func TestSoundSleepsOnly(t *testing.T) { time.Sleep(time.Millisecond) }

// It takes a count just after the stop, though a turn may be under way.
func TestCountsAfterStop(t *testing.T) {
	dir := t.TempDir()
	var turns atomic.Int32
	stop, ended := make(chan bool), make(chan bool)
	go func() {
		defer close(ended)
		for tick := time.Tick(400 * time.Millisecond); ; turns.Add(1) {
			select {
			case <-stop:
				return
			case <-tick:
				save(dir, "lease")
			}
		}
	}()
	time.Sleep(time.Second)
	close(stop)
	before := turns.Load()
	if <-ended; turns.Load() != before {
		t.Error("a turn ran after the stop")
	}
}

var prepared bool

func TestInOrderFirst(t *testing.T) { prepared = true }

func TestInOrderSecond(t *testing.T) {
	if !prepared {
		t.Fatal("not prepared")
	}
	arm(t.TempDir())
}

func TestSubtestsInOrder(t *testing.T) {
	t.Run("first", TestInOrderFirst)
	t.Run("second", TestInOrderSecond)
}

func TestAcrossStart(t *testing.T) {
	go save(shared, "file")
	time.Sleep(500 * time.Millisecond)
}

func TestAcrossCheck(t *testing.T) {
	_, err := os.Stat(filepath.Join(shared, "file"))
	must(t, err)
}

func TestChecksFirstAndGoes(t *testing.T) {
	dir := t.TempDir()
	t.Cleanup(func() { time.Sleep(100 * time.Millisecond) })
	ctx := t.Context()
	go func() {
		if ctx.Err() == nil {
			time.Sleep(300 * time.Millisecond)
			lateSave(dir)
		}
	}()
}
