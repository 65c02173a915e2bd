package rules

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// closers applies the rules unjoined and closedsend to each function that closes something.
func (c *checker) closers() {
	for _, f := range c.Funcs {
		closes := c.IsCloser(f.Obj) || c.isReturnedCloser(f)
		if !closes || c.isStep(f) {
			continue
		}
		owned := slices.DeleteFunc(slices.Clone(c.workers()), func(w worker) bool { return !c.owns(f, w) })
		if len(owned) > 0 && !c.isIdle(f) {
			stop := c.stopOf(f, c.links())
			c.unjoined(f, stop, owned)
			c.closedSend(f, stop, owned)
		}
	}
}

// unjoined applies the rule of that name.
func (c *checker) unjoined(closer *source.Func, stop stop, owned []worker) {
	for _, w := range owned {
		told := c.isToldToStop(w, stop)
		harm := summary.Writes
		if !told {
			// With no signal to tie the two together, it takes more: a goroutine
			// that can make the removal of a directory fail.
			harm = summary.ChangesDir
			if w.timer || closer.Obj == nil || c.endsProcess(w) {
				continue
			}
		}
		if c.Effects(w.body)&harm == 0 || c.mayBeJoined(w, stop) {
			continue
		}
		if write := c.lateWrite(w, stop, harm); write != nil {
			c.add(c.describe(closer, w, write, told))
			return
		}
	}
}

func (c *checker) describe(closer *source.Func, w worker, write ast.Node, told bool) finding {
	at := closer.Node
	name := "this function"
	if decl, ok := at.(*ast.FuncDecl); ok {
		at = decl.Name
		name = decl.Name.Name
	}
	format := "%s signals the goroutine started at %s and does not wait for it, so it can still write at %s"
	if !told {
		format = "%s does not wait for the goroutine started at %s, so it can still write at %s"
	}
	if w.timer {
		format = "%s stops the timer set at %s and does not wait for a callback that has begun, " +
			"so it can still write at %s"
	}
	message := fmt.Sprintf(format, name, c.place(w.start.Pos()), c.place(write.Pos()))
	return finding{"unjoined", at, message, w.start.Pos(), "nothing waits for this", nil}
}

// isIdle reports whether f is in a test file, and no code names it. A closer may only complete an interface.
func (c *checker) isIdle(f *source.Func) bool {
	if !f.InTest || f.Obj == nil {
		return false
	}
	for _, obj := range c.Uses {
		if fn, ok := obj.(*types.Func); ok && fn.Origin() == f.Obj {
			return false
		}
	}
	return true
}

// isStep reports whether f is an unexported part of another closer, which is
// judged as a whole.
func (c *checker) isStep(f *source.Func) bool {
	return f.Obj != nil && !f.Obj.Exported() && slices.ContainsFunc(c.Funcs, func(other *source.Func) bool {
		return other != f && c.IsCloser(other.Obj) && slices.Contains(c.reach(other), f)
	})
}

// isReturnedCloser reports whether f is a literal that its function returns in
// place of a value with a Close.
func (c *checker) isReturnedCloser(f *source.Func) bool {
	_, returned := c.Parent(f.Node).(*ast.ReturnStmt)
	results := f.Sig.Results()
	noValue := results.Len() == 0 || (results.Len() == 1 && source.IsError(results.At(0).Type()))
	return returned && f.Sig.Params().Len() == 0 && noValue
}

// owns reports whether the closer's type started the worker. If someone else
// did, it is for them to wait.
func (c *checker) owns(closer *source.Func, w worker) bool {
	if closer.Obj == nil {
		return closer.Outer == w.starter
	}
	starter := w.starter.Top()
	if closer.Sig.Recv() == nil || starter.InTest != closer.InTest {
		return false
	}
	owner := known.Named(closer.Sig.Recv().Type())
	if recv := starter.Sig.Recv(); recv != nil && known.Named(recv.Type()) == owner {
		return true
	}
	if starter.Sig.Results().Len() == 0 {
		return false
	}
	isOwner := func(e ast.Expr) bool { return known.Named(c.TypeOf(e)) == owner }
	for ret := range source.Only[*ast.ReturnStmt](source.Nodes(starter.Body)) {
		// An earlier return may be of another type, which has no goroutine.
		if ret.End() > w.start.Pos() && slices.ContainsFunc(ret.Results, isOwner) {
			return true
		}
	}
	return known.Named(starter.Sig.Results().At(0).Type()) == owner
}

// isToldToStop reports whether the worker is told to stop by one of stop's signals.
func (c *checker) isToldToStop(w worker, stop stop) bool {
	if w.timer {
		return stop.signalled(c.Holder(w.start, 0))
	}
	return c.Refers(w.start, stop.signalled) ||
		slices.ContainsFunc(c.reach(w.body.Func), func(f *source.Func) bool { return c.Refers(f.Body, stop.signalled) })
}
