package quiesce_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

// A stopwatch notes the second at which each call begins.
type stopwatch struct {
	start time.Time
	mu    sync.Mutex
	calls []int
}

func (s *stopwatch) taking(seconds time.Duration) func(context.Context) error {
	s.start = time.Now()
	return func(context.Context) error {
		s.mu.Lock()
		s.calls = append(s.calls, int(time.Since(s.start).Seconds()))
		s.mu.Unlock()
		time.Sleep(seconds * time.Second)
		return nil
	}
}

// want closes o, and checks when that ended and that nothing runs afterwards.
func (s *stopwatch) want(t *testing.T, o *quiesce.Owner, closed time.Duration, calls ...int) {
	t.Helper()
	must(t, o.Close())
	took := time.Since(s.start)
	time.Sleep(time.Hour)
	if s.mu.Lock(); took != closed*time.Second || !slices.Equal(s.calls, calls) {
		t.Errorf("calls at %v and closed after %v, want %v and %d s", s.calls, took, calls, closed)
	}
}

func TestPendingTimerNeverFires(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var s stopwatch
		timer, err := o.AfterFunc(time.Second, s.taking(0))
		must(t, err)
		s.want(t, o, 0)
		if wantIs(t, timer.Reset(0), quiesce.ErrClosed); timer.Stop() {
			t.Error("Stop says that a call was to come")
		}
	})
}

func TestRunningTimerIsAwaited(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var s stopwatch
		timer, err := o.AfterFunc(time.Second, s.taking(5))
		must(t, err)
		if time.Sleep(2 * time.Second); timer.Stop() {
			t.Error("Stop says that a call was to come")
		}
		s.want(t, o, 6, 1)
	})
}

func TestResetAndStop(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var s stopwatch
		timer, err := o.AfterFunc(time.Second, s.taking(5))
		must(t, err)
		must(t, timer.Reset(2*time.Second))
		time.Sleep(3 * time.Second)
		must(t, timer.Reset(time.Second)) // due during the call, so it follows it
		time.Sleep(17 * time.Second)
		if must(t, timer.Reset(time.Second)); !timer.Stop() {
			t.Error("Stop says that no call was to come")
		}
		time.Sleep(10 * time.Second)
		s.want(t, o, 30, 2, 7)
	})
}

func TestTickerKeepsItsBeat(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var s stopwatch
		if _, err := o.Every(0, unwanted(t)); err == nil {
			t.Error("a period of zero was taken")
		}
		_, err := o.Every(2*time.Second, s.taking(3))
		must(t, err)
		time.Sleep(11 * time.Second)
		s.want(t, o, 13, 2, 6, 10)
	})
}

func TestTickerStoppedDuringItsCall(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var s stopwatch
		ticker, err := o.Every(2*time.Second, s.taking(3))
		must(t, err)
		if time.Sleep(3 * time.Second); !ticker.Stop() {
			t.Error("Stop says that no call was to come")
		}
		time.Sleep(17 * time.Second)
		s.want(t, o, 20, 2)
	})
}

func TestDebounce(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var s stopwatch
		call := s.taking(0)
		request, err := o.Debounce(3*time.Second, func() error { return call(t.Context()) })
		must(t, err)
		_, err = o.Debounce(0, func() error { return errA }) // never requested
		must(t, err)
		for range 3 {
			must(t, request())
			time.Sleep(2 * time.Second)
		}
		time.Sleep(4 * time.Second)
		must(t, o.Go(func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(5 * time.Second)
			return request()
		}))
		s.want(t, o, 15, 7, 15)
		wantIs(t, request(), quiesce.ErrClosed)
	})
}

func TestDebouncedCallThatClosingCutsShortIsMadeAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		request, err := o.Debounce(0, func() error { return lingering(0, context.Canceled)(o.Context()) })
		must(t, err)
		must(t, request())
		time.Sleep(time.Second)
		wantIs(t, o.Close(), context.Canceled)
	})
}
