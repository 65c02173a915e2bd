package quiesce

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Close runs o's stages, stops it, waits for all its work, and releases its resources.
// It returns their failures, joined. Every call, from any goroutine, waits for the
// same end and returns the same error.
//
// Work that calls its own owner's Close waits for itself. It calls [Owner.Stop]
// instead.
func (o *Owner) Close() error {
	o.check()
	o.mu.Lock()
	o.collected = true
	if o.hasStages() || o.isDraining() {
		o.ask(errClosing)
	} else if o.begin(errClosing); !o.finishing {
		o.finishing = true
		o.finish()
	}
	for !o.closed {
		o.changed.Wait()
	}
	o.mu.Unlock()
	o.parent.forget(o)
	return o.err
}

// Shutdown is [Owner.Close] with a deadline. If ctx ends first, its error wraps
// the [context.Cause], and names what remains and where each was started. Calls
// in flight are only counted. Closing goes on, and no resource is released under
// work that still runs. If a stage had not ended, all is cancelled at once, and
// Close fails too.
func (o *Owner) Shutdown(ctx context.Context) error {
	o.check()
	defer context.AfterFunc(ctx, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.changed.Broadcast()
	})()
	o.mu.Lock()
	for o.ask(errClosing); !o.closed; o.changed.Wait() {
		if ctx.Err() == nil {
			continue
		}
		if o.cutShort(ctx) {
			defer o.mu.Unlock()
			return failure{o.failures()}
		}
		// With nothing to name, the end is only a few instructions away.
		if lines := o.remains(true); len(lines) > 0 {
			defer o.mu.Unlock()
			late := fmt.Errorf("quiesce: not closed: %w; what remains%s", context.Cause(ctx), listed(lines))
			return failure{join(late, o.failures())}
		}
	}
	o.mu.Unlock()
	return o.Close()
}

// Stop begins to close o, and returns without waiting, so any work can call it.
// The closing runs to its end by itself. [Owner.Close] gives the result.
func (o *Owner) Stop() {
	o.check()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ask(errClosing)
}

// The methods below need o.mu. An owner's lock comes before those of its children.

// stop refuses work and cancels it, with no more waiting for stages.
func (o *Owner) stop(cause error) {
	if o.begin(cause); !o.finishing {
		o.finishing = true
		go o.finishAlone()
	}
}

func (o *Owner) begin(cause error) {
	if o.closing {
		return
	}
	o.closing = true
	o.awaited += o.calls.shut()
	for s := o.sites.Load(); s != nil; s = s.next {
		o.awaited += s.shut()
	}
	if o.unwatch != nil {
		o.unwatch()
	}
	if o.held != nil {
		for t := range o.held.timers {
			t.disarm()
		}
		for child := range o.held.nested {
			child.mu.Lock()
			child.stop(cause)
			child.mu.Unlock()
		}
	}
	o.changed.Broadcast() // for Wait
	o.cancel(cause)       // last, so that whoever it wakes is refused everywhere
}

// finish takes o from closing to closed.
func (o *Owner) finish() {
	for o.awaited > 0 {
		o.changed.Wait()
	}
	for o.held != nil && len(o.held.resources) > 0 {
		o.releaseLast()
	}
	o.err = asFailure(o.failures())
	o.held = nil
	o.closed = true
	o.changed.Broadcast()
	if p := o.parent; p != nil {
		o.mu.Unlock()
		p.mu.Lock()
		if o.err == nil {
			delete(p.held.nested, o)
		}
		p.oneLess()
		p.mu.Unlock()
		o.mu.Lock()
	}
}

func (o *Owner) finishAlone() {
	o.mu.Lock()
	o.finish()
	o.mu.Unlock()
}

func (o *Owner) releaseLast() {
	h := o.held
	i := len(h.resources) - 1
	release := h.resources[i].release
	returned := false
	var err error
	o.mu.Unlock()
	defer func() {
		o.mu.Lock()
		h.resources = slices.Delete(h.resources, i, i+1)
		if err != nil {
			h.failures = append(h.failures, err)
		}
		if !returned { // runtime.Goexit, as in t.Fatal, is taking this goroutine away
			go o.finishAlone()
			o.mu.Unlock()
		}
	}()
	err = protect(release)
	returned = true
}

// children returns the nested owners, oldest first.
func (o *Owner) children() []*Owner {
	nested := o.held.nested
	return slices.SortedFunc(maps.Keys(nested), func(a, b *Owner) int { return nested[a] - nested[b] })
}

// failures joins o's failures so far with those of closed children that nobody has collected.
func (o *Owner) failures() error {
	if o.held == nil {
		return nil
	}
	errs := slices.Clone(o.held.failures)
	for _, child := range o.children() {
		child.mu.Lock()
		if !child.collected {
			errs = append(errs, child.err)
		}
		child.mu.Unlock()
	}
	return join(errs...)
}

// forget drops a closed child whose error has been collected. It takes o.mu itself.
func (o *Owner) forget(child *Owner) {
	if o == nil || child.err == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held != nil {
		delete(o.held.nested, child)
	}
}
