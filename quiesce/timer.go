package quiesce

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/afterclose/afterclose/quiesce/internal/caller"
)

// A Timer calls a function later. No call starts once its owner's closing has
// begun, Close waits for one that has started, and two calls never overlap. An
// error or a panic counts as it does for [Owner.Go].
type Timer struct {
	site *site
	f    func(context.Context) error

	// These are under the owner's lock.
	pending *time.Timer
	due     time.Time
	period  time.Duration // 0 unless it repeats
	repeats bool
	running bool
	overdue bool // it fell due while running
}

// AfterFunc calls f once, after d. Once closing has begun it returns [ErrClosed].
//
//go:noinline
func (o *Owner) AfterFunc(d time.Duration, f func(ctx context.Context) error) (*Timer, error) {
	return (&Timer{site: o.siteAt("timer's call", caller.PC()), f: f}).start(o, d)
}

// Every calls f every d, and skips the ticks that pass during a call. Once
// closing has begun it returns [ErrClosed]. An error of f's stops o: see [KeepGoing].
//
//go:noinline
func (o *Owner) Every(d time.Duration, f func(ctx context.Context) error) (*Timer, error) {
	return (&Timer{site: o.siteAt("ticker's call", caller.PC()), f: f, repeats: true}).start(o, d)
}

// KeepGoing returns f for work that has to survive an error, such as that of [Owner.Every].
// It hands each error to report, and so does not stop the owner. One that only says
// that the work was cancelled is not reported, and a panic is not caught.
func KeepGoing(f func(ctx context.Context) error, report func(error)) func(ctx context.Context) error {
	return func(ctx context.Context) error {
		err := f(ctx)
		echoes := ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)))
		if err != nil && !echoes {
			report(err)
		}
		return nil
	}
}

func (t *Timer) start(o *Owner, d time.Duration) (*Timer, error) {
	if t.site == nil {
		return nil, refusal{o}
	}
	if err := t.Reset(d); err != nil {
		return nil, err
	}
	return t, nil
}

// Reset makes the next call come after d, which for [Owner.Every] is the new
// period too. Once closing has begun it returns [ErrClosed].
func (t *Timer) Reset(d time.Duration) error {
	if t.repeats && d <= 0 {
		return fmt.Errorf("quiesce: a ticker's period must be positive, not %v", d)
	}
	o := t.site.owner
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closing {
		return refusal{o}
	}
	if t.repeats {
		t.period = d
	}
	t.arm(d)
	return nil
}

// Stop cancels the calls to come, and reports whether there were any. It does
// not wait for one that has started; the owner's Close does.
func (t *Timer) Stop() bool {
	o := t.site.owner
	o.mu.Lock()
	defer o.mu.Unlock()
	active := !o.closing && (t.pending != nil || t.overdue || t.period > 0)
	t.disarm()
	t.period = 0
	return active
}

func (t *Timer) arm(d time.Duration) {
	t.disarm()
	o := t.site.owner
	var this *time.Timer
	this = time.AfterFunc(d, func() {
		if !o.cancelled() && t.claim(&this) {
			t.site.run(t.call)
		}
	})
	t.pending = this
	t.due = time.Now().Add(d)
	o.holdings().timers[t] = struct{}{}
}

func (t *Timer) disarm() {
	t.overdue = false
	if t.pending != nil {
		t.pending.Stop()
		t.pending = nil
		delete(t.site.owner.held.timers, t)
	}
}

// claim reports whether a runtime timer that has fired should lead to a call. It
// may have been disarmed after it was too late to stop it.
func (t *Timer) claim(fired **time.Timer) bool {
	o := t.site.owner
	o.mu.Lock()
	defer o.mu.Unlock()
	if t.pending != *fired {
		return false
	}
	t.disarm()
	t.overdue = t.running // calls never overlap, so this one is put off until the last has returned
	t.running = true
	return !t.overdue && t.site.enter()
}

func (t *Timer) call(ctx context.Context) error {
	if err := t.f(ctx); err != nil {
		return err // the owner stops, or has
	}
	o := t.site.owner
	o.mu.Lock()
	defer o.mu.Unlock()
	t.running = false
	switch {
	case o.closing || t.pending != nil:
	case t.overdue:
		t.arm(0)
	case t.period > 0:
		t.arm(t.period - time.Since(t.due)%t.period)
	}
	return nil
}

// Debounce returns a function that asks for f to be called, once d has passed
// with no further request. A request is never lost: if one is outstanding at
// Close, f is called then, in its turn among the resources. So f can write
// through a [Dir] that was opened before the call to Debounce, but must not
// depend on o's context or on [Owner.Enter]. Its error counts as for [Owner.Go].
//
// Draining work can still make requests. After the final flush they return
// [ErrClosed], as Debounce itself does once closing has begun.
//
//go:noinline
func (o *Owner) Debounce(d time.Duration, f func() error) (request func() error, err error) {
	pc := caller.PC()
	var mu sync.Mutex
	var wanted, ended bool
	flush := func(last bool) error {
		mu.Lock()
		now := wanted
		wanted = false
		ended = last
		mu.Unlock()
		if !now {
			return nil
		}
		err := f()
		if last || !o.isEcho(err) {
			return asFailure(err) // it stays one if closing begins a moment from now
		}
		// Closing cut it short, so the final flush makes it again.
		mu.Lock()
		defer mu.Unlock()
		wanted = true
		return nil
	}
	timer := &Timer{site: o.siteAt("debounced call", pc), f: func(context.Context) error { return flush(false) }}
	if timer.site == nil || o.hold(resource{"debouncer", pc, func() error { return flush(true) }}) != nil {
		return nil, refusal{o}
	}
	return func() error {
		mu.Lock()
		defer mu.Unlock()
		if ended {
			return ErrClosed
		}
		wanted = true
		_ = timer.Reset(d) // if it is refused, the final flush is still to come
		return nil
	}, nil
}
