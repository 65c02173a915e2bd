package quiesce_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

var errA, errB = errors.New("failure A"), errors.New("failure B")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got error %v, want %v in it", err, target)
		}
	}
}

// inBubble runs a test with an owner. The bubble fails it if a goroutine is left.
func inBubble(t *testing.T, test func(*testing.T, *quiesce.Owner)) {
	synctest.Test(t, func(t *testing.T) { test(t, quiesce.New(context.Background())) })
}

func child(t testing.TB, o *quiesce.Owner) *quiesce.Owner {
	t.Helper()
	c, err := o.Child()
	must(t, err)
	return c
}

// lingering is work that goes on for d after it has been cancelled.
func lingering(d time.Duration, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		<-ctx.Done()
		time.Sleep(d)
		return err
	}
}

func unwanted(t *testing.T) func(context.Context) error {
	return func(context.Context) error {
		t.Error("refused or cancelled work ran")
		return nil
	}
}

func TestCloseWaitsAndThenReleasesInReverse(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		start := time.Now()
		var log []string
		note := func(name string) func() error {
			return func() error {
				log = append(log, fmt.Sprint(name, " ", time.Since(start)))
				return nil
			}
		}
		must(t, o.Defer(note("first")))
		inner := child(t, o)
		must(t, inner.Defer(note("inner")))
		must(t, inner.Go(lingering(2*time.Second, nil)))
		must(t, o.Go(lingering(time.Second, nil)))
		must(t, o.Enter())
		time.AfterFunc(3*time.Second, o.Leave)
		must(t, o.Defer(note("second")))
		must(t, o.Close())
		must(t, o.Close())
		if want := []string{"inner 2s", "second 3s", "first 3s"}; !slices.Equal(log, want) {
			t.Errorf("got %q, want %q", log, want)
		}
	})
}

func TestClosingRefusesWork(t *testing.T) {
	inBubble(t, func(t *testing.T, parent *quiesce.Owner) {
		o := child(t, parent)
		must(t, o.Enter())
		released := 0
		try := func() {
			_, errChild := o.Child()
			_, errTimer := o.AfterFunc(0, unwanted(t))
			_, errTicker := o.Every(1, unwanted(t))
			_, errDebounce := o.Debounce(0, nil)
			_, errDir := o.OpenDir(".")
			errDefer := o.Defer(func() error { released++; return nil })
			for _, err := range []error{o.Go(unwanted(t)), o.Enter(), errChild, errTimer, errTicker, errDebounce, errDir, errDefer} {
				wantIs(t, err, quiesce.ErrClosed)
			}
		}
		parent.Stop()
		if try(); released != 0 {
			t.Error("a resource was released under a call in flight")
		}
		o.Leave()
		must(t, parent.Close())
		if try(); released != 2 {
			t.Errorf("%d of 2 refused resources were released", released)
		}
	})
}

func TestFailureStopsTheOwnerAndErrorsAreJoined(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		errRelease := errors.New("release")
		must(t, o.Defer(func() error { return errRelease }))
		must(t, o.Go(lingering(0, errB)))
		must(t, o.Go(func(context.Context) error { return errA }))
		<-o.Context().Done()
		wantIs(t, context.Cause(o.Context()), errA)
		results := make(chan error)
		for range 3 {
			go func() { results <- o.Close() }()
		}
		for range 3 {
			wantIs(t, <-results, errA, errB, errRelease)
		}
	})
}

func TestEchoOfClosingIsNoFailure(t *testing.T) {
	for err, echo := range map[error]bool{
		context.Canceled: true, quiesce.ErrClosed: false, fmt.Errorf("read: %w", context.Canceled): true,
		context.DeadlineExceeded: false, errors.Join(context.Canceled, errA): false, errors.Join(context.Canceled, nil): true,
		&fs.PathError{Op: "write", Err: quiesce.ErrClosed}: false, // through another owner's Dir
	} {
		inBubble(t, func(t *testing.T, o *quiesce.Owner) {
			must(t, o.Go(lingering(0, err)))
			if got := o.Close(); (got == nil) != echo {
				t.Errorf("after %q, Close returned %v", err, got)
			}
		})
	}
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		must(t, o.Go(func(context.Context) error { return context.Canceled }))
		synctest.Wait()
		wantIs(t, o.Close(), context.Canceled) // some other context's, since o was open
	})
}

func explode(err error) error { panic(err) }

// hidePanics keeps the stacks of a test's own panics out of its output.
func hidePanics(t *testing.T) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(t, err)
	stderr := os.Stderr
	os.Stderr = null
	t.Cleanup(func() {
		os.Stderr = stderr
		must(t, null.Close())
	})
}

func TestPanicKeepsItsStack(t *testing.T) {
	hidePanics(t)
	for name, start := range map[string]func(*quiesce.Owner) error{
		"goroutine": func(o *quiesce.Owner) error { return o.Go(func(context.Context) error { return explode(errA) }) },
		"release":   func(o *quiesce.Owner) error { return o.Defer(func() error { return explode(errA) }) },
		"timer": func(o *quiesce.Owner) error {
			_, err := o.AfterFunc(0, func(context.Context) error { return explode(errA) })
			return err
		},
	} {
		inBubble(t, func(t *testing.T, o *quiesce.Owner) {
			must(t, o.Defer(func() error { return errB }))
			must(t, start(o))
			time.Sleep(time.Second)
			err := o.Close()
			wantIs(t, err, errA, errB)
			var p *quiesce.PanicError
			if !errors.As(err, &p) || !strings.Contains(string(p.Stack), "_test.explode(") {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestGoexitDoesNotWedgeClosing(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		must(t, o.Defer(func() error { return errA }))
		must(t, o.Defer(func() error { runtime.Goexit(); return nil }))
		must(t, o.Go(func(context.Context) error { runtime.Goexit(); return nil }))
		o.Stop()
		wantIs(t, o.Close(), errA)
	})
}

func TestStopFromInsideClosesWithNoCaller(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		released := make(chan struct{})
		must(t, o.Defer(func() error { o.Stop(); close(released); return nil }))
		must(t, o.Go(func(context.Context) error { o.Stop(); return nil }))
		<-released
		must(t, o.Close())
	})
}

func TestEndOfContextStopsTheOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		used, idle := quiesce.New(ctx), quiesce.New(ctx)
		released := make(chan struct{})
		must(t, idle.Defer(func() error { close(released); return nil }))
		must(t, used.Go(func(ctx context.Context) error { <-ctx.Done(); return fmt.Errorf("get: %w", context.Cause(ctx)) }))
		cancel(errA)
		wantIs(t, used.Go(unwanted(t)), quiesce.ErrClosed)
		wantIs(t, context.Cause(used.Context()), errA)
		<-idle.Context().Done()
		wantIs(t, idle.Enter(), quiesce.ErrClosed)
		<-released
		must(t, errors.Join(used.Close(), idle.Close()))
	})
}

func TestExpiredDeadlineIsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		o := quiesce.New(ctx)
		must(t, o.Go(lingering(0, context.DeadlineExceeded)))
		<-ctx.Done()
		wantIs(t, o.Close(), context.DeadlineExceeded)
	})
}

func TestErrorOfChildIsToldOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		collected, forgotten := child(t, o), child(t, child(t, o))
		must(t, collected.Go(func(context.Context) error { return errA }))
		must(t, forgotten.Go(func(context.Context) error { return errB }))
		synctest.Wait()
		wantIs(t, collected.Close(), errA)
		must(t, o.Context().Err())
		if err := o.Close(); !errors.Is(err, errB) || errors.Is(err, errA) {
			t.Errorf("got %v", err)
		}
	})
}

// nextLine returns the place of the line after its call.
func nextLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("owner_test.go:%d", line+1)
}

func TestShutdownNamesWhatRemains(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		want := map[string]string{"1 × call in flight": ""}
		released := false
		want["1 × resource, from "] = nextLine()
		must(t, o.Defer(func() error { released = true; return nil }))
		for range 2 {
			want["2 × goroutine, from "] = nextLine()
			must(t, child(t, o).Go(lingering(time.Hour, nil)))
		}
		want["1 × timer's call, from "] = nextLine()
		_, err := o.AfterFunc(0, lingering(time.Hour, nil))
		must(t, errors.Join(err, o.Enter(), o.Go(lingering(0, errA))))
		time.Sleep(time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err = o.Shutdown(ctx)
		wantIs(t, err, context.DeadlineExceeded, errA)
		lines := strings.Split(err.Error(), "\n")
		for start, end := range want {
			if !slices.ContainsFunc(lines, func(l string) bool { return strings.HasPrefix(l, "\t"+start) && strings.HasSuffix(l, end) }) {
				t.Errorf("no line is %s…%s", start, end)
			}
		}
		if len(lines) != len(want)+2 || released || t.Failed() {
			t.Errorf("released: %v; error: %v", released, err)
		}

		o.Leave()
		if err := o.Shutdown(t.Context()); !errors.Is(err, errA) || errors.Is(err, context.DeadlineExceeded) || !released {
			t.Errorf("released: %v; error: %v", released, err)
		}
	})
}

func TestShutdownNamesAStuckRelease(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		place := nextLine()
		must(t, o.Defer(func() error { time.Sleep(time.Hour); return nil }))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := o.Shutdown(ctx); err == nil || !strings.HasSuffix(err.Error(), place) {
			t.Errorf("got %v", err)
		}
		must(t, o.Close())
	})
}

func TestShutdownOfIdleOwnerNeedsNoTime(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, quiesce.New(t.Context()).Shutdown(ctx))
}

// slowToTell is a context whose AfterFunc calls come a millisecond after its end. With a
// real one they race with the code that cancelled it.
type slowToTell struct{ context.Context }

// Value hides the inner context, to which context.AfterFunc would otherwise go straight.
func (slowToTell) Value(any) any { return nil }

func (c slowToTell) AfterFunc(f func()) (stop func() bool) {
	return context.AfterFunc(c.Context, func() { time.AfterFunc(time.Millisecond, f) })
}

func TestSetupIsAllOrNothing(t *testing.T) {
	hidePanics(t)
	for _, tt := range []struct {
		name string
		fail func(cancel func()) error
		want error
	}{
		{"error", func(func()) error { return errA }, errA},
		{"panic", func(func()) error { return explode(errA) }, errA},
		{"cancel", func(cancel func()) error { cancel(); return nil }, context.Canceled},
	} {
		inBubble(t, func(t *testing.T, o *quiesce.Owner) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			inner, released := child(t, o), 0
			err := o.Setup(slowToTell{ctx}, func(context.Context) error {
				must(t, o.Defer(func() error { released++; return errB }))
				if err := tt.fail(cancel); err != nil {
					return err
				}
				wantIs(t, inner.Go(unwanted(t)), quiesce.ErrClosed)
				err := o.Go(unwanted(t))
				if time.Sleep(time.Second); released > 0 {
					t.Error("released under the set-up")
				}
				return err
			})
			if wantIs(t, err, tt.want, errB); released != 1 {
				t.Errorf("%s: released %d times", tt.name, released)
			}
		})
	}
}

func TestSetupIsWokenByItsContextAndThenFreeOfIt(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		must(t, o.Setup(ctx, func(context.Context) error { return nil }))
		wantIs(t, child(t, o).Setup(ctx, lingering(0, context.Canceled)), context.DeadlineExceeded)
		wantIs(t, child(t, o).Setup(ctx, unwanted(t)), context.DeadlineExceeded)
		must(t, o.Go(lingering(0, nil)))
		must(t, o.Close())
	})
}

func TestLeaveWithoutEnterPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	quiesce.New(context.Background()).Leave()
}
