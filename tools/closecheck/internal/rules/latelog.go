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

// lateLogs applies the rule latelog.
func (c *checker) lateLogs() {
	for _, f := range c.Funcs {
		if f.Test() == nil || c.awaitsAllGoroutines(f) {
			continue
		}
		for _, call := range f.Calls {
			last := c.LogAfter(call)
			if last.Text == "" {
				continue
			}
			logger := c.origin(call, func(n ast.Node) bool { return c.Does(n)&summary.MakesLogger != 0 })
			stop := c.stopIn(f, call)
			if logger == nil || stop == nil || c.mayWaitFrom(f, stop) {
				continue
			}
			message := fmt.Sprintf("the test stops this goroutine at %s and does not wait for it, "+
				"so its log at %s can reach the test's logger from %s after the test has ended",
				c.place(stop.Pos()), last.Text, c.place(logger.Pos()))
			c.add(finding{"latelog", call, message, last.Pos(stop.Pos()), afterTheEnd, nil})
			break // one wait may mend them all
		}
	}
}

// stopIn returns the closer, cancel function or test's context with which f stops what a call has started, or nil.
func (c *checker) stopIn(f *source.Func, start *ast.CallExpr) ast.Node {
	var operands []*types.Var
	if result := c.Holder(start, 0); result != nil {
		operands = append(operands, result)
	}
	for id := range source.Only[*ast.Ident](ast.Preorder(start)) {
		if v := c.Var(id); f.Local(v) {
			operands = append(operands, c.links().class(v)...)
		}
	}
	for e := range source.Only[ast.Expr](ast.Preorder(f.Body)) {
		_, assigned := c.Assigned(e)
		blanked := isBlank(c.Target(e, 0))
		if assigned || blanked || source.Contains(start, e.Pos()) {
			continue
		}
		callee := c.Callee(e)
		closes := c.IsCloser(callee.Obj) && slices.Contains(operands, c.Var(callee.Recv))
		cancels := slices.Contains(operands, c.Var(e)) && source.IsFunc(c.TypeOf(e)) && c.isCancel(c.Var(e))
		if closes || cancels {
			return e
		}
	}
	for part := range ast.Preorder(start) {
		if ctx := c.testContext(part); ctx != nil {
			return ctx
		}
	}
	return nil
}

// testContext returns the call of a test's Context that n is or holds, or nil.
func (c *checker) testContext(n ast.Node) ast.Node {
	if id, ok := n.(*ast.Ident); ok && len(c.Values(c.Var(id))) == 1 {
		n = c.Values(c.Var(id))[0].Expr
	}
	if call, ok := n.(*ast.CallExpr); ok && c.TestMethod(call) == "Context" {
		return call
	}
	return nil
}

// mayWaitFrom reports whether the stop, or anything that can run after it, could wait for a goroutine.
func (c *checker) mayWaitFrom(f *source.Func, stop ast.Node) bool {
	from := stop.Pos()
	if c.isPutOff(stop) || c.testContext(stop) != nil {
		from = f.Node.End()
	}
	for n := range ast.Preorder(f.Top().Body) {
		if call, ok := n.(*ast.CallExpr); ok && c.Does(call)&summary.Registers != 0 && c.TestMethod(call) == "" {
			return true // a helper's cleanup may wait, or may mute the logger
		}
		if (n.Pos() >= from || c.isPutOff(n)) && c.mayBlock(n) {
			return true
		}
	}
	return false
}

// isPutOff reports whether n is part of a defer or of a test's Cleanup.
func (c *checker) isPutOff(n ast.Node) bool {
	for outer := n; outer != nil; outer = c.Parent(outer) {
		_, deferred := outer.(*ast.DeferStmt)
		call, isCall := outer.(*ast.CallExpr)
		if deferred || (isCall && c.TestMethod(call) == "Cleanup") {
			return true
		}
	}
	return false
}

func (c *checker) mayBlock(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ForStmt:
		return true
	case *ast.CallExpr:
		fun := n.Fun
		if c.TestMethod(n) == "Cleanup" && len(n.Args) == 1 {
			fun = n.Args[0]
		} else if c.Signature(n) == nil || c.TestMethod(n) != "" {
			return false
		}
		callee := c.Callee(fun)
		cancels := c.Var(fun) != nil && c.isCancel(c.Var(fun))
		waits := known.HasWord(callee.Short(), "sleep", "eventually", "poll", "wait") || c.Effects(callee)&summary.Waits != 0
		if waits || (callee.Dynamic() && !cancels) {
			return true
		}
	}
	return c.Does(n)&summary.Waits != 0
}
