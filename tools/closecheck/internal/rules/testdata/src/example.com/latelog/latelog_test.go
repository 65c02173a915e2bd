package latelog

import (
	"context"
	"log"
	"testing"
	"time"

	"example.com/background"
)

func newWorker(t *testing.T) *worker { return &worker{logf: t.Logf} }

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	w := newWorker(t)
	go w.run(ctx) // want `stops this goroutine at latelog_test.go:16 .* log at latelog.go:26 .* from latelog_test.go:17`
}

func TestEndsWithTheTestsContext(t *testing.T) {
	w := new(worker)
	w.logf = t.Logf
	ctx := t.Context()
	go func() { w.deferring(ctx) }() // want `log at latelog.go:32`
}

func TestListenerIsClosed(t *testing.T) {
	w := newWorker(t)
	t.Cleanup(w.Close)
	go w.accept() // want `log at latelog.go:42`
}

func TestInAnotherPackage(t *testing.T) {
	p := background.StartPump(background.NewLogger(t)) // want `log at background.go:\d+`
	p.Stop()
}

func TestCloserWaits(t *testing.T) {
	p := background.StartPump(background.NewLogger(t))
	t.Cleanup(p.Shutdown)
}

func TestJoined(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	w, done := newWorker(t), make(chan error)
	go func() { done <- w.run(ctx) }()
	cancel()
	<-done
}

func TestJoinedInACleanup(t *testing.T) {
	w, done := newWorker(t), make(chan error)
	t.Cleanup(func() { <-done })
	go func() { done <- w.run(t.Context()) }()
}

func TestSleeps(t *testing.T) {
	p := background.StartPump(background.NewLogger(t))
	p.Stop()
	time.Sleep(time.Second)
}

func muted(t *testing.T) *worker {
	w := newWorker(t)
	t.Cleanup(func() { w.logf = log.Printf })
	return w
}

func TestLoggerIsMuted(t *testing.T) { go muted(t).run(t.Context()) }

func TestOtherLogger(t *testing.T) {
	w := &worker{logf: log.Printf}
	go w.run(t.Context())
}

type bufferLogger struct{ lines []string }

func newBufferLogger(*testing.T) *bufferLogger          { return new(bufferLogger) }
func (l *bufferLogger) Logf(format string, args ...any) { l.lines = append(l.lines, format) }

func TestLoggerKeepsItsLines(t *testing.T) {
	w := &worker{logf: newBufferLogger(t).Logf}
	go w.run(t.Context())
}

func TestNeverStopped(t *testing.T) { go newWorker(t).run(context.Background()) }

func TestNoLastWord(t *testing.T) {
	w := newWorker(t)
	defer w.Close()
	go w.acceptQuietly()
	go w.silentAtTheEnd(t.Context())
}
