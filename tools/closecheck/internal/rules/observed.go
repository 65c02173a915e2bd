package rules

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// isUnobserved reports whether no other goroutine can learn that f has got past the use.
func (c *checker) isUnobserved(f *source.Func, use *ast.CallExpr) bool {
	shows := func(n ast.Node) bool { return n != use && c.shows(f, n, use) }
	if c.deferred(use) || c.AnyAfter(use, shows) {
		return false
	}
	failed, _ := c.guardOf(use)
	for _, stmt := range defers(f) {
		// After a failed read or write, the peer is no longer there to see a close.
		closes := failed != nil && c.IsCloser(c.Callee(stmt.Call.Fun).Obj)
		if c.Does(stmt.Call)&summary.Announces != 0 || (!closes && c.shows(f, stmt.Call, use)) {
			return false
		}
	}
	// If the test waits for a signal on another path, it does not pass on this one.
	var signals []ast.Node
	for n := range source.Nodes(f.Body) {
		if c.tells(n) {
			signals = append(signals, n)
		}
	}
	return len(signals) == 0 || slices.ContainsFunc(signals, func(n ast.Node) bool { return c.Precedes(n, use) })
}

// tells reports whether n is a signal that a test is meant to wait for.
func (c *checker) tells(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.UnaryExpr:
		return n.Op == token.ARROW && c.mayHaveSender(n.X)
	case *ast.CallExpr:
		if callee := c.Callee(n.Fun); callee.Func != nil && callee.Func.InTest {
			return c.Effects(callee)&summary.Announces != 0
		}
	}
	return c.Own(n)&summary.Announces != 0
}

// shows reports whether another goroutine could notice that n, in f, has run after the use.
func (c *checker) shows(f *source.Func, n, use ast.Node) bool {
	switch n := n.(type) {
	case *ast.CallExpr:
		return !c.isQuiet(n)
	case *ast.UnaryExpr:
		// The receive that leads to the use also leads to the last one.
		return c.tells(n) && !c.Precedes(n, use)
	}
	return c.tells(n) || c.setsShared(f, n)
}

// mayHaveSender reports whether a receive can meet a send, which then knows how far the receiver has got.
func (c *checker) mayHaveSender(channel ast.Expr) bool {
	if call, ok := channel.(*ast.CallExpr); ok && c.Callee(call.Fun).Name() == "context.Context.Done" {
		return false
	}
	if c.IsClock(channel) {
		return false
	}
	v := c.Var(channel)
	if v == nil {
		return true
	}
	closed := false
	for _, alias := range c.links().class(v) {
		for _, mention := range c.Mentions(alias) {
			switch parent := c.Parent(mention).(type) {
			case *ast.SendStmt:
				return true
			case *ast.CallExpr:
				closed = closed || c.Builtin(parent) == "close"
			}
		}
	}
	return !closed
}

func (c *checker) readsClock(n ast.Node) bool {
	receive, ok := n.(*ast.UnaryExpr)
	return ok && receive.Op == token.ARROW && c.IsClock(receive.X)
}

// isQuiet reports whether a call only computes, reads or reports to a test.
func (c *checker) isQuiet(call *ast.CallExpr) bool {
	if c.Signature(call) == nil {
		return c.Builtin(call) != "close"
	}
	if c.TestMethod(call) != "" || c.failsTest(call) || c.IsIdleDone(call) {
		return true
	}
	callee := c.Callee(call.Fun)
	if !callee.Standard() {
		return false
	}
	if callee.Obj.Pkg() == nil { // the method of error
		return true
	}
	switch callee.Obj.Pkg().Path() {
	case "errors", "strings", "strconv", "time", "log", "path", "path/filepath":
		return true
	}
	reads := known.HasWord(callee.Short(), "sprint", "sprintf", "errorf", "new", "scan", "text", "string", "err")
	return (reads && !known.HasWord(callee.Short(), "write")) || callee.Name() == "context.Context.Done"
}

// failsTest reports whether a call fails a test, or is an assertion from another package.
func (c *checker) failsTest(call *ast.CallExpr) bool {
	if method := c.TestMethod(call); method != "" {
		return known.HasWord(method, "error", "errorf", "fatal", "fatalf", "fail")
	}
	callee := c.Callee(call.Fun)
	if callee.Obj == nil || callee.Obj.Pkg() == nil || !c.TakesTest(call) {
		return false
	}
	return slices.Contains([]string{"assert", "require", "must"}, callee.Obj.Pkg().Name())
}
