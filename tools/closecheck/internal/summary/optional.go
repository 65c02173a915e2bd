package summary

// This file finds the calls of which a function's caller decides whether they open anything.

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// isOptional reports whether an argument decides if a call is made, as with a log file whose path may be empty.
// So it is with a call for each item of a list, which may have none.
func (p *Package) isOptional(call *ast.CallExpr) bool {
	seen := map[*types.Var]bool{}
	for outer := range p.Ancestors(call) {
		if branch, ok := outer.(*ast.IfStmt); ok && call.Pos() > branch.Body.Pos() && p.dependsOnParam(branch.Cond, seen) {
			return true
		}
		if loop, ok := outer.(*ast.RangeStmt); ok && call.Pos() > loop.Body.Pos() && p.isList(loop.X) {
			return true
		}
	}
	return false
}

func (p *Package) isList(e ast.Expr) bool {
	_, count := p.TypeOf(e).Underlying().(*types.Basic)
	return !count
}

// dependsOnParam follows local variables to where they got their values. An
// error does not count: nearly each depends on an argument, and is no choice.
func (p *Package) dependsOnParam(e ast.Expr, seen map[*types.Var]bool) bool {
	return p.Refers(e, func(v *types.Var) bool {
		if v.Kind() != types.LocalVar || source.IsError(v.Type()) || seen[v] {
			return v.Kind() == types.ParamVar
		}
		seen[v] = true
		return slices.ContainsFunc(p.Values(v), func(value source.Value) bool {
			return value.Expr != nil && p.dependsOnParam(value.Expr, seen)
		})
	})
}

// mayBeMeantToFail reports whether a helper looks at a call's error under a flag of its caller's, such as wantErr.
func (p *Package) mayBeMeantToFail(call *ast.CallExpr) bool {
	last := p.Signature(call).Results().Len() - 1
	if last < 1 {
		return false
	}
	err := p.Holder(call, last)
	if err == nil || !source.IsError(err.Type()) || p.Enclosing(call).Test() == nil {
		return false
	}
	isFlag := func(v *types.Var) bool { return v.Kind() == types.ParamVar && v.Type() == types.Typ[types.Bool] }
	return slices.ContainsFunc(p.Mentions(err), func(mention ast.Expr) bool {
		for outer := range p.Ancestors(mention) {
			if branch, ok := outer.(*ast.IfStmt); ok && p.Refers(branch.Cond, isFlag) {
				return true
			}
		}
		return false
	})
}
