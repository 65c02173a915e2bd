package quiesce

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// A setup is a call of Setup that has not returned.
type setup struct{ ctx context.Context }

// Setup runs f, which fills o, and makes that all or nothing. If f fails or
// panics, or ctx ends first, o starts nothing more and is closed, and Setup
// returns why. Once Setup has returned nil, ctx no longer matters.
//
// f is given o's context, and counts as a call in flight. Like Close, Setup must
// not be called by work that o waits for.
func (o *Owner) Setup(ctx context.Context, f func(ctx context.Context) error) error {
	err := o.runSetup(ctx, f)
	if err == nil && ctx.Err() == nil && !o.cancelled() {
		return nil
	}
	switch {
	case err == nil || o.isEcho(err):
		err = cmp.Or[error](context.Cause(ctx), refusal{o})
	case errors.Is(err, ErrClosed): // the end of ctx may be why something was refused
		err = join(context.Cause(ctx), err)
	}
	return join(err, o.Close())
}

func (o *Owner) runSetup(ctx context.Context, f func(context.Context) error) error {
	s := &setup{ctx}
	o.editSetups(func(all []*setup) []*setup { return append(all, s) })
	defer o.editSetups(func(all []*setup) []*setup {
		return slices.DeleteFunc(all, func(other *setup) bool { return other == s })
	})
	if o.cancelled() || o.Enter() != nil {
		return refusal{o}
	}
	defer o.Leave()
	defer context.AfterFunc(ctx, func() { o.stopIfEnded(ctx) })()

	returned := false
	defer func() {
		if !returned { // runtime.Goexit, as in t.Fatal
			o.Stop()
		}
	}()
	err := protect(func() error { return f(o.ctx) })
	returned = true
	return err
}

func (o *Owner) editSetups(edit func([]*setup) []*setup) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var all []*setup
	if old := o.setups.Load(); old != nil {
		all = slices.Clone(*old)
	}
	all = edit(all)
	o.setups.Store(&all)
}

// cancelled reports whether o refuses work, after beginning to close it if a context
// that governs o has ended. [context.AfterFunc] does so too, but a moment later.
func (o *Owner) cancelled() bool {
	o.check()
	for p := o; p != nil; p = p.parent {
		if p.outer != nil {
			p.stopIfEnded(p.outer)
		}
		if all := p.setups.Load(); all != nil {
			for _, s := range *all {
				p.stopIfEnded(s.ctx)
			}
		}
	}
	return o.ctx.Err() != nil
}

func (o *Owner) stopIfEnded(ctx context.Context) {
	if ctx.Err() != nil {
		cause := context.Cause(ctx)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.ask(cause)
	}
}
