package summary

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// Straggler returns the start of a goroutine that a callee leaves behind whenever it succeeds,
// which is about to change a directory and tells at most a WaitGroup when it has.
func (p *Package) Straggler(c source.Callee) Place {
	if c.Func == nil {
		return Place{Text: p.imported(c).Straggler}
	}
	return p.stragglers.get(c.Func, Place{}, func() Place {
		waits := func(n ast.Node) bool { return p.Does(n)&Waits != 0 }
		for _, call := range c.Func.Calls {
			if p.Effects(c)&StartsWriter == 0 || !p.alwaysRuns(c.Func, call) || !p.usesParams(call, nil) {
				continue
			}
			if s := p.leftBy(call); s.Text != "" && !p.AnyAfter(call, waits) && !p.defersWait(c.Func) {
				return s
			}
		}
		return Place{}
	})
}

func (p *Package) leftBy(call *ast.CallExpr) Place {
	callee := p.Callee(call.Fun)
	started := p.Starts(call)
	if len(started) == 0 {
		return p.Straggler(callee)
	}
	if callee.Short() == "AfterFunc" || !p.changesDirSoon(p.Callee(started[0])) {
		return Place{}
	}
	return p.placeOf(call)
}

// usesParams reports whether n depends on a parameter or a receiver, through
// which alone a caller's directory can reach it. The variables in via lead to n.
func (p *Package) usesParams(n ast.Node, via []*types.Var) bool {
	f := p.Enclosing(n)
	return f != nil && p.Refers(n, func(v *types.Var) bool {
		// Three steps cover "path := Join(dir, name); s := &Store{path}; go s.save()".
		if !f.Declares(v) || source.Contains(n, v.Pos()) || slices.Contains(via, v) || len(via) > 3 {
			return false
		}
		return !f.Local(v) || slices.ContainsFunc(p.Values(v), func(value source.Value) bool {
			return p.usesParams(value.Expr, append(via, v))
		})
	})
}

func (p *Package) defersWait(f *source.Func) bool {
	return slices.ContainsFunc(f.Calls, func(call *ast.CallExpr) bool {
		_, deferred := p.Parent(call).(*ast.DeferStmt)
		return deferred && p.Does(call)&Waits != 0
	})
}

// alwaysRuns reports whether f makes the call, unless an error or a full channel stops it first.
func (p *Package) alwaysRuns(f *source.Func, call *ast.CallExpr) bool {
	if p.Parent(p.Statement(call)) != f.Body {
		return false
	}
	for ret := range source.Only[*ast.ReturnStmt](source.Nodes(f.Body)) {
		if ret.End() > call.Pos() {
			break
		}
		clause, inSelect := p.Parent(ret).(*ast.CommClause)
		guard, inIf := p.Parent(p.Parent(ret)).(*ast.IfStmt)
		full := inSelect && clause.Comm == nil
		failed := inIf && p.FailedCall(guard) != nil
		if !full && !failed {
			return false
		}
	}
	return true
}

// changesDirSoon reports whether a goroutine changes a directory without being asked again.
func (p *Package) changesDirSoon(body source.Callee) bool {
	if p.Effects(body)&(ChangesDir|Notifies) != ChangesDir {
		return false
	}
	if body.Func == nil {
		return p.Effects(body)&Waits == 0
	}
	changes := func(n ast.Node) bool { return p.Does(n)&ChangesDir != 0 }
	for _, stmt := range body.Func.Body.List {
		switch stmt := stmt.(type) {
		case *ast.SelectStmt:
			idle := func(clause ast.Stmt) bool { return source.Find(clause, changes) == nil }
			return !slices.ContainsFunc(stmt.Body.List, idle)
		case *ast.IfStmt:
			if p.FailedCall(stmt) == nil {
				return false
			}
			if stmt.Init != nil && source.Find(stmt.Init, changes) != nil {
				return true
			}
		case *ast.ExprStmt, *ast.AssignStmt, *ast.DeferStmt, *ast.DeclStmt, *ast.ReturnStmt:
			if source.Find(stmt, func(n ast.Node) bool { return p.Does(n)&Waits != 0 }) != nil {
				return false
			}
			if source.Find(stmt, changes) != nil {
				return true
			}
		default:
			return false
		}
	}
	return false
}

// changesDirPlainly reports whether a callee changes a directory outside any branch.
func (p *Package) changesDirPlainly(c source.Callee) bool {
	if c.Func == nil || p.Effects(c)&ChangesDir == 0 {
		return p.Effects(c)&ChangesDir != 0
	}
	return p.plain.get(c.Func, false, func() bool {
		return slices.ContainsFunc(c.Func.Calls, func(call *ast.CallExpr) bool {
			changes := p.Own(call)&ChangesDir != 0 || slices.ContainsFunc(p.Runs(call), p.changesDirPlainly)
			return changes && !p.inBranch(call)
		})
	})
}

func (p *Package) inBranch(n ast.Node) bool {
	for outer := range p.Ancestors(n) {
		switch outer := outer.(type) {
		case *ast.IfStmt:
			if n.Pos() > outer.Body.Pos() {
				return true
			}
		case *ast.CaseClause:
			return true
		}
	}
	return false
}
