package lateuse

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"example.com/background"
)

func work() error { return nil }

func TestLogsWhenToldToStop(t *testing.T) {
	quit := make(chan int)
	defer func() { quit <- 0 }()
	go func() { // want `can use the test at faults_test.go:23 after the test has ended`
		for {
			select {
			case <-quit:
				t.Log("stopping")
				return
			default:
				work()
			}
		}
	}()
	work()
}

func TestLogsAfterSignal(t *testing.T) {
	done := make(chan int)
	go func() { work(); close(done); background.Note(t) }() // want `nothing waits for this goroutine`
	<-done
}

func relay(t *testing.T, r io.Reader) {
	for lines := bufio.NewScanner(r); lines.Scan(); {
		t.Log(lines.Text())
	}
}

func follow(t *testing.T, r io.Reader) {
	go func() { relay(t, r) }() // want `faults_test.go:41`
}

func accept(t *testing.T, l net.Listener) {
	go func() { // want `nothing waits`
		for {
			conn, err := l.Accept()
			if err != nil {
				t.Error(err)
				return
			}
			conn.Close()
		}
	}()
}

func serve(t *testing.T, server *http.Server) {
	defer server.Close()
	go func() { // want `nothing waits`
		if err := server.ListenAndServe(); err != nil {
			t.Error(err)
		}
	}()
}

func TestEndsAtOnce(t *testing.T) {
	go func() { // want `nothing waits`
		if work() == nil {
			t.Error("no error")
		}
	}()
}

type handler struct{ t *testing.T }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := background.Upgrade(w) // want `hijacked its connection, so this one can use the test at faults_test.go:89`
	if err != nil {
		h.t.Log(err)
		return
	}
	defer conn.Close()
	if _, err := conn.Read(nil); err != nil {
		h.t.Log(err)
	}
}

func TestForgetsToWait(t *testing.T) {
	var wg sync.WaitGroup
	wg.Add(1)
	go func() { // want `can use the test`
		defer wg.Done()
		t.Log(work())
	}()
}

var _, _, _ = follow, accept, serve
