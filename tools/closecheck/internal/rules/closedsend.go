package rules

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// closedSend applies the rule closedsend.
func (c *checker) closedSend(closer *source.Func, stop stop, owned []worker) {
	for _, f := range c.reach(closer) {
		for _, call := range f.Calls {
			if c.Builtin(call) != "close" || c.Var(call.Args[0]) == nil || c.mayWaitBefore(closer, f, call, stop) {
				continue
			}
			for _, w := range owned {
				send := c.unguardedSend(w, c.Var(call.Args[0]), stop)
				if send == nil {
					continue
				}
				message := fmt.Sprintf("%s is closed without waiting for the goroutine started at %s, "+
					"whose send at %s then panics",
					types.ExprString(call.Args[0]), c.place(w.start.Pos()), c.place(send.Pos()))
				c.add(finding{"closedsend", call, message, send.Pos(), "this can come after the close", nil})
				break
			}
		}
	}
}

// mayWaitBefore reports whether the closer can wait for a sender before it makes
// the call, which is in f. The order is plain only where f is the closer itself.
func (c *checker) mayWaitBefore(closer, f *source.Func, call *ast.CallExpr, stop stop) bool {
	if len(stop.handshakes) > 0 {
		return true
	}
	if f != closer || c.deferred(call) {
		return stop.waits
	}
	return source.Find(f.Body, func(n ast.Node) bool {
		other, isCall := n.(*ast.CallExpr)
		unknown := isCall && stop.waits && c.Signature(other) != nil && !c.Callee(other.Fun).Standard()
		return n.Pos() < call.Pos() && (unknown || c.Does(n)&summary.Waits != 0)
	}) != nil
}

// unguardedSend returns a send on the channel that the worker can make at any time, or nil.
func (c *checker) unguardedSend(w worker, channel *types.Var, stop stop) ast.Node {
	aliases := c.links().class(channel)
	var send ast.Node
	for _, f := range c.reach(w.body.Func) {
		if c.isLent(f) {
			continue
		}
		for stmt := range source.Only[*ast.SendStmt](source.Nodes(f.Body)) {
			if send == nil && slices.Contains(aliases, c.Var(stmt.Chan)) {
				send = stmt
			}
		}
	}
	if send == nil {
		return nil
	}
	guarded := c.reaches(w, func(call *ast.CallExpr) bool {
		// A worker that makes the close itself has probably stopped sending by then.
		closes := c.Builtin(call) == "close" && slices.Contains(aliases, c.Var(call.Args[0]))
		return closes || c.Builtin(call) == "recover" || (len(stop.locks) > 0 && c.locks(call))
	})
	// Someone other than the closer may wait for the worker first.
	joined := slices.ContainsFunc(c.endSignals(w), func(v *types.Var) bool {
		return c.awaited(v) && (v == nil || !c.onlyCloserWaits(v, stop))
	})
	if guarded || joined {
		return nil
	}
	return send
}

// isLent reports whether f is a literal that another package calls, which may recover from its panic.
func (c *checker) isLent(f *source.Func) bool {
	call, ok := c.Parent(f.Node).(*ast.CallExpr)
	return ok && c.Callee(call.Fun).Func == nil && len(c.Starts(call)) == 0
}

// onlyCloserWaits reports whether v is a WaitGroup whose every Wait is in the closer.
func (c *checker) onlyCloserWaits(v *types.Var, stop stop) bool {
	waits := c.waitsOn(v)
	elsewhere := func(wait ast.Node) bool { return c.Enclosing(wait) != stop.closer }
	return len(waits) > 0 && !v.Exported() && !slices.ContainsFunc(waits, elsewhere)
}
