package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// IsSetting reports whether v is a field that no method changes, so that it stays as its value's maker left it.
func (x *Index) IsSetting(v *types.Var) bool {
	// A struct, such as an atomic.Bool, and a channel change with no assignment.
	if !v.IsField() || isA[*types.Struct](v.Type()) || IsChan(v.Type()) {
		return false
	}
	return !slices.ContainsFunc(x.Mentions(v), func(mention ast.Expr) bool {
		f := x.Enclosing(mention)
		return f != nil && f.Top().Sig.Recv() != nil && x.mayChange(mention)
	})
}

func (x *Index) mayChange(mention ast.Expr) bool {
	switch parent := x.Parent(mention).(type) {
	case *ast.IncDecStmt:
		return true
	case *ast.UnaryExpr:
		return parent.Op == token.AND
	}
	_, assigned := x.Assigned(mention)
	return assigned
}
