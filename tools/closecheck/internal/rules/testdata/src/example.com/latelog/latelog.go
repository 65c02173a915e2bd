package latelog

import (
	"context"
	"io"
	"log"
	"net"
	"time"
)

type worker struct {
	logf     func(string, ...any)
	listener net.Listener
	jobs     chan int
}

func (w *worker) Close() { w.listener.Close() }

func (w *worker) run(ctx context.Context) error { return w.loop(ctx) }

func (w *worker) loop(ctx context.Context) error {
	for {
		select {
		case <-w.jobs:
		case <-ctx.Done():
			w.logf("stopping")
			return nil
		}
	}
}

func (w *worker) tearDown() { w.logf("tearing down") }

func (w *worker) deferring(ctx context.Context) {
	defer w.tearDown()
	<-ctx.Done()
}

func (w *worker) accept() {
	for {
		if _, err := w.listener.Accept(); err != nil {
			w.logf("accept: %v", err)
			return
		}
	}
}

func (w *worker) acceptQuietly() {
	for {
		_, err := w.listener.Accept()
		if err == io.EOF {
			return
		}
		if err != nil {
			w.logf("accept: %v", err)
			return
		}
	}
}

var global = log.Default()

func (w *worker) silentAtTheEnd(ctx context.Context) {
	w.logf("starting")
	defer global.Print("stopped")
	for {
		select {
		case <-w.jobs:
			w.logf("a job")
		case <-time.After(time.Hour):
			w.logf("idle")
			return
		case <-ctx.Done():
			return
		}
	}
}
