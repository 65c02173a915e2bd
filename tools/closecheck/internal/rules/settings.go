package rules

import (
	"go/ast"
	"go/token"
	"go/types"
)

// isPartsSetting reports whether cond asks how a part that the worker uses was set up. The
// part's owner chose that once and for all, and may have chosen that it writes nothing.
func (c *checker) isPartsSetting(w worker, cond ast.Expr) bool {
	if not, ok := ast.Unparen(cond).(*ast.UnaryExpr); ok && not.Op == token.NOT {
		cond = not.X
	}
	field := c.Var(cond)
	part := c.Enclosing(cond).Top().Sig.Recv()
	if field == nil || part == nil || c.Root(cond) != part || !c.IsSetting(field) {
		return false
	}
	// Whoever makes the worker's own value can choose either way.
	isOwn := func(v *types.Var) bool { return !v.IsField() && types.Identical(v.Type(), part.Type()) }
	return !c.Refers(w.start, isOwn)
}
