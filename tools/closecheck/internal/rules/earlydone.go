package rules

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// earlyDone applies the rule earlydone.
func (c *checker) earlyDone() {
	for _, w := range c.workers() {
		if done, effect := c.doneTooEarly(w); done != nil {
			message := fmt.Sprintf("%s comes before the goroutine's last effect at %s, so a wait can end without that",
				types.ExprString(done), c.place(effect.Pos()))
			c.add(finding{"earlydone", done, message, effect.Pos(), "this runs afterwards", nil})
		}
	}
}

// doneTooEarly returns a Done or a close that stands for the worker's end, and an effect that follows it.
func (c *checker) doneTooEarly(w worker) (*ast.CallExpr, ast.Node) {
	f := w.body.Func
	if f == nil || w.grouped {
		return nil, nil
	}
	for _, done := range f.Calls {
		group := c.endMarker(done)
		if group == nil || c.InLoop(done) || !c.awaited(group) {
			continue
		}
		if !c.deferred(done) && !c.followsWork(f, done, group) {
			continue
		}
		if effect := c.lastEffect(f, c.afterDone(f, done)); effect != nil {
			return done, effect
		}
	}
	return nil, nil
}

// endMarker returns the WaitGroup that a call counts down, or the channel with no values that it closes, or nil.
// Only a deferred close is sure to stand for the end.
func (c *checker) endMarker(call *ast.CallExpr) *types.Var {
	if callee := c.Callee(call.Fun); callee.Name() == "sync.WaitGroup.Done" {
		return c.Var(callee.Recv)
	}
	if c.Builtin(call) != "close" || !c.deferred(call) {
		return nil
	}
	channel, ok := c.TypeOf(call.Args[0]).Underlying().(*types.Chan)
	if !ok || !types.Identical(channel.Elem(), types.NewStruct(nil, nil)) {
		return nil
	}
	return c.Var(call.Args[0])
}

// followsWork reports whether a Done means "finished". One at the top of a goroutine means "started".
func (c *checker) followsWork(f *source.Func, done *ast.CallExpr, group *types.Var) bool {
	if known.HasWord(group.Name(), "start", "started", "starting", "ready", "running", "begin", "init", "barrier") {
		return false
	}
	return source.Find(f.Body, func(n ast.Node) bool {
		call, isCall := n.(*ast.CallExpr)
		works := c.Own(n)&summary.Waits != 0 || (isCall && !c.isQuiet(call) && !c.isBookkeeping(call))
		return works && n.End() <= done.Pos()
	}) != nil
}

// afterDone returns the code that runs after a Done, with the deferred calls.
func (c *checker) afterDone(f *source.Func, done *ast.CallExpr) []ast.Node {
	var code []ast.Node
	if !c.deferred(done) {
		code = c.After(done)
	}
	for _, stmt := range defers(f) {
		if stmt.End() > done.Pos() {
			continue
		}
		if literal, ok := stmt.Call.Fun.(*ast.FuncLit); ok {
			code = append(code, literal.Body)
		} else {
			code = append(code, stmt.Call)
		}
	}
	return code
}

// lastEffect returns an effect in code that whoever waits would expect to see.
// It returns nil if the code is a further job, or tells of its own end.
func (c *checker) lastEffect(f *source.Func, code []ast.Node) ast.Node {
	var effect ast.Node
	for _, part := range code {
		if source.Find(part, c.isFurtherJob) != nil {
			return nil
		}
		if effect == nil {
			effect = source.Find(part, func(n ast.Node) bool { return c.isEffect(f, n) })
		}
	}
	return effect
}

func (c *checker) isFurtherJob(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ForStmt, *ast.SelectStmt, *ast.GoStmt:
		return true
	case *ast.CallExpr:
		// A panic is not the way that the goroutine is meant to end.
		if c.Builtin(n) == "recover" || c.Callee(n.Fun).Name() == "time.Sleep" {
			return true
		}
		if !c.isOutput(n) && !c.isQuiet(n) && !c.isBookkeeping(n) {
			return true
		}
	}
	return c.Does(n)&(summary.Waits|summary.Announces) != 0
}

func (c *checker) isEffect(f *source.Func, n ast.Node) bool {
	if call, ok := n.(*ast.CallExpr); ok {
		callee := c.Callee(call.Fun)
		atomic := strings.HasPrefix(callee.Name(), "sync/atomic.")
		stores := atomic && known.HasWord(callee.Short(), "add", "store", "swap")
		return stores || c.isOutput(call) || c.failsTest(call)
	}
	return c.setsShared(f, n)
}

// isOutput reports whether a call logs to a test, or writes or closes a file.
func (c *checker) isOutput(call *ast.CallExpr) bool {
	return c.Does(call)&(summary.Writes|summary.Logs) != 0 || c.Callee(call.Fun).Name() == "os.File.Close"
}

// isBookkeeping reports whether the call is to an atomic or a mutex.
func (c *checker) isBookkeeping(call *ast.CallExpr) bool {
	name := c.Callee(call.Fun).Name()
	return slices.ContainsFunc([]string{"sync/atomic.", "sync.Mutex.", "sync.RWMutex."}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// setsShared reports whether n assigns to something other than f's own variables.
func (c *checker) setsShared(f *source.Func, n ast.Node) bool {
	var targets []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		targets = n.Lhs
	case *ast.IncDecStmt:
		targets = []ast.Expr{n.X}
	}
	return slices.ContainsFunc(targets, func(target ast.Expr) bool {
		v := c.Root(target)
		_, whole := target.(*ast.Ident)
		return v != nil && !f.Local(v) && (!whole || !f.Declares(v))
	})
}

// waitsOn returns the selectors of Wait on a group.
func (c *checker) waitsOn(group *types.Var) []ast.Node {
	var waits []ast.Node
	for _, alias := range c.links().class(group) {
		for _, mention := range c.Mentions(alias) {
			if selector, ok := c.Parent(mention).(*ast.SelectorExpr); ok && selector.Sel.Name == "Wait" {
				waits = append(waits, selector)
			}
		}
	}
	return waits
}
