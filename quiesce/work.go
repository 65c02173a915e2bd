package quiesce

import (
	"context"
	"sync/atomic"

	"github.com/afterclose/afterclose/quiesce/internal/caller"
)

// A gate counts work, at the price of one atomic add to enter and one to leave.
//
// Shutting it makes the count negative for good, and moves the number that were
// inside to a second counter. Refused entries then cannot hide the moment when
// the last real one leaves.
type gate struct {
	count  atomic.Int64
	inside atomic.Int64 // below zero while some have left and shut has yet to add
}

const shutBias = -1 << 62

func (g *gate) enter() bool { return g.count.Add(1) > 0 }

// shut returns 1 if anything is still inside, and then the last to leave calls oneLess.
func (g *gate) shut() int {
	return int(min(g.inside.Add(g.count.Add(shutBias)-shutBias), 1))
}

// len returns how many are inside.
func (g *gate) len() int {
	if count := g.count.Load(); count >= 0 {
		return int(count)
	}
	return int(g.inside.Load())
}

// left finishes leaving a gate whose count has turned out negative.
func (o *Owner) left(g *gate) {
	if g.count.Load() > shutBias/2 {
		panic("quiesce: Leave without Enter")
	}
	if g.inside.Add(-1) == 0 {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.oneLess()
	}
}

// oneLess needs o.mu.
func (o *Owner) oneLess() {
	o.awaited--
	if o.awaited == 0 {
		o.changed.Broadcast()
	}
}

// Enter begins a call in flight, which Close waits for. Once closing has begun
// it returns [ErrClosed]; otherwise the caller must call [Owner.Leave]. Close
// waits for o's own work anyway, so that has no need of Enter.
func (o *Owner) Enter() error {
	if o.calls.enter() {
		return nil
	}
	return ErrClosed
}

// Leave ends a call that [Owner.Enter] began.
func (o *Owner) Leave() {
	if o.calls.count.Add(-1) < 0 {
		o.left(&o.calls)
	}
}

// A site counts the work that one line of code has started. That is enough to
// say what remains, and spares each goroutine an entry in a list.
type site struct {
	owner *Owner
	pc    uintptr
	next  *site
	what  string
	_     [32]byte // keeps the counter, which every processor writes, off the cache line of what they read
	gate
}

// siteAt returns the site for a pc, or nil if o refuses work.
func (o *Owner) siteAt(what string, pc uintptr) *site {
	if o.cancelled() {
		return nil
	}
	if s := o.sites.Load().find(pc); s != nil {
		return s
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	head := o.sites.Load()
	s := head.find(pc)
	if s != nil || o.closing {
		return s
	}
	s = &o.first
	if head != nil {
		s = new(site)
	}
	s.owner = o
	s.what = what
	s.pc = pc
	s.next = head
	o.sites.Store(s)
	return s
}

func (s *site) find(pc uintptr) *site {
	for s != nil && s.pc != pc {
		s = s.next
	}
	return s
}

// Go runs f in a goroutine that Close waits for. Once closing has begun it
// returns [ErrClosed], and f does not run.
//
// If f returns an error or panics, that stops o and goes into the error of
// Close. Once closing has begun, an error that only echoes it is no failure:
// [context.Canceled], the context's cause, or a refusal to start something in o
// or in an owner that holds o. Any other [ErrClosed] may stand for a lost write,
// and is a failure: that of Enter, a [Dir], a debounced request, another owner,
// or a [Queue.Submit] that follows the cancellation.
//
//go:noinline
func (o *Owner) Go(f func(ctx context.Context) error) error {
	s := o.siteAt("goroutine", caller.PC())
	if s == nil || !s.enter() {
		return refusal{o}
	}
	go s.run(f)
	return nil
}

// run calls f, for which the gate has been entered.
func (s *site) run(f func(context.Context) error) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = reportPanic(recover())
		}
		if err != nil {
			s.owner.fail(err)
		}
		if s.count.Add(-1) < 0 {
			s.owner.left(&s.gate)
		}
	}()
	err = f(s.owner.ctx)
	returned = true
}

// runApart is run in a goroutine of its own, which it waits for. So runtime.Goexit, as in t.Fatal, ends only f.
func (s *site) runApart(f func(context.Context) error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.run(f)
	}()
	<-done
}

func (o *Owner) fail(err error) {
	if o.isEcho(err) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holdings().failures = append(o.held.failures, err)
	o.ask(err)
}
