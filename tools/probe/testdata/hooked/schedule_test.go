package hooked

import (
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A store saves under its mutex, which Close takes too.
type store struct {
	mu              sync.Mutex
	dir             string
	checks, stopped bool
}

func (s *store) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.checks || !s.stopped {
		lateSave(s.dir)
	}
}

func (s *store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
}

// work keeps the test busy for long enough that another goroutine gets ahead of it.
func work() {
	for start := time.Now(); time.Since(start) < 5*time.Millisecond; {
	}
}

func TestRacyMutex(t *testing.T) {
	s := &store{dir: t.TempDir()}
	defer s.Close()
	go s.flush()
	work()
}

func TestRacyMutexWoken(t *testing.T) {
	s := &store{dir: t.TempDir()}
	defer s.Close()
	ready, dirty := make(chan bool), make(chan bool, 1)
	go func() {
		ready <- true
		<-dirty
		s.flush()
	}()
	<-ready
	time.Sleep(50 * time.Millisecond)
	dirty <- true
	work()
}

func TestSoundMutex(t *testing.T) {
	s := &store{dir: t.TempDir(), checks: true}
	defer s.Close()
	go s.flush()
	work()
}

func arm(dir string) { time.AfterFunc(300*time.Millisecond, func() { lateSave(dir) }) }

func TestRacyTimer(t *testing.T) { arm(t.TempDir()) }

func chatter(t *testing.T) { t.Logf("still here") }

func TestLateLog(t *testing.T) {
	go chatter(t)
	work()
}

func TestLateLogBesideDirectory(t *testing.T) {
	t.TempDir()
	go chatter(t)
	work()
}

func TestLateLogOfSubtest(t *testing.T) {
	var wg sync.WaitGroup
	defer wg.Wait()
	t.Run("sub", func(t *testing.T) {
		wg.Add(1)
		go func() {
			defer wg.Done()
			chatter(t)
		}()
	})
}

func complain(t *testing.T) { t.Error("too late") }

func TestLateError(t *testing.T) {
	time.AfterFunc(100*time.Millisecond, func() { complain(t) })
}

func TestSoundLogs(t *testing.T) {
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	t.TempDir()
	for range 200 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			chatter(t)
		}()
	}
}

func TestSoundSpins(t *testing.T) {
	t.TempDir()
	for _, pause := range []func(){runtime.Gosched, func() {}} {
		var done atomic.Bool
		go done.Store(true)
		for !done.Load() {
			pause()
		}
	}
}

func TestSoundBlocksInSystemCall(t *testing.T) {
	t.TempDir()
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	r.Fd() // makes its reads block
	go w.Close()
	_, err = io.ReadAll(r)
	must(t, err)
}

func TestSoundAllocations(t *testing.T) {
	t.TempDir()
	f := func() {}
	if n := testing.AllocsPerRun(100, func() { time.AfterFunc(time.Hour, f).Stop() }); n != 1 {
		t.Errorf("a timer takes %v allocations", n)
	}
}

func TestSoundSeesNoOtherGoroutine(t *testing.T) {
	t.TempDir()
	if n := runtime.NumGoroutine(); n != 2 {
		t.Errorf("%d goroutines", n)
	}
}

// It has no race, but it takes a sleep for a wait.
func TestSleepsForFlag(t *testing.T) {
	dir := t.TempDir()
	done := make(chan error, 1)
	go func() { done <- save(dir, "file") }()
	time.Sleep(700 * time.Millisecond)
	if len(done) == 0 {
		t.Fatal("not done")
	}
}

func TestSleepsForFlagAndRaces(t *testing.T) {
	defer arm(t.TempDir())
	TestSleepsForFlag(t)
}

func TestFailsByItself(t *testing.T) {
	dir := t.TempDir()
	done := make(chan error)
	go func() { done <- save(dir, "file") }()
	t.Fatal("got", <-done)
}

// Each goroutine goes through the engine between its use of the counter and the other's.
func TestDataRace(t *testing.T) {
	dir := t.TempDir()
	counter := 0
	done := make(chan bool)
	go func() {
		counter++
		os.Mkdir(dir+"/first", 0o700)
		done <- true
	}()
	for _, err := os.Lstat(dir + "/first"); err != nil; _, err = os.Lstat(dir + "/first") {
		time.Sleep(time.Millisecond)
	}
	os.Mkdir(dir+"/second", 0o700)
	counter++
	<-done
}
