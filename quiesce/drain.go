package quiesce

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/afterclose/afterclose/quiesce/internal/caller"
)

// A stage is a function given to Drain. Its owner and all the owners around that have it
// among their stages, since any of them may be the first to close.
type stage struct {
	site *site // whose gate it has entered, so that Close waits for it
	f    func(context.Context) error
	once sync.Once
}

// Drain adds a stage to closing. The stages run one at a time, last added first, and
// before anything is cancelled or refused. So make the parts of a service in the order
// in which they need each other, and they stop taking work and finish it in the opposite one:
//
//	o.Defer(store.Close)        // last: flush and release
//	o.Drain(workers.Finish)     // second: finish what was accepted
//	o.Drain(server.Shutdown)    // first: stop taking work
//
// The stages of nested owners take their turns among those of o.
//
// f is called exactly once, with o's context. That ends if the deadline of [Owner.Shutdown] or
// [Owner.Wait] passes, and the stages that are left must then return at once. An
// error or a panic goes into that of Close, and the next stage still runs.
//
// Once o refuses work, Drain returns [ErrClosed], and f is not called.
//
//go:noinline
func (o *Owner) Drain(f func(ctx context.Context) error) error {
	return o.addStage(o.siteAt("stage", caller.PC()), f)
}

func (o *Owner) addStage(at *site, f func(context.Context) error) error {
	family := o.family()
	for _, p := range family {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	// An owner that closes shuts the gates of its nested ones under its own lock.
	if at == nil || !at.enter() {
		return refusal{o}
	}
	s := &stage{site: at, f: f}
	for _, p := range family {
		h := p.holdings()
		if h.stages == nil {
			h.stages = map[*stage]int{}
		}
		h.births++
		h.stages[s] = h.births
	}
	return nil
}

// family returns the owners around o, outermost first, and then o.
func (o *Owner) family() (family []*Owner) {
	for p := o; p != nil; p = p.parent {
		family = append(family, p)
	}
	slices.Reverse(family)
	return family
}

// Wait blocks until o has been told to close, as by the end of its context or by a failure, and
// then until it has closed. It is the last line of a service.
//
// Closing has so much grace. Then whatever remains is cancelled, and has as long again
// to end, so that resources are still flushed. If any work was cut short or is still
// there, the error names it, and wraps [context.DeadlineExceeded]. Nothing is released under work
// that ignores its context. With a grace of 0 there is no deadline.
func (o *Owner) Wait(grace time.Duration) error {
	o.check()
	o.mu.Lock()
	for !o.closing && !o.isDraining() {
		o.changed.Wait()
	}
	o.mu.Unlock()
	if grace == 0 {
		return o.Close()
	}
	shutdown := func() error {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		return o.Shutdown(ctx)
	}
	if shutdown() == nil {
		return nil
	}
	return shutdown() // which has the first one's failures too
}

// The methods below need o.mu.

func (o *Owner) hasStages() bool  { return o.held != nil && len(o.held.stages) > 0 }
func (o *Owner) isDraining() bool { return o.held != nil && o.held.cause != nil }

// ask begins to close o, with its stages if it has any.
func (o *Owner) ask(cause error) {
	switch {
	case o.isDraining():
	case o.hasStages() && !o.closing:
		o.held.cause = cause
		o.awaited++ // the goroutine
		o.changed.Broadcast()
		go o.runStages()
	default:
		o.stop(cause)
	}
}

// cutShort cancels what the stages have not finished by a deadline, which is a failure however that work ends.
// It reports whether there was any.
func (o *Owner) cutShort(deadline context.Context) bool {
	if o.closing || !o.hasStages() {
		return false
	}
	err := fmt.Errorf("quiesce: not drained: %w; cancelled%s", context.Cause(deadline), listed(o.remains(false)))
	o.held.failures = append(o.held.failures, failure{err})
	o.stop(o.held.cause)
	return true
}

// runStages takes o.mu itself. A stage may add others, as when a request makes a nested owner.
func (o *Owner) runStages() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.hasStages() {
		stages := o.held.stages
		newestFirst := slices.SortedFunc(maps.Keys(stages), func(a, b *stage) int { return stages[b] - stages[a] })
		o.mu.Unlock()
		for _, s := range newestFirst {
			s.once.Do(s.run) // if a nested owner is running it, this waits for that
		}
		o.mu.Lock()
	}
	o.stop(o.held.cause)
	o.oneLess()
}

func (s *stage) run() {
	s.site.runApart(func(ctx context.Context) error {
		defer s.forget()
		err := s.f(ctx)
		if ctx.Err() != nil {
			return err // an echo, perhaps, beside the failure that cutShort has noted
		}
		return asFailure(err)
	})
}

func (s *stage) forget() {
	for _, p := range s.site.owner.family() {
		p.mu.Lock()
		delete(p.held.stages, s)
		p.mu.Unlock()
	}
}
