package shapes

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"sync"
	"testing"
	"time"
)

type testSink struct {
	mu sync.Mutex
	t  testing.TB
}

func (s *testSink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.t != nil {
		s.t.Logf("%s", p)
	}
	return len(p), nil
}

func (s *testSink) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t = nil
}

func gossip(ctx context.Context, logger *slog.Logger) {
	<-ctx.Done()
	time.Sleep(30 * time.Millisecond)
	logger.Info("left the cluster")
}

// The farewell line reaches t.Logf after the test's context, and the test, have ended.
func TestRacyFarewellLog(t *testing.T) {
	go gossip(t.Context(), slog.New(slog.NewTextHandler(&testSink{t: t}, nil)))
}

// The sink is cut off from the test, under its lock, before the test ends.
func TestSoundDetachedLog(t *testing.T) {
	sink := &testSink{t: t}
	t.Cleanup(sink.detach)
	go gossip(t.Context(), slog.New(slog.NewTextHandler(sink, nil)))
	log.New(sink, "", 0).Print("joined")
}

type watchdog struct {
	t     *testing.T
	fired chan struct{}
}

func (w *watchdog) warn() {
	defer close(w.fired)
	w.t.Log("still running")
}

// The watchdog's timer is never stopped.
func TestRacyWatchdog(t *testing.T) {
	w := &watchdog{t, make(chan struct{})}
	time.AfterFunc(120*time.Millisecond, w.warn)
	time.Sleep(5 * time.Millisecond)
}

// The timer is stopped, or else its function is waited for.
func TestSoundWatchdog(t *testing.T) {
	w := &watchdog{t, make(chan struct{})}
	timer := time.AfterFunc(5*time.Millisecond, w.warn)
	time.Sleep(5 * time.Millisecond)
	if !timer.Stop() {
		<-w.fired
	}
}

var errHungUp = errors.New("hung up")

func reportErrors(t *testing.T, errs <-chan error) {
	for err := range errs {
		time.Sleep(25 * time.Millisecond)
		t.Errorf("connection: %v", err)
	}
}

// The teardown yields an error that the unjoined reporter passes to t.Errorf too late.
func TestRacyErrorReporter(t *testing.T) {
	errs := make(chan error, 1)
	go reportErrors(t, errs)
	t.Cleanup(func() {
		errs <- errHungUp
		close(errs)
	})
}

// The reporter outlives the test, but is never given anything to report.
func TestSoundErrorReporter(t *testing.T) {
	errs := make(chan error, 1)
	go reportErrors(t, errs)
	t.Cleanup(func() {
		if err := context.Cause(t.Context()); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		close(errs)
	})
}

type prober struct {
	logf func(string, ...any)
}

func (p prober) probe(host string, answers chan<- string) {
	p.logf("probed %s", host)
	answers <- host
}

// Only the fastest of three probes is awaited.
func TestRacyFastestProbe(t *testing.T) {
	answers := make(chan string, 3)
	for i, host := range []string{"near", "far", "remote"} {
		go func() {
			time.Sleep(time.Duration(i) * 40 * time.Millisecond)
			prober{t.Logf}.probe(host, answers)
		}()
	}
	await(t, answers)
}

// The probes outlive the subtest, but log to the parent, which collects all answers.
func TestSoundFastestProbe(t *testing.T) {
	answers := make(chan string, 3)
	p := prober{t.Logf}
	t.Run("start", func(*testing.T) {
		for _, host := range []string{"near", "far", "remote"} {
			go p.probe(host, answers)
		}
	})
	for range 3 {
		await(t, answers)
	}
}

func summarise(t *testing.T, batch int) { t.Log("finished batch", batch) }

// The deferred calls run in the wrong order: Done comes before the summary.
func TestRacyDeferredSummary(t *testing.T) {
	var wg sync.WaitGroup
	wg.Add(1)
	go func() {
		defer summarise(t, 1)
		defer wg.Done()
	}()
	time.Sleep(10 * time.Millisecond)
	wg.Wait()
}

// The summary may come after the test function returns, but before its cleanup does.
func TestSoundDeferredSummary(t *testing.T) {
	var wg sync.WaitGroup
	wg.Add(1)
	t.Cleanup(wg.Wait)
	go func() {
		defer wg.Done()
		defer summarise(t, 1)
		<-t.Context().Done()
	}()
}
