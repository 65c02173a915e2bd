package summary

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// LastLog returns where a callee, once it is told to stop, writes to a logger that it was given.
func (p *Package) LastLog(c source.Callee) Place {
	if c.Func == nil {
		return Place{Text: p.imported(c).LastLog}
	}
	return p.lastLogs.get(c.Func, Place{}, func() Place {
		for _, call := range c.Func.Calls {
			var found Place
			if p.followsLastRead(call) || (p.Effects(c)&Waits != 0 && p.isOnTheWayOut(c.Func, call)) {
				found = p.logIn(call)
			}
			if found.Text == "" && p.isPlainStep(c.Func, call) && len(p.Starts(call)) == 0 {
				found = p.LastLog(p.Callee(call.Fun))
			}
			if found.Text != "" {
				return found
			}
		}
		return Place{}
	})
}

// LeftLog returns the [Package.LastLog] of a goroutine that a callee starts and leaves running.
func (p *Package) LeftLog(c source.Callee) Place {
	if c.Func == nil {
		return Place{Text: p.imported(c).LeftLog}
	}
	return p.leftLogs.get(c.Func, Place{}, func() Place {
		for _, call := range c.Func.Calls {
			if p.Effects(c)&Waits != 0 || !p.isPlainStep(c.Func, call) {
				continue
			}
			if found := p.LogAfter(call); found.Text != "" {
				return found
			}
		}
		return Place{}
	})
}

// LogAfter returns the last log of a goroutine that is still there after the call.
func (p *Package) LogAfter(call *ast.CallExpr) Place {
	if started := p.Starts(call); len(started) > 0 {
		return p.LastLog(p.Callee(started[0]))
	}
	return p.LeftLog(p.Callee(call.Fun))
}

// isPlainStep reports whether a call is under no condition and in no loop of f's.
func (p *Package) isPlainStep(f *source.Func, call *ast.CallExpr) bool {
	return p.Parent(p.Statement(call)) == f.Body
}

// isOnTheWayOut reports whether f makes the call after its last wait, whenever it ends in that way.
func (p *Package) isOnTheWayOut(f *source.Func, call *ast.CallExpr) bool {
	stmt := p.Statement(call)
	if clause, ok := p.Parent(stmt).(*ast.CommClause); ok && stmt != clause.Comm {
		_, returns := clause.Body[len(clause.Body)-1].(*ast.ReturnStmt)
		return returns && p.hearsStop(clause.Comm)
	}
	if _, deferred := stmt.(*ast.DeferStmt); deferred || !p.isPlainStep(f, call) {
		return deferred && p.isPlainStep(f, call)
	}
	waits := func(n ast.Node) bool { return p.Does(n)&Waits != 0 }
	waited := func(n ast.Node) bool { return n.End() <= stmt.Pos() && p.Own(n)&Waits != 0 }
	return source.Find(f.Body, waited) != nil && !p.AnyAfter(call, waits)
}

// followsLastRead reports whether a call is the first thing that a loop does when its Accept or Read fails,
// and the loop then returns. A close of the listener or the connection leads there.
func (p *Package) followsLastRead(call *ast.CallExpr) bool {
	stmt := p.Statement(call)
	guard, ok := p.Parent(p.Parent(stmt)).(*ast.IfStmt)
	if !ok || len(guard.Body.List) == 0 || guard.Body.List[0] != stmt || !p.InLoop(guard) {
		return false
	}
	_, returns := guard.Body.List[len(guard.Body.List)-1].(*ast.ReturnStmt)
	failed := p.FailedCall(guard)
	if !returns || failed == nil || p.inBranch(guard) || p.isFiltered(failed, guard) {
		return false
	}
	return known.HasWord(p.Callee(failed.Fun).Short(), "accept", "read", "recv", "receive")
}

// isFiltered reports whether another if stands between a call and the check of its error, as one for io.EOF does.
func (p *Package) isFiltered(call *ast.CallExpr, guard *ast.IfStmt) bool {
	return source.Find(p.Parent(guard), func(n ast.Node) bool {
		_, branches := n.(*ast.IfStmt)
		return branches && call.End() <= n.Pos() && n.End() <= guard.Pos()
	}) != nil
}

// hearsStop reports whether the head of a case is a bare receive from something other than a clock.
func (p *Package) hearsStop(head ast.Stmt) bool {
	stmt, ok := head.(*ast.ExprStmt)
	if !ok {
		return false
	}
	receive, ok := stmt.X.(*ast.UnaryExpr)
	return ok && receive.Op == token.ARROW && !p.IsClock(receive.X)
}

// logIn returns the call if it logs, or else a plain step of its callee's that does.
func (p *Package) logIn(call *ast.CallExpr) Place {
	if p.isLog(call) {
		return p.placeOf(call)
	}
	if f := p.Callee(call.Fun).Func; f != nil {
		for _, step := range f.Calls {
			if p.isPlainStep(f, step) && p.isLog(step) {
				return p.placeOf(step)
			}
		}
	}
	return Place{}
}

// isLog reports whether a call writes to a logger other than a global one, which would not be a test's.
func (p *Package) isLog(call *ast.CallExpr) bool {
	if len(call.Args) == 0 || p.Signature(call) == nil || p.TestMethod(call) != "" {
		return false
	}
	callee := p.Callee(call.Fun)
	if fun := p.Var(call.Fun); fun != nil {
		return fun.Kind() != types.PackageVar && known.NamesLog(fun.Name())
	}
	given := func(v *types.Var) bool { return v.Kind() != types.PackageVar }
	return callee.Recv != nil && known.Logs(callee.Short()) && p.Refers(callee.Recv, given)
}

// isTestLog reports whether n is a test's own way to log, taken as a value: t.Logf, or t.Output().
func (p *Package) isTestLog(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.SelectorExpr:
		isValue := p.Called(n) == nil
		return isValue && slices.Contains([]string{"Log", "Logf"}, n.Sel.Name) && known.IsTest(p.TypeOf(n.X))
	case *ast.CallExpr:
		return p.TestMethod(n) == "Output"
	}
	return false
}

// findLoggerMakers marks the functions that turn a test into a logger, as zaptest.NewLogger does.
// Some such loggers only fill a buffer, so the package must also have a method that passes a line on.
func (p *Package) findLoggerMakers() {
	passesOn := func(f *source.Func) bool {
		if f.Sig.Recv() == nil || p.effects[f]&Logs == 0 {
			return false
		}
		return known.Logs(f.Obj.Name()) || slices.Contains([]string{"Write", "Handle", "Output"}, f.Obj.Name())
	}
	if !slices.ContainsFunc(p.Funcs, passesOn) {
		return
	}
	for _, f := range p.Funcs {
		if f.Test() == nil || f.Sig.Results().Len() == 0 {
			continue
		}
		if result := known.Named(f.Sig.Results().At(0).Type()); result != nil && known.NamesLog(result.Name()) {
			p.effects[f] |= MakesLogger
		}
	}
}
