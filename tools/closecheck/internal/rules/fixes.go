package rules

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// No fix needs an import or a new name, so none can clash with the user's code.

func fix(message string, edits ...analysis.TextEdit) []analysis.SuggestedFix {
	return []analysis.SuggestedFix{{Message: message, TextEdits: edits}}
}

func replace(pos, end token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: pos, End: end, NewText: []byte(text)}
}

// indent is the white space that gofmt puts before n.
func (c *checker) indent(n ast.Node) string {
	return strings.Repeat("\t", c.Fset.PositionFor(n.Pos(), false).Column-1)
}

// after adds a statement below stmt, and below any comment on stmt's line.
func (c *checker) after(stmt ast.Stmt, text string) analysis.TextEdit {
	last := lineOf(c.Fset, stmt.End())
	list := c.Parent(stmt)
	if next := c.next(stmt); next != nil && lineOf(c.Fset, next.Pos()) == last ||
		lineOf(c.Fset, list.End()) == last && list.End() != stmt.End() || last.number == last.file.LineCount() ||
		lineOf(c.Fset, c.Enclosing(stmt).Body.Rbrace) == last {
		return replace(stmt.End(), stmt.End(), "; "+text)
	}
	below := last.file.LineStart(last.number + 1)
	return replace(below, below, c.indent(stmt)+text+"\n")
}

// next returns the statement after stmt in its list, or nil.
func (c *checker) next(stmt ast.Stmt) ast.Stmt {
	var list []ast.Stmt
	switch parent := c.Parent(stmt).(type) {
	case *ast.BlockStmt:
		list = parent.List
	case *ast.CaseClause:
		list = parent.Body
	case *ast.CommClause:
		list = parent.Body
	}
	if i := slices.Index(list, stmt); i >= 0 && i+1 < len(list) {
		return list[i+1]
	}
	return nil
}

// testAt returns the name of f's own test, if it has this method and nothing hides it at pos.
func (c *checker) testAt(f *source.Func, pos token.Pos, method string) (string, bool) {
	t := f.Test()
	if t == nil || known.Method(t.Type(), method) == nil || !c.visible(t, pos) {
		return "", false
	}
	return t.Name(), true
}

func (c *checker) visible(v *types.Var, pos token.Pos) bool {
	_, found := c.Pkg.Scope().Innermost(pos).LookupParent(v.Name(), pos)
	return found == v
}

// succeedsAfter returns the statement after which d's call is sure to have worked.
func (c *checker) succeedsAfter(d duty) ast.Stmt {
	stmt := c.Statement(d.call)
	err, heeded := c.errorOf(d.call)
	w := walk{checker: c, duty: d, err: err}
	checks := func(s ast.Stmt) bool {
		switch s := s.(type) {
		case *ast.IfStmt:
			return s.Else == nil && (s.Init == nil || s == stmt) && w.succeeded(path{hasErr: true}, s.Cond, false) && w.endsPath(s.Body)
		case *ast.ExprStmt:
			return w.demands(s.X) && !strings.HasPrefix(types.ExprString(s.X), "assert.") && (s == stmt || c.Refers(s, source.Is(err)))
		}
		return false
	}
	results := c.Signature(d.call).Results()
	switch plain := c.Parent(d.call) == stmt; {
	case checks(stmt) && heeded:
		return stmt
	case plain && (results.Len() == 0 || !source.IsError(results.At(results.Len()-1).Type())):
		return stmt
	case plain && err != nil && checks(c.next(stmt)):
		return c.next(stmt)
	}
	return nil
}

// cleanUp registers code once d's call has worked, if that can be done safely.
func (c *checker) cleanUp(d duty, message, code string) []analysis.SuggestedFix {
	stmt := c.succeedsAfter(d)
	if stmt == nil || !d.ownVariable() || len(c.Values(d.holder)) != 1 || !c.visible(d.holder, stmt.End()) {
		return nil
	}

	t, ok := c.testAt(d.f, stmt.End(), "Cleanup")
	if !ok || c.InLoop(d.call) && !source.Contains(c.Parent(stmt), d.holder.Pos()) {
		return nil
	}
	// An earlier defer would run before a cleanup, and may take away what this close needs.
	if c.defersBefore(d.f, stmt.Pos()) && !c.runsParallel(d.f) && isRoot(c.Index, d.f) {
		return fix(message, c.after(stmt, "defer func() { "+code+" }()"))
	}
	return fix(message, c.after(stmt, t+".Cleanup(func() { "+code+" })"))
}

func (c *checker) defersBefore(f *source.Func, pos token.Pos) bool {
	return slices.ContainsFunc(defers(f), func(d *ast.DeferStmt) bool { return d.Pos() < pos })
}

func (c *checker) fixUnclosed(d duty) []analysis.SuggestedFix {
	closer := c.Closer(d.typ)
	if closer == nil || d.holder == nil || known.Method(d.holder.Type(), closer.Name()) == nil ||
		closer.Signature().Params().Len() > 0 || !closer.Exported() && closer.Pkg() != c.Pkg {
		return nil
	}
	// Only the standard library is known to allow a second close, and a value that
	// is handed on may have to outlive the test.
	if fate := c.Fate(d.holder); fate&(summary.Lost|summary.Returned) != 0 || fate.Settles() && !c.Callee(d.call.Fun).Standard() {
		return nil
	}
	return c.cleanUp(d, "Close it when the test ends", discard(closer.Signature())+d.holder.Name()+"."+closer.Name()+"()")
}

// discard is the left side of an assignment that drops a function's results.
func discard(sig *types.Signature) string {
	if sig.Results().Len() == 0 {
		return ""
	}
	return strings.Repeat("_, ", sig.Results().Len()-1) + "_ = "
}

// wait is a statement that reaps the process that e, a command or a process,
// stands for. A command's Wait also waits for its streams to end, which a
// surviving grandchild can put off for ever.
func (c *checker) wait(e ast.Expr) string {
	text := types.ExprString(e)
	if known.TypeName(c.TypeOf(e)) == "os.Process" {
		return "_, _ = " + text + ".Wait()"
	}
	for selector := range c.Selections {
		if name := selector.Sel.Name; (name == "Stdin" || name == "Stdout" || name == "Stderr") && known.IsProcess(c.TypeOf(selector.X)) {
			return "_, _ = " + text + ".Process.Wait()"
		}
	}
	return "_ = " + text + ".Wait()"
}

func (c *checker) fixStarted(d duty) []analysis.SuggestedFix {
	if !d.started || d.holder == nil {
		return nil
	}
	return c.cleanUp(d, "End the process when the test ends", fmt.Sprintf("_ = %s.Process.Kill(); %s", d.holder.Name(), c.wait(d.value)))
}

// fixKilled waits after a Kill. Any other signal can be ignored, and a wait for
// it could hang.
func (c *checker) fixKilled(d duty, kills []ast.Expr) []analysis.SuggestedFix {
	if len(kills) != 1 {
		return nil
	}
	process := kills[0]
	if selector, ok := c.Parent(process).(*ast.SelectorExpr); ok && selector.Sel.Name == "Process" {
		process = selector
	}
	selector, ok := c.Parent(process).(*ast.SelectorExpr)
	if !ok || selector.Sel.Name != "Kill" || c.Called(selector) == nil || c.Root(kills[0]) == nil {
		return nil
	}
	const message = "Wait for the killed process"
	kill, wait := c.Called(selector), c.wait(kills[0])
	switch stmt := c.Statement(kill).(type) {
	case *ast.ExprStmt, *ast.AssignStmt:
		if c.Parent(kill) == stmt {
			return fix(message, c.after(stmt, wait))
		}
	case *ast.DeferStmt:
		if stmt.Call == kill && d.ownVariable() && len(c.Values(d.holder)) == 1 {
			return fix(message, replace(kill.Pos(), kill.End(), fmt.Sprintf("func() { _ = %s; %s }()", types.ExprString(kill), wait)))
		}
	}
	return nil
}

func (c *checker) fixLate(f *source.Func, late summary.Late) []analysis.SuggestedFix {
	stmt := c.Statement(late.Call)
	t, ok := c.testAt(f, stmt.Pos(), "TempDir")
	if !ok {
		return nil
	}
	text := t + ".TempDir() // registers the removal first, so that it runs last\n" + c.indent(stmt)
	return fix("Call TempDir before the cleanup is registered", replace(stmt.Pos(), stmt.Pos(), text))
}

// fixDefer turns a defer into a cleanup. The operands are then read later, so
// they must be variables that never change.
func (c *checker) fixDefer(f *source.Func, stmt *ast.DeferStmt) []analysis.SuggestedFix {
	t, ok := c.testAt(f, stmt.Pos(), "Cleanup")
	sig := c.Signature(stmt.Call)
	if !ok || sig == nil {
		return nil
	}
	const message = "Use Cleanup, which waits for subtests"
	if literal, ok := stmt.Call.Fun.(*ast.FuncLit); ok {
		if sig.Params().Len()+sig.Results().Len() > 0 {
			return nil
		}
		return fix(message, replace(stmt.Pos(), literal.Pos(), t+".Cleanup("), replace(literal.End(), stmt.End(), ")"))
	}
	for n := range ast.Preorder(stmt.Call) {
		if _, isCall := n.(*ast.CallExpr); isCall && n != stmt.Call {
			return nil
		}
	}
	if c.Refers(stmt.Call, func(v *types.Var) bool { return len(c.Values(v)) > 1 }) {
		return nil
	}
	return fix(message, replace(stmt.Pos(), stmt.Call.Pos(), t+".Cleanup(func() { "+discard(sig)), replace(stmt.End(), stmt.End(), " })"))
}
