package rules

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// detached applies the rule of that name.
func (c *checker) detached() {
	// A program's own goroutines may well be meant to last as long as it does.
	if c.Pkg.Name() == "main" || slices.Contains(strings.Split(c.Pkg.Path(), "/"), "cmd") {
		return
	}
	for _, w := range c.workers() {
		top := w.starter.Top()
		if w.timer || top.InTest || top.Obj == nil || top.Obj.Name() == "init" {
			continue
		}
		if c.Effects(w.body)&summary.ChangesDir == 0 || c.endsProcess(w) {
			continue
		}
		signals := slices.DeleteFunc(c.endSignals(w), func(v *types.Var) bool { return !c.awaited(v) })
		if len(signals) == 0 && c.hasCloser(w) {
			continue // unjoined knows what the closer's locks prevent
		}
		write := c.lateWrite(w, stop{}, summary.ChangesDir)
		if write == nil {
			continue
		}
		message := "nothing can wait for this goroutine, which writes at " + c.place(write.Pos())
		if len(signals) > 0 {
			exit := c.abandons(w, signals)
			if exit == nil {
				continue
			}
			message = fmt.Sprintf("once %s gives up at %s, %s", top.Obj.Name(), c.place(exit.Pos()), message)
		}
		c.add(finding{"detached", w.start, message, write.Pos(), "this can run after the caller has finished", nil})
	}
}

func (c *checker) hasCloser(w worker) bool {
	return slices.ContainsFunc(c.Funcs, func(f *source.Func) bool {
		return (c.IsCloser(f.Obj) || c.isReturnedCloser(f)) && c.owns(f, w)
	})
}

// abandons returns the case of a select by which the starter returns without
// the worker, if that select is the only place to hear the worker's signals.
func (c *checker) abandons(w worker, signals []*types.Var) ast.Node {
	channel := signals[0]
	isOther := func(v *types.Var) bool { return v != channel }
	if !w.starter.Local(channel) || slices.ContainsFunc(signals, isOther) || len(c.links().class(channel)) > 1 {
		return nil
	}
	var heard []ast.Expr
	for _, mention := range c.Mentions(channel) {
		if mention.Pos() != channel.Pos() && !source.Contains(w.start, mention.Pos()) {
			heard = append(heard, mention)
		}
	}
	if len(heard) != 1 || c.Enclosing(heard[0]) != w.starter {
		return nil
	}
	own := c.commClause(heard[0])
	if own == nil {
		return nil
	}
	for _, stmt := range c.Parent(own).(*ast.BlockStmt).List {
		clause := stmt.(*ast.CommClause)
		if clause != own && clause.Comm != nil && c.returnsAtOnce(clause) {
			return clause
		}
	}
	return nil
}

// commClause returns the case of a select in whose head n is, or nil.
func (c *checker) commClause(n ast.Node) *ast.CommClause {
	for outer := range c.Ancestors(n) {
		if clause, ok := outer.(*ast.CommClause); ok && n.Pos() < clause.Colon {
			return clause
		}
	}
	return nil
}

func (c *checker) returnsAtOnce(clause *ast.CommClause) bool {
	returns := slices.ContainsFunc(clause.Body, func(stmt ast.Stmt) bool {
		_, ok := stmt.(*ast.ReturnStmt)
		return ok
	})
	waits := func(n ast.Node) bool { return n.Pos() > clause.Colon && c.Does(n)&summary.Waits != 0 }
	return returns && source.Find(clause, waits) == nil
}
