package quiesce_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/afterclose/afterclose/quiesce"
)

// A diary notes what happens, in order.
type diary struct {
	mu    sync.Mutex
	words []string
}

func (d *diary) note(word string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.words = append(d.words, word)
}

// stage returns one that takes a second.
func (d *diary) stage(word string) func(context.Context) error {
	return func(ctx context.Context) error {
		time.Sleep(time.Second)
		if ctx.Err() != nil {
			word += "(cancelled)"
		}
		d.note(word)
		return nil
	}
}

func (d *diary) want(t *testing.T, words string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if got := strings.Join(d.words, " "); got != words {
		t.Errorf("got %q, want %q", got, words)
	}
}

func wantWords(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func TestStagesRunInReverseBeforeAnythingIsCancelled(t *testing.T) {
	for name, begin := range map[string]func(*quiesce.Owner, context.CancelFunc){
		"Close":       func(*quiesce.Owner, context.CancelFunc) {},
		"Stop":        func(o *quiesce.Owner, _ context.CancelFunc) { o.Stop() },
		"its context": func(_ *quiesce.Owner, cancel context.CancelFunc) { cancel() },
		"a failure":   func(o *quiesce.Owner, _ context.CancelFunc) { _ = o.Go(func(context.Context) error { return errA }) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var d diary
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			o := quiesce.New(ctx)
			child, err := o.Child()
			must(t, errors.Join(err, o.Defer(func() error { d.note("released"); return nil })))
			must(t, o.Go(func(ctx context.Context) error { <-ctx.Done(); d.note("cancelled"); return nil }))
			must(t, errors.Join(o.Drain(d.stage("a")), child.Drain(d.stage("b")), o.Drain(d.stage("c"))))
			must(t, o.Drain(func(context.Context) error { return child.Drain(d.stage("added")) }))
			begin(o, cancel)
			synctest.Wait()
			if err := o.Close(); (err != nil) != (name == "a failure") {
				t.Errorf("%s: got %v", name, err)
			}
			d.want(t, "c b a added cancelled released")
			wantIs(t, o.Drain(unwanted(t)), quiesce.ErrClosed)
		})
	}
}

func TestNestedOwnerRunsOnlyItsOwnStages(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		child, err := o.Child()
		must(t, errors.Join(err, child.Drain(d.stage("inner")), o.Drain(d.stage("outer")), child.Close()))
		d.want(t, "inner")
		must(t, o.Close())
		d.want(t, "inner outer")
	})
}

func TestStageThatFailsDoesNotStopTheOthers(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		must(t, o.Drain(d.stage("last")))
		must(t, o.Drain(func(context.Context) error { runtime.Goexit(); return nil }))
		must(t, o.Drain(func(context.Context) error { return context.Canceled }))
		wantIs(t, o.Close(), context.Canceled)
		d.want(t, "last")
	})
}

func TestDeadlineCancelsTheRestAndNamesIt(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		must(t, o.Defer(func() error { d.note("released"); return nil }))
		must(t, o.Drain(d.stage("next")))
		must(t, o.Drain(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }))
		start := time.Now()
		time.AfterFunc(time.Hour, o.Stop)
		err := o.Wait(time.Minute)
		wantIs(t, err, context.DeadlineExceeded)
		wantWords(t, err, "not drained", "1 × stage, from ", "drain_test.go:")
		d.want(t, "next(cancelled) released")
		if took := time.Since(start); took != time.Hour+time.Minute+time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestWaitWithNoStages(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		must(t, o.Go(lingering(90*time.Second, nil)))
		time.AfterFunc(time.Hour, o.Stop)
		must(t, o.Wait(time.Minute))
	})
}

type ticket int

func (n ticket) String() string { return fmt.Sprint("no. ", int(n)) }

func TestStuckJobIsNamed(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		unstick := make(chan struct{})
		q := quiesce.NewQueue(o, 1, 10, func(_ context.Context, n ticket) error {
			if n == 2 {
				<-unstick
			}
			return nil
		})
		for n := range ticket(6) {
			must(t, q.Submit(t.Context(), n))
		}
		o.Stop()
		err := o.Wait(time.Minute)
		wantWords(t, err, "dropped 3 of its jobs, and cut 1 short", "the job no. 2, from ", "TestStuckJobIsNamed", "not closed")
		close(unstick)
		wantWords(t, o.Close(), "dropped 3")
	})
}

func TestFailedJobLosesNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		var tooLate *quiesce.Queue[string]
		q := quiesce.NewQueue(o, 1, 10, func(ctx context.Context, job string) error {
			time.Sleep(time.Second)
			switch job {
			case "fails":
				return errA
			case "submits":
				return tooLate.Submit(ctx, "more")
			}
			return d.stage(job)(ctx)
		})
		tooLate = quiesce.NewQueue(o, 1, 10, func(context.Context, string) error { return nil })
		for _, job := range []string{"a", "fails", "submits", "b"} {
			must(t, q.Submit(t.Context(), job))
		}
		err := o.Wait(time.Hour)
		wantIs(t, err, errA)
		wantIs(t, err, quiesce.ErrClosed)
		wantWords(t, err, "a queue takes no more jobs, from ", "TestFailedJobLosesNoOther", "before its queue")
		d.want(t, "a b")
	})
}

func TestJobCanAddOthersDuringTheStage(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		var q *quiesce.Queue[string]
		var kept context.Context
		q = quiesce.NewQueue(o, 1, 1, func(ctx context.Context, job string) error {
			kept = context.WithoutCancel(ctx)
			err := d.stage(job)(ctx)
			if len(job) < 3 {
				err = q.Submit(ctx, job+"+")
			}
			return err
		})
		must(t, q.Submit(t.Context(), "a"))
		o.Stop()
		must(t, o.Wait(0))
		d.want(t, "a a+ a++")
		wantIs(t, q.Submit(kept, "b"), quiesce.ErrClosed)
	})
}

func TestOnlyALastSubmitIsAFailure(t *testing.T) {
	for _, last := range []bool{false, true} {
		inBubble(t, func(t *testing.T, o *quiesce.Owner) {
			q := quiesce.NewQueue(o, 1, 0, func(context.Context, int) error {
				time.Sleep(time.Second)
				return nil
			})
			must(t, o.Go(func(ctx context.Context) (err error) {
				if last {
					<-ctx.Done()
					return q.Submit(context.Background(), 1)
				}
				for err == nil {
					err = q.Submit(ctx, 1)
				}
				return err
			}))
			time.Sleep(time.Millisecond)
			if err := o.Close(); (err != nil) != last {
				t.Errorf("last: %v; Close gave %v", last, err)
			}
		})
	}
}

func TestSubmitWaitsForRoom(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		q := quiesce.NewQueue(o, 1, 0, func(ctx context.Context, job string) error { return d.stage(job)(ctx) })
		must(t, errors.Join(q.Submit(t.Context(), "a"), q.Submit(t.Context(), "b")))
		d.want(t, "a")
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		wantIs(t, q.Submit(hasty, "c"), context.DeadlineExceeded)
		time.AfterFunc(time.Millisecond, o.Stop)
		wantIs(t, q.Submit(t.Context(), "d"), quiesce.ErrClosed)
		must(t, o.Close())
		d.want(t, "a b")
		wantIs(t, quiesce.NewQueue(o, 1, 1, func(context.Context, int) error { return errA }).Submit(t.Context(), 1), quiesce.ErrClosed)
	})
}

// Whenever closing begins and its deadline passes, Close is nil only if each accepted job was done in full.
func TestAcceptedWorkIsNeverDroppedInSilence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ms := func(name string) time.Duration {
			return time.Duration(rapid.IntRange(0, 20).Draw(t, name)) * time.Millisecond
		}
		work, stopAt, grace, gap := ms("work"), ms("stop"), 1+3*ms("grace"), ms("gap")/4
		workers, size, nested := rapid.IntRange(1, 3).Draw(t, "workers"), rapid.IntRange(0, 4).Draw(t, "size"), rapid.Bool().Draw(t, "nested")
		rapid.SyncTest(t, func(t *rapid.T) {
			var accepted, done diary
			root := quiesce.New(context.Background())
			o := root
			if nested {
				o, _ = root.Child() // it is open
			}
			q := quiesce.NewQueue(o, workers, size, func(ctx context.Context, _ int) error {
				select {
				case <-time.After(work):
					done.note("job")
				case <-ctx.Done():
				}
				return nil
			})
			var clients sync.WaitGroup
			for i := range 10 {
				clients.Go(func() {
					time.Sleep(time.Duration(i) * gap)
					if q.Submit(context.Background(), i) == nil {
						accepted.note("job")
					}
				})
			}
			time.AfterFunc(stopAt, root.Stop)
			waited := root.Wait(grace)
			clients.Wait()
			err := o.Close()
			lost := len(done.words) < len(accepted.words)
			if (lost && (err == nil || waited == nil)) || (grace > 1+10*work && err != nil) {
				t.Errorf("%d of %d were done, with the errors %v and %v", len(done.words), len(accepted.words), waited, err)
			}
			_ = root.Close() // its error is o's
		})
	})
}

func TestKeepGoingReportsNoEcho(t *testing.T) {
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		var d diary
		report := func(err error) { d.note(err.Error()) }
		must(t, o.Go(quiesce.KeepGoing(lingering(0, context.Canceled), report)))
		must(t, o.Go(quiesce.KeepGoing(lingering(0, errA), report)))
		must(t, o.Close())
		d.want(t, errA.Error())
	})
}

func TestZeroOwnerSaysWhatIsWrong(t *testing.T) {
	for name, use := range map[string]func(*quiesce.Owner){
		"Go":    func(o *quiesce.Owner) { _ = o.Go(unwanted(t)) },
		"Defer": func(o *quiesce.Owner) { _ = o.Defer(nil) },
		"Close": func(o *quiesce.Owner) { _ = o.Close() },
		"Stop":  (*quiesce.Owner).Stop,
		"Queue": func(*quiesce.Owner) { _ = new(quiesce.Queue[int]).Submit(t.Context(), 1) },
		"Wait":  func(o *quiesce.Owner) { _ = o.Wait(0) },
	} {
		func() {
			defer func() {
				if said := fmt.Sprint(recover()); !strings.Contains(said, "quiesce.New") {
					t.Errorf("%s: got %s", name, said)
				}
			}()
			use(new(quiesce.Owner))
		}()
	}
}
