package summary

// This file finds the calls that may well leave nothing to close.

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// isOptional reports whether an argument or a setting decides if a step is taken, as with a log file
// whose path may be empty. So it is with a step for each item of a list, which may have none.
func (p *Package) isOptional(step ast.Node) bool {
	seen := map[*types.Var]bool{}
	for outer := range p.Ancestors(step) {
		switch outer := outer.(type) {
		case *ast.IfStmt:
			if step.Pos() > outer.Body.Pos() && p.isChoice(outer.Cond, seen) {
				return true
			}
		case *ast.RangeStmt:
			if step.Pos() > outer.Body.Pos() && p.isList(outer.X) {
				return true
			}
		case *ast.BlockStmt:
			if exit := p.chosenExit(outer); exit != nil && exit.End() < step.Pos() {
				return true
			}
		}
	}
	return false
}

// chosenExit returns the first statement of a block that returns by choice, or nil.
func (p *Package) chosenExit(block *ast.BlockStmt) ast.Stmt {
	return p.exits.get(block, nil, func() ast.Stmt {
		if i := slices.IndexFunc(block.List, p.returnsByChoice); i >= 0 {
			return block.List[i]
		}
		return nil
	})
}

// returnsByChoice reports whether stmt is an if by which a choice ends the function, and with no error.
func (p *Package) returnsByChoice(stmt ast.Stmt) bool {
	branch, ok := stmt.(*ast.IfStmt)
	if !ok || len(branch.Body.List) == 0 {
		return false
	}
	ret, ok := branch.Body.List[len(branch.Body.List)-1].(*ast.ReturnStmt)
	if !ok {
		return false
	}
	results := p.Enclosing(stmt).Sig.Results()
	canFail := results.Len() > 0 && source.IsError(results.At(results.Len()-1).Type())
	if canFail && (len(ret.Results) == 0 || !p.IsNil(ret.Results[len(ret.Results)-1])) {
		return false
	}
	return p.isChoice(branch.Cond, map[*types.Var]bool{})
}

// lasts reports whether a goroutine waits for something, and so may be there until it is told to end.
func (p *Package) lasts(body source.Callee) bool {
	if body.Func == nil {
		return body.Standard() || p.Effects(body)&Waits != 0
	}
	return source.Find(body.Func.Body, func(n ast.Node) bool {
		loop, isLoop := n.(*ast.ForStmt)
		return (p.Does(n)&Waits != 0 || (isLoop && loop.Init == nil)) && !p.isOptional(n)
	}) != nil
}

// startsLasting reports whether a call starts a goroutine that lasts.
func (p *Package) startsLasting(call *ast.CallExpr) bool {
	isTimer := p.Callee(call.Fun).Short() == "AfterFunc" // its wait comes before its function
	return slices.ContainsFunc(p.Starts(call), func(body ast.Expr) bool { return isTimer || p.lasts(p.Callee(body)) })
}

func (p *Package) isList(e ast.Expr) bool {
	_, count := p.TypeOf(e).Underlying().(*types.Basic)
	return !count
}

// isChoice reports whether e depends on an argument or a setting. It follows local variables to where
// they got their values. An error does not count: nearly each depends on an argument, and is no choice.
func (p *Package) isChoice(e ast.Expr, seen map[*types.Var]bool) bool {
	return p.Refers(e, func(v *types.Var) bool {
		if v.Kind() != types.LocalVar || source.IsError(v.Type()) || seen[v] {
			return v.Kind() == types.ParamVar || p.IsSetting(v)
		}
		seen[v] = true
		return slices.ContainsFunc(p.Values(v), func(value source.Value) bool {
			return value.Expr != nil && p.isChoice(value.Expr, seen)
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
