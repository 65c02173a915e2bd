// Each of these tests leaves something, and none leaks.
package sound

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"testing"
	"time"
)

var (
	jobs     = make(chan int)
	shutdown = make(chan struct{})
	address  string
)

func init() { go func() { select {} }() }

func TestMain(m *testing.M) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	address = l.Addr().String()
	go http.Serve(l, http.NotFoundHandler())
	m.Run()
	close(shutdown)
}

var startClock = sync.OnceFunc(func() {
	go func() {
		for range time.Tick(time.Second) {
		}
	}()
})

func TestOnce(*testing.T) { startClock() }

var workers int

// submit starts a worker for the whole process, until there are four.
func submit() {
	if workers < 4 {
		workers++
		go func() {
			for range jobs {
			}
		}()
	}
	jobs <- 1
}

func TestPool(*testing.T) { submit() }

func TestEndedByTestMain(*testing.T) { go func() { <-shutdown }() }

func TestKeepAlive(t *testing.T) {
	response, err := http.Get("http://" + address)
	if err != nil {
		t.Fatal(err)
	}
	io.Copy(io.Discard, response.Body)
	response.Body.Close()
}

func TestSignals(*testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt)
	signal.Stop(signals)
}

type janitor struct{ stop chan struct{} }

func TestFinalizer(*testing.T) {
	j := &janitor{make(chan struct{})}
	go func(stop chan struct{}) { <-stop }(j.stop)
	runtime.SetFinalizer(j, func(j *janitor) { close(j.stop) })
}

func TestLongSleep(*testing.T) {
	done := make(chan struct{})
	go func() { <-done }()
	go func() {
		time.Sleep(30 * time.Second)
		close(done)
	}()
}

func TestDeadline(*testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	go func() {
		defer cancel()
		<-ctx.Done()
	}()
}

func TestIdleWorker(*testing.T) {
	go func() {
		for {
			select {
			case <-make(chan int):
			case <-time.After(30 * time.Second):
				return
			}
		}
	}()
}

func TestRetries(*testing.T) {
	go func() {
		for i := 0; i < 20; i++ {
			time.Sleep(10 * time.Millisecond)
		}
	}()
}
