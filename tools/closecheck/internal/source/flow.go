package source

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
)

// list returns the statements of a block or a clause, or nil.
func list(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	}
	return nil
}

// After returns the code in n's function that can run after n, nearest first,
// without what is deferred. A loop that can go round again is there as a whole.
// It may return too much, but never too little.
func (x *Index) After(n ast.Node) []ast.Node {
	var after []ast.Node
	jumps := false   // some break, continue or goto can get past a return
	leaving := false // a plain break is under way
	for outer := range x.Ancestors(n) {
		switch outer := outer.(type) {
		case *ast.ReturnStmt:
			return after
		case *ast.ForStmt, *ast.RangeStmt:
			if !leaving {
				after = append(after, outer)
			}
			leaving = false
		case *ast.SelectStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
			leaving = false
		}
		after = append(after, arms(outer, n)...)
		for _, stmt := range following(outer, n) {
			if leaving {
				break
			}
			after = append(after, stmt)
			if x.endsFunc(stmt) && !jumps {
				return after
			}
			if branch, ok := stmt.(*ast.BranchStmt); ok && branch.Tok == token.BREAK && branch.Label == nil {
				leaving = !jumps
				continue
			}
			for range Only[*ast.BranchStmt](Nodes(stmt)) {
				jumps = true
			}
		}
		n = outer
	}
	return after
}

// arms returns the parts of an if or a switch that come after child, if that is in its head.
func arms(stmt, child ast.Node) []ast.Node {
	var parts []ast.Node
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		if child.Pos() < stmt.Body.Pos() {
			parts = []ast.Node{stmt.Cond, stmt.Body, stmt.Else}
		}
	case *ast.SwitchStmt:
		parts = []ast.Node{stmt.Tag, stmt.Body}
	case *ast.TypeSwitchStmt:
		parts = []ast.Node{stmt.Assign, stmt.Body}
	}
	return slices.DeleteFunc(parts, func(part ast.Node) bool { return part == nil || part.Pos() < child.End() })
}

// following returns the statements of a block or a clause that come after child.
func following(outer, child ast.Node) []ast.Stmt {
	switch child.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return nil // the other clauses are alternatives
	}
	return slices.DeleteFunc(slices.Clone(list(outer)), func(stmt ast.Stmt) bool { return stmt.Pos() < child.End() })
}

func (x *Index) endsFunc(stmt ast.Stmt) bool {
	_, returns := stmt.(*ast.ReturnStmt)
	return returns || x.crashes(stmt)
}

func (x *Index) crashes(stmt ast.Stmt) bool {
	alone, ok := stmt.(*ast.ExprStmt)
	if !ok {
		return false
	}
	call, ok := alone.X.(*ast.CallExpr)
	return ok && (x.Builtin(call) == "panic" || known.Exits(x.Callee(call.Fun).Name()))
}

// LeadsToCrash reports whether the block that n is in goes on to a panic or an exit.
func (x *Index) LeadsToCrash(n ast.Node) bool {
	stmt := x.Statement(n)
	if stmt == nil {
		return false
	}
	return slices.ContainsFunc(following(x.Parent(stmt), stmt), x.crashes)
}

// AnyAfter reports whether match is true for a node that can run after n.
func (x *Index) AnyAfter(n ast.Node, match func(ast.Node) bool) bool {
	return slices.ContainsFunc(x.After(n), func(next ast.Node) bool { return Find(next, match) != nil })
}

// Find returns the first node under root, outside function literals, for which match is true, or nil.
func Find(root ast.Node, match func(ast.Node) bool) ast.Node {
	for n := range Nodes(root) {
		if match(n) {
			return n
		}
	}
	return nil
}

// Precedes reports whether every way to b leads through the statement or clause that has a.
func (x *Index) Precedes(a, b ast.Node) bool {
	for outer := range x.Ancestors(a) {
		if list(outer) != nil {
			return a.End() <= b.Pos() && Contains(outer, b.Pos())
		}
	}
	return false
}

// FailedCall returns the call whose error an if tests with a plain "err != nil", or nil.
func (x *Index) FailedCall(stmt *ast.IfStmt) *ast.CallExpr {
	cond, ok := ast.Unparen(stmt.Cond).(*ast.BinaryExpr)
	if !ok || cond.Op != token.NEQ || !x.IsNil(cond.Y) {
		return nil
	}
	return x.ErrorFrom(cond.X)
}

// ErrorFrom returns the call that gave the error e its value, going by the order of the source, or nil.
func (x *Index) ErrorFrom(e ast.Expr) *ast.CallExpr {
	if !IsError(x.TypeOf(e)) {
		return nil
	}
	call, _ := ast.Unparen(e).(*ast.CallExpr)
	for _, value := range x.Values(x.Var(e)) {
		if value.Expr.Pos() < e.Pos() {
			call, _ = value.Expr.(*ast.CallExpr)
		}
	}
	return call
}
