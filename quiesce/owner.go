package quiesce

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/afterclose/afterclose/quiesce/internal/caller"
)

// An Owner holds work and resources until it is closed. Make one with [New] or
// [Owner.Child]. A zero Owner panics when it is given work or closed, and says why.
type Owner struct {
	calls  gate
	sites  atomic.Pointer[site] // a list, which grows under mu
	setups atomic.Pointer[[]*setup]

	ctx     context.Context
	cancel  context.CancelCauseFunc
	parent  *Owner
	outer   context.Context // the one given to New, if that can end
	unwatch func() bool     // ends the watch on outer

	mu        sync.Mutex
	changed   sync.Cond // broadcast when closing begins, when awaited reaches zero, and when closed
	closing   bool
	finishing bool // some goroutine is taking it from closing to closed
	closed    bool
	collected bool // a caller has been given err, or is waiting for it
	awaited   int  // the open nested owners and, once closing, the gates with work inside
	err       error
	first     site // most owners have one, which then costs no allocation
	held      *holdings
}

// holdings is the part of an owner that a plain group of goroutines can do without.
type holdings struct {
	failures  []error
	timers    map[*Timer]struct{} // the pending ones
	nested    map[*Owner]int      // by order of birth; kept until their errors are collected
	births    int
	resources []resource // the last stays until it has been released

	stages map[*stage]int // by order of birth; those of nested owners too
	cause  error          // of its closing, once that has begun with stages
}

// holdings returns o.held, which it makes if need be. It needs o.mu.
func (o *Owner) holdings() *holdings {
	if o.held == nil {
		o.held = &holdings{timers: map[*Timer]struct{}{}, nested: map[*Owner]int{}}
	}
	return o.held
}

// New returns an open owner, whose context has the values of ctx. The end of ctx
// stops the owner, as [Owner.Stop] does. Use [context.WithoutCancel] for an owner
// that should outlive the request that made it.
func New(ctx context.Context) *Owner {
	if ctx.Done() == nil {
		return newOwner(ctx, nil)
	}
	// Only closing cancels the owner's context, so whoever that wakes is refused.
	o := newOwner(context.WithoutCancel(ctx), nil)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outer = ctx
	o.unwatch = context.AfterFunc(ctx, func() { o.stopIfEnded(ctx) })
	return o
}

func newOwner(ctx context.Context, parent *Owner) *Owner {
	o := &Owner{parent: parent}
	o.changed.L = &o.mu
	o.ctx, o.cancel = context.WithCancelCause(ctx)
	return o
}

func (o *Owner) check() {
	if o.ctx == nil {
		panic("quiesce: this Owner is zero; make one with quiesce.New")
	}
}

// Context returns the context that owned work is given. It is cancelled when closing
// begins or, if there are stages, when those are over. Its [context.Cause] is the failure that began it, the cause
// from the context given to [New], or one that wraps [ErrClosed].
func (o *Owner) Context() context.Context {
	o.check()
	return o.ctx
}

// Child returns an owner inside o. Closing o closes it too, and waits for it
// before releasing any of o's resources. It can be closed earlier, and its
// failure does not stop o.
//
// Its error goes to whoever calls its Close or, if nobody does, is kept for o's.
// So work for one of many clients should log the client's errors and return nil.
func (o *Owner) Child() (*Owner, error) {
	cancelled := o.cancelled()
	o.mu.Lock()
	defer o.mu.Unlock()
	if cancelled || o.closing {
		return nil, refusal{o}
	}
	child := newOwner(o.ctx, o)
	h := o.holdings()
	h.births++
	h.nested[child] = h.births
	o.awaited++
	return child, nil
}

// A resource is something to release once the work has ended.
type resource struct {
	what    string
	pc      uintptr
	release func() error
}

// Defer has release called exactly once, after all work has ended and after the
// resources that were added later. Its error or panic goes into that of Close.
//
// Once closing has begun Defer returns [ErrClosed], but the resource is still
// released: in its turn or, if o has closed, at once. So a caller never has to
// release it.
//
// Something that work is blocked on, such as a listener, has to be closed sooner
// than that: use package serve, or [Owner.Drain].
//
//go:noinline
func (o *Owner) Defer(release func() error) error {
	return o.hold(resource{"resource", caller.PC(), release})
}

func (o *Owner) hold(r resource) error {
	cancelled := o.cancelled()
	o.mu.Lock()
	closing, closed := o.closing, o.closed
	if !closed {
		o.holdings().resources = append(o.held.resources, r)
	}
	o.mu.Unlock()
	switch {
	case closed:
		return join(refusal{o}, asFailure(protect(r.release)))
	case closing || cancelled:
		return refusal{o}
	}
	return nil
}
