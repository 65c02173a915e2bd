package lateuse

import (
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/background"
)

func TestJoined(t *testing.T) {
	var wg sync.WaitGroup
	done := make(chan int)
	wg.Go(func() { t.Log("grouped") })
	go func() { defer close(done); t.Log("deferred") }()
	go func() { t.Log("sent"); done <- 0 }()
	<-done
	wg.Wait()
}

func TestStuckIfItLogs(t *testing.T) {
	done := make(chan int)
	go func() {
		if err := work(); err != nil {
			t.Log(err)
			return
		}
		close(done)
	}()
	<-done
}

func TestHandshake(t *testing.T) {
	quit := make(chan int)
	go func() { t.Log("before"); <-quit }()
	quit <- 0
}

func TestPeerSeesIt(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	defer theirs.Close()
	go func() { t.Log("writing"); theirs.Write(nil) }()
	go func() {
		if _, err := theirs.Write(nil); err != nil {
			t.Error(err)
		}
	}()
	go func() {
		if _, err := theirs.Read(nil); err != nil {
			t.Log(err)
			return
		}
		theirs.Write(nil)
	}()
	go func() {
		if _, err := theirs.Write(nil); err != nil {
			t.Log(err)
		}
	}()
	ours.Read(nil)
}

func TestGuarded(t *testing.T) {
	var ended atomic.Bool
	defer ended.Store(true)
	go func() {
		if !ended.Load() {
			t.Log("still running")
		}
	}()
}

func TestWatchdog(t *testing.T) {
	done := make(chan int)
	defer close(done)
	go func() {
		select {
		case <-done:
		case <-time.After(time.Minute):
			t.Log("stuck")
		}
	}()
}

func TestHandlers(t *testing.T) {
	var wg sync.WaitGroup
	defer wg.Wait()
	http.HandleFunc("/plain", func(w http.ResponseWriter, r *http.Request) { t.Log("Close waits for this") })
	http.HandleFunc("/counted", func(w http.ResponseWriter, r *http.Request) {
		defer wg.Done()
		background.Upgrade(w)
		t.Log("counted")
	})
}

type service struct{}

func (service) Serve() error { return nil }
func (service) Close()       {}

func TestServeMayReturnNil(t *testing.T) {
	var s service
	defer s.Close()
	go func() {
		if err := s.Serve(); err != nil {
			t.Log(err)
			t.Fail()
		}
	}()
}

func TestCountsGoroutines(t *testing.T) {
	before := runtime.NumGoroutine()
	go func() { t.Log("counted") }()
	for runtime.NumGoroutine() > before {
		runtime.Gosched()
	}
}

func checkResources(t *testing.T) {
	before := runtime.NumGoroutine()
	t.Cleanup(func() {
		for runtime.NumGoroutine() > before {
			time.Sleep(time.Millisecond)
		}
	})
}

func TestHelperWaitsForAll(t *testing.T) {
	checkResources(t)
	go func() { t.Log(work()) }()
}

func TestGroupsOfOthers(t *testing.T) {
	var lent sync.WaitGroup
	all := struct{ *sync.WaitGroup }{&lent}
	pointer := &lent
	go func() { defer all.Done(); t.Log(work()) }()
	go func() { defer pointer.Done(); t.Log(work()) }()
	lent.Wait()
}

func neverCalled(t *testing.T, quit chan int) { go func() { <-quit; t.Log("stopping") }() }
