package rules

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// isPrimed reports whether f does its work on first use only, and the worker's
// starter has made that use already.
func (c *checker) isPrimed(w worker, f *source.Func) bool {
	calledBefore := slices.ContainsFunc(w.starter.Calls, func(call *ast.CallExpr) bool {
		return c.Callee(call.Fun).Func == f && c.Precedes(call, w.start)
	})
	return calledBefore && c.remembers(f)
}

// remembers reports whether f can return a field's value early, and sets that field otherwise.
func (c *checker) remembers(f *source.Func) bool {
	if f.Sig.Results().Len() == 0 {
		return false
	}
	for _, result := range c.Returns(f, 0) {
		isSetLater := func(v *types.Var) bool { return v.IsField() && c.setsAfter(f, v, result.Expr) }
		origins := append(c.Values(c.Var(result.Expr)), result)
		if slices.ContainsFunc(origins, func(v source.Value) bool { return c.Refers(v.Expr, isSetLater) }) {
			return true
		}
	}
	return false
}

// setsAfter reports whether f assigns to a field, or to an element of it, further down than n.
func (c *checker) setsAfter(f *source.Func, field *types.Var, n ast.Node) bool {
	for assign := range source.Only[*ast.AssignStmt](source.Nodes(f.Body)) {
		if assign.Pos() > n.End() && c.Refers(assign.Lhs[0], source.Is(field)) {
			return true
		}
	}
	return false
}
