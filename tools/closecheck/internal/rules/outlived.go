package rules

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// outlived applies the rule of that name.
func (c *checker) outlived() {
	for _, f := range c.Funcs {
		if !isRoot(c.Index, f) || c.awaitsAllGoroutines(f) {
			continue
		}
		for _, call := range f.Calls {
			left := c.Straggler(c.Callee(call.Fun))
			if left.Text == "" || !c.expectsSuccess(call) || c.mayWaitAfter(f, call) {
				continue
			}
			dir := c.origin(call, c.makesTempDir)
			if dir == nil {
				continue
			}
			message := fmt.Sprintf("the test does not wait for the goroutine that %s starts at %s, "+
				"so it can still write while the directory from %s is removed",
				types.ExprString(call.Fun), left.Text, c.place(dir.Pos()))
			c.add(finding{"outlived", call, message, left.Pos(dir.Pos()), "this can outlast the test's directory", nil})
			break // one wait would mend them all
		}
	}
}

func (c *checker) makesTempDir(n ast.Node) bool {
	return c.Does(n)&(summary.MakesDir|summary.Registers) == summary.MakesDir
}

// origin returns a node that matches, and on which n depends through local variables, or nil.
func (c *checker) origin(n ast.Node, match func(ast.Node) bool) ast.Node {
	seen := map[*types.Var]bool{}
	for sources := []ast.Node{n}; len(sources) > 0; sources = sources[1:] {
		for part := range ast.Preorder(sources[0]) {
			if match(part) {
				return part
			}
			id, ok := part.(*ast.Ident)
			if !ok {
				continue
			}
			v := c.Var(id)
			if v == nil || v.Kind() != types.LocalVar || seen[v] {
				continue
			}
			seen[v] = true
			sources = append(sources, c.putIn(v)...)
		}
	}
	return nil
}

// putIn returns all that is assigned to v, or to a field through v.
func (c *checker) putIn(v *types.Var) (values []ast.Node) {
	for _, target := range c.Mentions(v) {
		if field, ok := c.Parent(target).(*ast.SelectorExpr); ok {
			target = field
		}
		if value, ok := c.Assigned(target); ok {
			values = append(values, value.Expr)
		}
	}
	return values
}

// expectsSuccess reports whether the call has no error, or one that would fail the test.
func (c *checker) expectsSuccess(call *ast.CallExpr) bool {
	results := c.Signature(call).Results()
	if results.Len() == 0 || !source.IsError(results.At(results.Len()-1).Type()) {
		return true
	}
	stmt := c.Statement(call)
	checks := func(n ast.Node) bool {
		guard, ok := n.(*ast.IfStmt)
		return (ok && c.FailedCall(guard) == call) || c.requiresNoError(n)
	}
	next := c.next(stmt)
	return source.Find(stmt, checks) != nil || (next != nil && source.Find(next, checks) != nil)
}

// mayWaitAfter reports whether the test does anything after the call, or puts
// anything off until its end, that could wait for a goroutine.
func (c *checker) mayWaitAfter(test *source.Func, start *ast.CallExpr) bool {
	for n := range ast.Preorder(test.Top().Body) {
		_, deferred := c.Parent(n).(*ast.DeferStmt)
		f := c.Enclosing(n)
		// A literal in a field is a fake that the code calls, and no step of the test.
		if f.Outer != nil && f != test && c.isStoredInField(f) {
			continue
		}
		registers := c.Does(n)&summary.Registers != 0
		if registers && c.TestMethod(n.(*ast.CallExpr)) == "" {
			return true
		}
		later := deferred || registers || f != test || n.Pos() >= start.End() || c.InLoop(n)
		if later && n != start && c.mayWait(test, n) {
			return true
		}
	}
	return false
}

func (c *checker) isStoredInField(literal *source.Func) bool {
	holder := c.Holder(literal.Node.(*ast.FuncLit), 0)
	return holder != nil && holder.IsField()
}

func (c *checker) mayWait(test *source.Func, n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ForStmt:
		return true
	case *ast.UnaryExpr:
		// The goroutine tells nobody, so a channel that the test made is about something else.
		return n.Op == token.ARROW && !c.IsClock(n.X) && !c.isMadeIn(test, n.X)
	case *ast.CallExpr:
		callee := c.Callee(n.Fun)
		if c.Signature(n) == nil {
			return false
		}
		if c.TestMethod(n) == "Cleanup" && len(n.Args) == 1 {
			callee = c.Callee(n.Args[0])
		} else if c.TestMethod(n) != "" {
			return false
		}
		polls := known.HasWord(callee.Short(), "sleep", "eventually", "poll", "retry", "flush", "sync")
		if polls || known.Ending(callee.Short()) || callee.Dynamic() {
			return true
		}
	}
	return c.Does(n)&summary.Waits != 0
}

func (c *checker) isMadeIn(f *source.Func, channel ast.Expr) bool {
	v := c.Var(channel)
	return f.Local(v) && slices.ContainsFunc(c.Values(v), func(value source.Value) bool {
		call, ok := value.Expr.(*ast.CallExpr)
		return ok && c.Builtin(call) == "make"
	})
}

// awaitsAllGoroutines reports whether f may run in a synctest bubble or under a
// check for leaks. Either one waits for goroutines that nothing else joins.
func (c *checker) awaitsAllGoroutines(f *source.Func) bool {
	top := f.Top()
	isBubble := func(pkg *types.Package) bool { return pkg.Path() == "testing/synctest" }
	if !isRoot(c.Index, top) && slices.ContainsFunc(c.Pkg.Imports(), isBubble) {
		return true
	}
	for call := range source.Only[*ast.CallExpr](ast.Preorder(top.Body)) {
		// A helper that gets only the test, gives nothing back and waits in a cleanup is looking at the whole process.
		const waitsLater = summary.Registers | summary.Waits
		_, alone := c.Parent(call).(*ast.ExprStmt)
		if alone && len(call.Args) == 1 && c.TakesTest(call) && c.Does(call)&waitsLater == waitsLater {
			return true
		}
		name := c.Callee(call.Fun).Name()
		name = name[strings.LastIndexByte(name, '/')+1:]
		if known.HasWord(name, "synctest", "goleak", "leaktest", "leak", "leaks", "leaked", "goroutine", "goroutines") {
			return true
		}
	}
	return false
}
