package rules

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/cfg"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// An exit is a place where a duty is left undone.
type exit struct {
	pos  token.Pos
	kind exitKind
}

// Of several exits, the one with the lowest kind is reported.
type exitKind int

const (
	passing exitKind = iota
	overwritten
	failing
	never // no code at all closes the field or outer variable at pos
)

// A path is what is known at a point on the way from the opening call.
type path struct {
	block  *cfg.Block
	open   bool // the call is known to have succeeded; many tests expect it to fail
	hasErr bool // the error's variable still holds the call's error
	failed bool
	killed bool
	remote bool // it needs an error from a call that is not the value's own, and that may never give one
	own    bool // it needs an error from one of the value's own methods
}

// A walk follows every path from one duty's call.
type walk struct {
	*checker
	duty
	err      *types.Var
	mentions []ast.Expr
	seen     map[path]bool
	exits    []exit
	settled  bool // on some path
}

// search returns the exit that is most worth reporting.
func (c *checker) search(d duty) (exit, bool) {
	w := &walk{checker: c, duty: d, seen: map[path]bool{}}
	if d.holder != nil {
		outside := func(e ast.Expr) bool { return !source.Contains(d.f.Body, e.Pos()) }
		w.mentions = slices.DeleteFunc(slices.Clone(c.Mentions(d.holder)), outside)
	}
	err, checked := c.errorOf(d.call)
	w.err = err
	for _, block := range cfg.New(d.f.Body, w.mayReturn).Blocks {
		at := slices.IndexFunc(block.Nodes, func(n ast.Node) bool { return source.Contains(n, d.call.Pos()) })
		if at < 0 || !block.Live {
			continue
		}
		start := path{block: block, hasErr: err != nil}
		// With its value and its error both dropped, a call may be there to fail.
		valueDropped := d.holder == nil && !d.started && c.Signature(d.call).Results().Len() != 1
		start.open = (!checked && !valueDropped) || w.requiresNoError(c.Parent(d.call))
		if ret, ok := block.Nodes[at].(*ast.ReturnStmt); ok && d.started {
			return exit{pos: ret.Pos()}, true
		}
		w.follow(start, at+1)
	}
	// Where nothing closes the value and the test always fails, it expected no value.
	exits := slices.DeleteFunc(w.exits, func(e exit) bool { return e.kind == failing && !w.settled })
	if len(exits) == 0 {
		return exit{}, false
	}
	return slices.MinFunc(exits, func(a, b exit) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.pos, b.pos))
	}), true
}

func (w *walk) follow(p path, from int) {
	for _, n := range p.block.Nodes[from:] {
		if !w.step(&p, n) {
			return
		}
	}
	for i, next := range p.block.Succs {
		q := p
		q.block = next
		if cond := condition(p.block); cond != nil {
			if w.absent(p, cond, i == 0) {
				continue
			}
			q.open = q.open || w.succeeded(p, cond, i == 0)
			if call := w.checkedCall(cond); call != nil && i == 0 {
				isOwn := w.Var(w.Callee(call.Fun).Recv) == w.holder
				q.own = q.own || isOwn
				q.remote = q.remote || !isOwn
			}
		}
		if w.mayRun(next) {
			w.settled = true
		} else if !w.seen[q] {
			w.seen[q] = true
			w.follow(q, 0)
		}
	}
}

func condition(block *cfg.Block) ast.Expr {
	if len(block.Succs) != 2 || len(block.Nodes) == 0 {
		return nil
	}
	cond, _ := block.Nodes[len(block.Nodes)-1].(ast.Expr)
	return cond
}

// step takes a path through one node, and reports whether it goes on.
func (w *walk) step(p *path, n ast.Node) bool {
	if w.settles(n) {
		w.settled = true
		return false
	}
	for _, mention := range w.mentions {
		if !source.Contains(n, mention.Pos()) {
			continue
		}
		if _, assigned := w.Assigned(mention); assigned {
			if w.Enclosing(mention) == w.f && !w.started && !source.Contains(n, w.call.Pos()) {
				w.leave(*p, n.Pos(), overwritten)
			}
			if !source.Contains(n, w.call.Pos()) {
				return false
			}
		}
		_, selected := w.Parent(mention).(*ast.SelectorExpr)
		_, deferred := n.(*ast.DeferStmt)
		killed := w.Use(mention)&summary.Killed != 0
		// Code that uses the value, and does more than compare it, expects the call to have succeeded.
		used := !w.started && !w.isComparison(mention) && (selected || (!p.hasErr && w.err == nil))
		if killed || used {
			p.open = true
		}
		if killed && !deferred && w.Enclosing(mention) == w.f {
			p.killed = true
		}
	}
	switch n := n.(type) {
	case *ast.ReturnStmt:
		if last := len(n.Results) - 1; last >= 0 && !w.IsNil(n.Results[last]) && w.isFailure(n) {
			p.failed = true
		}
		w.leave(*p, n.Pos(), passing)
		return false
	case *ast.ExprStmt:
		if call, ok := n.X.(*ast.CallExpr); ok {
			p.open = p.open || (p.hasErr && w.requiresNoError(call) && w.Refers(call, source.Is(w.err)))
			p.failed = p.failed || w.fails(call)
			if w.endsTest(call) {
				w.leave(*p, n.Pos(), passing)
			}
		}
	case *ast.AssignStmt:
		p.hasErr = p.hasErr && !slices.ContainsFunc(n.Lhs, func(e ast.Expr) bool { return w.Var(e) == w.err })
	}
	return true
}

// isFailure reports whether a return that gives an error is an early one.
func (w *walk) isFailure(ret *ast.ReturnStmt) bool {
	results := w.f.Sig.Results()
	return source.IsError(results.At(results.Len()-1).Type()) && w.Parent(ret) != w.f.Body
}

func (w *walk) leave(p path, pos token.Pos, kind exitKind) {
	switch {
	case !p.open, p.failed && p.remote:
	case !p.failed || p.killed:
		w.exits = append(w.exits, exit{pos, kind})
	case !p.own: // a plain assertion fails only once the tested code is broken
	// A descriptor that a failed test drops harms nothing else, and nearly every
	// test of a process can fail between its Start and its Wait.
	case w.holds != known.Descriptor && w.holds != known.Process:
		w.exits = append(w.exits, exit{pos, failing})
	}
}

func (w *walk) settles(n ast.Node) bool {
	return slices.ContainsFunc(w.mentions, func(mention ast.Expr) bool {
		return source.Contains(n, mention.Pos()) && w.Use(mention).Settles()
	})
}

// mayRun reports whether a block comes after a statement with a close that the
// graph can skip, but the program perhaps cannot: a loop, a switch, or an if
// whose condition is tested elsewhere too.
func (w *walk) mayRun(block *cfg.Block) bool {
	if block.Stmt == nil || source.Contains(block.Stmt, w.call.Pos()) {
		return false
	}
	switch block.Kind {
	case cfg.KindForDone, cfg.KindRangeDone, cfg.KindSwitchDone:
		return w.settles(block.Stmt)
	case cfg.KindIfDone:
		stmt := block.Stmt.(*ast.IfStmt)
		return w.settles(stmt) && !w.endsPath(stmt.Body) && w.correlated(stmt)
	}
	return false
}

func (w *walk) endsPath(body *ast.BlockStmt) bool {
	if len(body.List) == 0 {
		return false
	}
	switch last := body.List[len(body.List)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.ExprStmt:
		call, ok := last.X.(*ast.CallExpr)
		return ok && !w.mayReturn(call)
	}
	return false
}

func (w *walk) correlated(stmt *ast.IfStmt) bool {
	return w.Refers(stmt.Cond, func(v *types.Var) bool {
		return slices.ContainsFunc(w.Mentions(v), func(mention ast.Expr) bool {
			return source.Contains(w.f.Body, mention.Pos()) && !source.Contains(stmt, mention.Pos())
		})
	})
}

// comparesNil reports whether cond, by having this value, shows that a variable
// is or is not nil in a way for which proves is true.
func (w *walk) comparesNil(cond ast.Expr, value bool, proves func(v *types.Var, isNil bool) bool) bool {
	switch cond := ast.Unparen(cond).(type) {
	case *ast.UnaryExpr:
		return cond.Op == token.NOT && w.comparesNil(cond.X, !value, proves)
	case *ast.BinaryExpr:
		switch {
		case cond.Op == token.LAND && value, cond.Op == token.LOR && !value:
			return w.comparesNil(cond.X, value, proves) || w.comparesNil(cond.Y, value, proves)
		case cond.Op == token.LAND, cond.Op == token.LOR:
			return w.comparesNil(cond.X, value, proves) && w.comparesNil(cond.Y, value, proves)
		case (cond.Op == token.EQL || cond.Op == token.NEQ) && w.IsNil(cond.Y):
			return w.Var(cond.X) != nil && proves(w.Var(cond.X), value == (cond.Op == token.EQL))
		case (cond.Op == token.EQL || cond.Op == token.NEQ) && w.IsNil(cond.X):
			return w.Var(cond.Y) != nil && proves(w.Var(cond.Y), value == (cond.Op == token.EQL))
		}
	}
	return false
}

// absent reports whether there is nothing to close once cond has this value.
func (w *walk) absent(p path, cond ast.Expr, value bool) bool {
	if w.requiresNoError(ast.Unparen(cond)) && p.hasErr && w.Refers(cond, source.Is(w.err)) {
		return !value
	}
	return w.comparesNil(cond, value, func(v *types.Var, isNil bool) bool {
		if isNil {
			return v == w.holder || v.Name() == "Process" // as in cmd.Process == nil
		}
		return p.hasErr && v == w.err
	})
}

// succeeded reports whether a path has just passed the usual check of the error.
func (w *walk) succeeded(p path, cond ast.Expr, value bool) bool {
	if binary, ok := cond.(*ast.BinaryExpr); ok && binary.X == w.call {
		return binary.Op == token.NEQ && !value
	}
	errIsNil := func(v *types.Var, isNil bool) bool { return isNil && v == w.err }
	return p.hasErr && !value && w.comparesNil(cond, false, errIsNil)
}

// checkedCall returns the call whose error cond tests, or nil.
func (w *walk) checkedCall(cond ast.Expr) *ast.CallExpr {
	stmt, ok := w.Parent(cond).(*ast.IfStmt)
	if !ok {
		return nil
	}
	return w.FailedCall(stmt)
}

// requiresNoError reports whether n is a call that fails the test if given an error.
func (c *checker) requiresNoError(n ast.Node) bool {
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return false
	}
	name := strings.ToLower(types.ExprString(call.Fun))
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "noerror", "noerrorf", "noerr", "nil", "nilerror", "must", "ok", "check", "checkerr", "require_noerror":
		return true
	}
	return false
}

func (w *walk) fails(call *ast.CallExpr) bool {
	name := w.TestMethod(call)
	if w.TakesTest(call) {
		return known.HasWord(w.Callee(call.Fun).Short(), "fatal", "fatalf", "fail", "failf")
	}
	return known.HasWord(name, "fatal", "fatalf", "error", "errorf", "fail")
}

func (w *walk) endsTest(call *ast.CallExpr) bool {
	return slices.Contains([]string{"Fatal", "Fatalf", "FailNow", "Skip", "Skipf", "SkipNow"}, w.TestMethod(call))
}

func (w *walk) mayReturn(call *ast.CallExpr) bool {
	return !w.endsTest(call) && w.Builtin(call) != "panic" && !known.Exits(w.Callee(call.Fun).Name())
}
