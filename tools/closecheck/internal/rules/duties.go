package rules

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// A duty is something that a function has opened or started, and must now close
// or wait for.
type duty struct {
	f       *source.Func
	call    *ast.CallExpr
	index   int        // of the result
	holder  *types.Var // nil if the value is put nowhere
	holds   known.Hold
	started bool // the value is older than the call
}

// duties applies the rules unclosed and unwaited.
func (c *checker) duties() {
	for _, f := range c.Funcs {
		for _, call := range f.Calls {
			for _, d := range c.dutiesOf(f, call) {
				if d.holds == known.Process {
					c.unwaited(d)
				} else if c.isTestCode(f) {
					c.unclosed(d)
				}
			}
		}
	}
}

func (c *checker) dutiesOf(f *source.Func, call *ast.CallExpr) []duty {
	sig := c.Signature(call)
	if sig == nil {
		return nil
	}
	if recv := c.Callee(call.Fun).Recv; recv != nil && !c.givesOwnEnd(call) {
		if start, holds := c.Started(recv); start != nil && c.isUnstarted(recv, 2) {
			return []duty{{f: f, call: call, holder: c.Var(recv), holds: holds, started: true}}
		}
	}
	var duties []duty
	for i := range sig.Results().Len() {
		holds := c.Opened(call, i).Holds
		if holds != 0 {
			duties = append(duties, duty{f: f, call: call, index: i, holder: c.Holder(call, i), holds: holds})
		} else if c.Closer(sig.Results().At(i).Type()) != nil {
			break // this may wrap the results that follow, and close them
		}
	}
	return duties
}

// givesOwnEnd reports whether a Start needs no Close. It may return a function that
// undoes it, or a channel on which the caller hears that the work is over.
func (c *checker) givesOwnEnd(start *ast.CallExpr) bool {
	results := c.Signature(start).Results()
	if results.Len() == 0 {
		return false
	}
	first := results.At(0).Type()
	_, dropped := c.Parent(start).(*ast.ExprStmt)
	return source.IsFunc(first) || (source.IsChan(first) && !dropped)
}

// isUnstarted reports whether e is a value that nobody else knows of, and that
// has held nothing so far.
func (c *checker) isUnstarted(e ast.Expr, depth int) bool {
	if c.Builds(e) {
		return true
	}
	if call, ok := e.(*ast.CallExpr); ok {
		return c.Signature(call) != nil && c.Opened(call, 0) == summary.Result{Fresh: true}
	}
	v := c.Var(e)
	if v == nil || depth == 0 || (v.Kind() != types.LocalVar && v.Kind() != types.ResultVar && !v.IsField()) {
		return false
	}
	values := slices.DeleteFunc(c.Values(v), func(value source.Value) bool { return c.IsNil(value.Expr) })
	// Behind an alias, the value has uses that the alias does not show.
	return len(values) > 0 && !slices.ContainsFunc(values, func(value source.Value) bool {
		from := c.Var(value.Expr)
		return value.Index != 0 || !c.isUnstarted(value.Expr, depth-1) || (from != nil && c.Fate(from).Settles())
	})
}

// isTestCode reports whether f is a test or a helper of tests. Code that runs
// once for the whole process is neither.
func (c *checker) isTestCode(f *source.Func) bool {
	top := f.Top()
	if top.Obj != nil && top.Sig.Recv() == nil {
		if name := top.Obj.Name(); name == "TestMain" || name == "init" || strings.HasPrefix(name, "Example") {
			return false
		}
	}
	runsAllTests := func(call *ast.CallExpr) bool { return c.Callee(call.Fun).Name() == "testing.M.Run" }
	if slices.ContainsFunc(top.Calls, runsAllTests) {
		return false
	}
	// A function with no test to fail and nothing to return sets up a shared
	// server, or is the main function of a child process.
	return hasTest(f) || (f.InTest && (top.Sig.Results().Len() > 0 || top.Sig.Recv() != nil))
}

func hasTest(f *source.Func) bool { return f != nil && (f.Test() != nil || hasTest(f.Outer)) }

// leak finds a way out of d's function that leaves d undone.
func (c *checker) leak(d duty) (exit, bool) {
	if c.expectsPanic(d.f) {
		return exit{}, false
	}
	if !d.ownVariable() {
		var use summary.Use
		switch {
		case !d.started:
			use = c.ResultUse(d.call, d.index)
		case d.holder != nil:
			use = c.Fate(d.holder)
		}
		if use.Settles() {
			return exit{}, false
		}
		if d.holder != nil && d.holds == known.Process {
			return exit{pos: d.holder.Pos(), kind: never}, true
		}
	} else if c.settledBefore(d) {
		return exit{}, false
	}
	found, ok := c.search(d)
	if ok && d.holder != nil && !d.ownVariable() {
		return exit{pos: d.holder.Pos(), kind: never}, true
	}
	return found, ok
}

// ownVariable reports whether the value's holder ends when the function does.
func (d duty) ownVariable() bool {
	return d.f.Declares(d.holder) && d.holder.Kind() == types.LocalVar
}

// settledBefore reports whether code before the call has provided for the close.
func (c *checker) settledBefore(d duty) bool {
	return slices.ContainsFunc(c.Mentions(d.holder), func(mention ast.Expr) bool {
		if mention.Pos() > d.call.Pos() || !c.Use(mention).Settles() {
			return false
		}
		// A pointer, a closure and the next turn of a loop all see what is assigned later.
		_, address := c.Parent(mention).(*ast.UnaryExpr)
		return d.started || address || c.Enclosing(mention) != d.f || (c.InLoop(d.call) && c.InLoop(mention))
	})
}

// expectsPanic reports whether f's calls may be meant not to return.
func (c *checker) expectsPanic(f *source.Func) bool {
	if call, ok := c.Parent(f.Node).(*ast.CallExpr); ok && known.HasWord(types.ExprString(call.Fun), "panic", "panics") {
		return true
	}
	isRecover := func(call *ast.CallExpr) bool { return c.Builtin(call) == "recover" }
	return slices.ContainsFunc(defers(f), func(stmt *ast.DeferStmt) bool {
		deferred := c.Callee(stmt.Call.Fun).Func
		return deferred != nil && slices.ContainsFunc(deferred.Calls, isRecover)
	})
}

// errorOf returns the variable that gets the call's error, if any, and whether
// the code looks at that error at all.
func (c *checker) errorOf(call *ast.CallExpr) (err *types.Var, checked bool) {
	results := c.Signature(call).Results()
	last := results.Len() - 1
	if last < 0 || !source.IsError(results.At(last).Type()) {
		return nil, false
	}
	if target := c.Target(call, last); target != nil {
		return c.Var(target), c.Var(target) != nil
	}
	_, alone := c.Parent(call).(*ast.ExprStmt)
	return nil, !alone
}

// name is what a message calls the value.
func (d duty) name() string {
	if d.holder != nil {
		return d.holder.Name()
	}
	return "the result of " + types.ExprString(d.call.Fun)
}

func (c *checker) unclosed(d duty) {
	found, ok := c.leak(d)
	if !ok {
		return
	}
	message := d.name() + " is never closed"
	note := "it is still open here"
	switch {
	case found.kind == never:
		note = "nothing closes what is kept here"
	case found.kind == overwritten:
		message = d.name() + " is not closed before it is overwritten at " + c.place(found.pos)
	case d.ownVariable() && c.Fate(d.holder).Settles():
		message = d.name() + " is not closed on the path that ends at " + c.place(found.pos)
	}
	c.add(finding{"unclosed", d.call, message, found.pos, note, c.fixUnclosed(d)})
}

func (c *checker) unwaited(d duty) {
	kills := c.kills(d.holder, map[*types.Var]bool{})
	// A program may launch something for its user, and a test's child may leave a
	// grandchild on purpose. Both are about to exit.
	if len(kills) == 0 && !hasTest(d.f) && (d.f.InTest || c.Pkg.Name() == "main") {
		return
	}
	found, ok := c.leak(d)
	if !ok {
		return
	}
	f := finding{"unwaited", d.call, "this process is never waited for", found.pos, "nothing has waited for it here", nil}
	switch {
	case found.kind != never && d.ownVariable() && c.Fate(d.holder).Settles():
		f.message = "this process is not waited for on the path that ends at " + c.place(found.pos)
	case len(kills) > 0:
		f.other = kills[0].Pos()
		f.note = "a signal does not wait for the process to end"
		f.message = "this process is signalled at " + c.place(f.other) + " and never waited for"
	}
	c.add(f)
}

// kills returns the mentions that signal the process in v, or in a copy of v.
func (c *checker) kills(v *types.Var, seen map[*types.Var]bool) []ast.Expr {
	if v == nil || seen[v] {
		return nil
	}
	seen[v] = true
	var kills []ast.Expr
	for _, mention := range c.Mentions(v) {
		if c.Use(mention)&summary.Killed == 0 {
			continue
		}
		if next := c.Holder(mention, 0); next != nil {
			kills = append(kills, c.kills(next, seen)...)
		} else {
			kills = append(kills, mention)
		}
	}
	return kills
}

// isComparison reports whether e is one side of == or !=.
func (c *checker) isComparison(e ast.Expr) bool {
	binary, ok := c.Parent(e).(*ast.BinaryExpr)
	return ok && (binary.Op == token.EQL || binary.Op == token.NEQ)
}
