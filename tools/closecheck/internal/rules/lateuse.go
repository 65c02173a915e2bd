package rules

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// afterTheEnd is said of a late use of a test. Another framework's value may only lose the log.
const afterTheEnd = "with package testing, this can panic once the test has ended"

// lateUses applies the rule lateuse.
func (c *checker) lateUses() {
	for _, w := range c.workers() {
		if w.timer || (w.grouped && c.awaited(c.Var(c.Callee(w.start.Fun).Recv))) {
			continue
		}
		// Code with no test at hand cannot be expected to join its goroutines for one.
		if (!w.starter.InTest && !hasTest(w.starter)) || c.awaitsAllGoroutines(w.starter) {
			continue
		}
		if done, _ := c.doneTooEarly(w); done != nil {
			continue
		}
		search := useSearch{checker: c, starter: w.starter, atOnce: c.endsAtOnce(w)}
		if use := search.inCallee(w.body, w.start); use != nil && !c.isDead(w.starter.Top()) {
			message := "nothing waits for this goroutine, so it can use the test at %s after the test has ended"
			c.addLateUse(w.start, message, use)
		}
	}
	for _, f := range c.Funcs {
		hijack := c.hijackIn(f)
		if hijack == nil || c.awaitsAllGoroutines(f) {
			continue
		}
		search := useSearch{checker: c, starter: f, hijack: hijack}
		if use := search.in(f); use != nil {
			message := "a server's Close does not wait for a handler that has hijacked its connection, " +
				"so this one can use the test at %s after the test has ended"
			c.addLateUse(hijack, message, use)
		}
	}
}

// isDead reports whether f is a helper of tests that nothing can call.
func (c *checker) isDead(f *source.Func) bool { return c.isIdle(f) && !f.Obj.Exported() }

func (c *checker) addLateUse(at ast.Node, format string, use ast.Node) {
	message := fmt.Sprintf(format, c.place(use.Pos()))
	c.add(finding{"lateuse", at, message, use.Pos(), afterTheEnd, nil})
}

// hijackIn returns the call by which f, if it is an HTTP handler, takes over its connection.
func (c *checker) hijackIn(f *source.Func) ast.Node {
	params := f.Sig.Params()
	if params.Len() != 2 || known.TypeName(params.At(0).Type()) != "net/http.ResponseWriter" {
		return nil
	}
	return source.Find(f.Body, func(n ast.Node) bool { return c.Does(n)&summary.Hijacks != 0 })
}

// endsAtOnce reports whether the worker's starter is a test that does nothing more but sleep.
func (c *checker) endsAtOnce(w worker) bool {
	acts := func(n ast.Node) bool {
		call, isCall := n.(*ast.CallExpr)
		if !isCall {
			return c.Own(n)&(summary.Waits|summary.Announces) != 0
		}
		_, started := c.Parent(call).(*ast.GoStmt)
		return !started && c.Signature(call) != nil && c.Callee(call.Fun).Name() != "time.Sleep"
	}
	putsOff := len(defers(w.starter)) > 0 || c.Effects(source.Callee{Func: w.starter})&summary.Registers != 0
	return isRoot(c.Index, w.starter) && !putsOff && !c.AnyAfter(w.start, acts)
}

// A useSearch looks for a use of a test that nothing follows which the test could wait for.
type useSearch struct {
	*checker
	starter *source.Func
	hijack  ast.Node // in a handler, the call up to which the server waits
	atOnce  bool     // the test ends straight after starting the goroutine
	entered []*source.Func
}

// inCallee returns a late use in a callee. For one in another package, that is its call.
func (s *useSearch) inCallee(callee source.Callee, call *ast.CallExpr) ast.Node {
	if callee.Func != nil {
		return s.in(callee.Func)
	}
	if s.Effects(callee)&(summary.Logs|summary.Announces|summary.Waits) == summary.Logs && s.TakesTest(call) {
		return call
	}
	return nil
}

func (s *useSearch) in(f *source.Func) ast.Node {
	if slices.Contains(s.entered, f) {
		return nil
	}
	s.entered = append(s.entered, f)
	for _, call := range f.Calls {
		if s.Does(call)&summary.Logs == 0 && !s.failsTest(call) {
			continue
		}
		if s.hijack != nil && f == s.starter && !s.Precedes(s.hijack, call) {
			continue
		}
		if !s.isLikely(call) || !s.isUnobserved(f, call) {
			continue
		}
		if s.TestMethod(call) != "" || s.failsTest(call) {
			return call
		}
		if use := s.inCallee(s.Callee(call.Fun), call); use != nil {
			return use
		}
	}
	return nil
}

// isLikely reports whether a use can be reached as a passing test winds down.
// Most failures in goroutines are reached only if the test is stuck anyway.
func (s *useSearch) isLikely(use *ast.CallExpr) bool {
	if s.atOnce {
		return true
	}
	failed, plain := s.guardOf(use)
	if !plain || (failed != nil && failed == s.hijack) {
		return false
	}
	if !s.failsTest(use) {
		return failed == nil || s.mayFailAtEnd(failed)
	}
	if s.requiresNoError(use) && len(use.Args) > 1 {
		failed = s.ErrorFrom(use.Args[1])
	}
	return failed != nil && (s.isOnlyExit(use, failed) || s.servesUntilClosed(failed))
}

// mayFailAtEnd reports whether a call can be under way when a passing test ends, and fail because of that.
func (s *useSearch) mayFailAtEnd(call *ast.CallExpr) bool {
	callee := s.Callee(call.Fun)
	reads := known.HasWord(callee.Short(), "read", "reader", "recv", "receive", "accept")
	// Elsewhere, a function with such a name often returns nil when it is stopped.
	runs := callee.Standard() && known.HasWord(callee.Short(), "copy", "serve", "wait")
	blocks := reads || runs
	if !blocks || s.InLoop(call) {
		return blocks
	}
	// A test that has a peer of its own presumably waits for the answer that follows.
	f := s.Enclosing(call)
	answers := s.AnyAfter(call, func(n ast.Node) bool { return s.shows(f, n, call) })
	return !answers || !isRoot(s.Index, s.starter.Top())
}

// guardOf returns the call on whose failure a use depends, if any. It is not
// plain if the use has any other condition, which may be there to keep it safe.
func (c *checker) guardOf(use ast.Node) (failed *ast.CallExpr, plain bool) {
	for outer := range c.Ancestors(use) {
		switch outer := outer.(type) {
		case *ast.IfStmt:
			if use.Pos() < outer.Body.Pos() {
				continue
			}
			if failed != nil || c.FailedCall(outer) == nil || !source.Contains(outer.Body, use.Pos()) {
				return nil, false
			}
			failed = c.FailedCall(outer)
			if c.filtersError(outer.Body, use) {
				return nil, false
			}
		case *ast.CaseClause:
			return nil, false
		case *ast.CommClause:
			timesOut := outer.Comm != nil && source.Find(outer.Comm, c.readsClock) != nil && !c.InLoop(outer)
			if outer.Comm == nil || timesOut {
				return nil, false
			}
		}
	}
	return failed, true
}

// filtersError reports whether the code for an error can leave before the use.
func (c *checker) filtersError(body *ast.BlockStmt, use ast.Node) bool {
	return source.Find(body, func(n ast.Node) bool { return isJump(n) && n.End() <= use.Pos() }) != nil
}

func isJump(n ast.Node) bool {
	switch n.(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	}
	return false
}

// isOnlyExit reports whether the failure of a call is the one way out of an endless loop.
func (c *checker) isOnlyExit(use, failed *ast.CallExpr) bool {
	for outer := range c.Ancestors(use) {
		loop, ok := outer.(*ast.ForStmt)
		if !ok {
			continue
		}
		elsewhere := func(n ast.Node) bool { return isJump(n) && !c.Precedes(use, n) }
		return loop.Cond == nil && source.Contains(loop, failed.Pos()) && source.Find(loop, elsewhere) == nil
	}
	return false
}

// servesUntilClosed reports whether a call is to a Serve of the standard library's,
// which always returns an error, and the starter closes its server or its listener.
func (s *useSearch) servesUntilClosed(call *ast.CallExpr) bool {
	callee := s.Callee(call.Fun)
	if !callee.Standard() || !known.HasWord(callee.Short(), "serve") {
		return false
	}
	operands := append([]ast.Expr{callee.Recv}, call.Args...)
	for end := range source.Only[*ast.CallExpr](ast.Preorder(s.starter.Body)) {
		closer := s.Callee(end.Fun)
		closed := s.Var(closer.Recv)
		isClosed := func(e ast.Expr) bool { return closed != nil && s.Var(e) == closed }
		if s.IsCloser(closer.Obj) && slices.ContainsFunc(operands, isClosed) {
			return true
		}
	}
	return false
}
