package rules

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// refusals applies the rule refusal.
func (c *checker) refusals() {
	for _, f := range c.Funcs {
		for _, call := range f.Calls {
			callee := c.Callee(call.Fun)
			name, ok := strings.CutPrefix(callee.Name(), known.Quiesce+".")
			if !ok || callee.Recv == nil {
				continue
			}
			outcome := c.loss(name, call)
			vital := name == "Owner.Enter"
			if outcome == "" || !c.ignores(call, vital) || c.isNew(f, call, callee.Recv, vital) {
				continue
			}
			other := call.Pos()
			if owner := c.Var(callee.Recv); owner != nil && owner.Pkg() == c.Pkg {
				other = owner.Pos()
			}
			message := "the error of " + types.ExprString(call.Fun) + " is ignored: once closing has begun, " + outcome
			c.add(finding{"refusal", call, message, other, "this refuses new work once it is closing", nil})
		}
	}
}

// loss says what is lost if a method refuses this call, or "" for nothing.
// Owner.Defer releases its resource all the same, and closing would have
// cancelled a timer or ended a process that had been accepted.
func (c *checker) loss(method string, call *ast.CallExpr) string {
	switch method {
	case "Owner.Enter":
		return "Close does not wait for what follows"
	case "Queue.Submit":
		return "the job is never done"
	case "Owner.Go", "Owner.Setup", "Owner.Drain":
		if c.hasDuty(call.Args[len(call.Args)-1]) {
			return "the function never runs"
		}
	case "Owner.Start", "Owner.Child", "Owner.OpenDir", "Owner.Debounce", "Owner.AfterFunc", "Owner.Every":
		if result := c.Holder(call, 0); result != nil && !slices.ContainsFunc(c.Mentions(result), c.isComparison) {
			return "the result is nil"
		}
	}
	return ""
}

// hasDuty reports whether a function has something to do even if its context has
// ended: a caller's job, a write, an answer, or the close of what it was handed.
func (c *checker) hasDuty(fun ast.Expr) bool {
	work := c.Callee(fun)
	if work.Func == nil {
		return c.isCallersJob(fun) || c.Effects(work)&(summary.Writes|summary.Waits) == summary.Writes
	}
	for _, call := range work.Func.Calls {
		callee := c.Callee(call.Fun)
		handed := c.Root(callee.Recv)
		closes := c.IsCloser(callee.Obj) && handed != nil && !work.Func.Declares(handed)
		if closes || c.countsDown(call) || c.Builtin(call) == "close" {
			return true
		}
	}
	// A loop that waits for events would have ended at once.
	if slices.ContainsFunc(c.reach(work.Func), c.serves) {
		return false
	}
	for n := range source.Nodes(work.Func.Body) {
		if call, ok := n.(*ast.CallExpr); ok && c.isCallersJob(call.Fun) {
			return true
		}
		if _, sends := n.(*ast.SendStmt); sends && !c.inSelect(n) {
			return true
		}
	}
	return c.Effects(work)&summary.Writes != 0
}

func (c *checker) isCallersJob(fun ast.Expr) bool {
	v := c.Var(fun)
	return v != nil && v.Kind() == types.ParamVar
}

// serves reports whether f has a loop that waits for a channel.
func (c *checker) serves(f *source.Func) bool {
	for n := range source.Nodes(f.Body) {
		_, ranges := n.(*ast.RangeStmt)
		if c.Own(n)&summary.Waits != 0 && (ranges || c.InLoop(n)) {
			return true
		}
	}
	return false
}

func (c *checker) inSelect(n ast.Node) bool {
	clause, ok := c.Parent(n).(*ast.CommClause)
	return ok && clause.Comm == n
}

// ignores reports whether the call's error is dropped. Assigning all results to
// blanks says that this is meant, which will do unless the error is vital.
func (c *checker) ignores(call *ast.CallExpr, vital bool) bool {
	switch c.Parent(call).(type) {
	case *ast.ExprStmt, *ast.GoStmt, *ast.DeferStmt:
		return true
	}
	last := c.Signature(call).Results().Len() - 1
	return isBlank(c.Target(call, last)) && (vital || !isBlank(c.Target(call, 0)))
}

func isBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// isNew reports whether f has just made the owner, and has not begun to close it.
// Such an owner has accepted nothing that it could lose. If lasting is set, its
// context must also be one that does not end meanwhile.
func (c *checker) isNew(f *source.Func, call *ast.CallExpr, owner ast.Expr, lasting bool) bool {
	v := c.Var(owner)
	if v == nil {
		return false
	}
	made := false
	for _, mention := range c.Mentions(v) {
		if c.Enclosing(mention) != f || mention.Pos() > call.Pos() {
			continue
		}
		if value, ok := c.Assigned(mention); ok {
			made = c.makesOwner(value.Expr, lasting)
		}
		if selector, ok := c.Parent(mention).(*ast.SelectorExpr); ok && c.IsCloser(c.Callee(selector).Obj) &&
			c.Called(selector) != nil && !c.deferred(c.Called(selector)) {
			made = false
		}
	}
	return made
}

func (c *checker) makesOwner(e ast.Expr, lasting bool) bool {
	// As in "o := quiesce.New(ctx); s := &Server{owner: o}".
	if v := c.Var(e); v != nil && v.Kind() == types.LocalVar && len(c.Values(v)) == 1 {
		e = c.Values(v)[0].Expr
	}
	call, ok := e.(*ast.CallExpr)
	if !ok {
		return false
	}
	name := c.Callee(call.Fun).Name()
	if name != known.Quiesce+".New" {
		return name == known.Quiesce+"/quiescetest.New"
	}
	if !lasting {
		return true
	}
	ctx, ok := call.Args[0].(*ast.CallExpr)
	return ok && (c.TestMethod(ctx) == "Context" ||
		slices.Contains([]string{"context.Background", "context.TODO", "context.WithoutCancel"}, c.Callee(ctx.Fun).Name()))
}
