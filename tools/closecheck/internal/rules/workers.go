package rules

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// A worker is a goroutine or a timer's callback.
type worker struct {
	starter *source.Func
	start   *ast.CallExpr
	body    source.Callee
	timer   bool
	grouped bool // a call such as wg.Go starts it, and so can count it
}

func (c *checker) findWorkers() []worker {
	var all []worker
	for _, f := range c.Funcs {
		for _, call := range f.Calls {
			_, plain := c.Parent(call).(*ast.GoStmt)
			callee := c.Callee(call.Fun)
			for _, started := range c.Starts(call) {
				all = append(all, worker{
					starter: f, start: call, body: c.Callee(started),
					timer:   !plain && callee.Short() == "AfterFunc",
					grouped: !plain && len(c.Spawns(callee)) == 0 && callee.Name() != "time.AfterFunc",
				})
			}
		}
	}
	return all
}

// reach returns the bodies in this package that run when f, which may be nil, does.
func (c *checker) reach(f *source.Func) []*source.Func {
	if f == nil {
		return nil
	}
	all := []*source.Func{f}
	for i := 0; i < len(all); i++ {
		for _, call := range all[i].Calls {
			for _, callee := range c.Runs(call) {
				if callee.Func != nil && !slices.Contains(all, callee.Func) {
					all = append(all, callee.Func)
				}
			}
		}
	}
	return all
}

// reaches reports whether the worker can make a call for which match is true.
func (c *checker) reaches(w worker, match func(*ast.CallExpr) bool) bool {
	return slices.ContainsFunc(c.reach(w.body.Func), func(f *source.Func) bool {
		return slices.ContainsFunc(f.Calls, match)
	})
}

// endsProcess reports whether the worker serves the whole process, as one that
// handles signals does. Nothing is meant to outlast it.
func (c *checker) endsProcess(w worker) bool {
	if w.body.Func == nil {
		return false
	}
	hasSignals := c.Refers(w.body.Func.Body, func(v *types.Var) bool {
		channel, ok := v.Type().Underlying().(*types.Chan)
		return ok && known.TypeName(channel.Elem()) == "os.Signal"
	})
	return hasSignals || slices.ContainsFunc(w.body.Func.Calls, func(call *ast.CallExpr) bool {
		return c.Parent(c.Statement(call)) == w.body.Func.Body && known.Exits(c.Callee(call.Fun).Name())
	})
}

// mayBeJoined reports whether anything could be waiting for the worker's end:
// the closer, the starter, or a user through another method.
func (c *checker) mayBeJoined(w worker, stop stop) bool {
	announces := w.grouped || c.Effects(w.body)&summary.Announces != 0
	if stop.waits && (announces || stop.polls) {
		return true
	}
	usesDelegate := func(call *ast.CallExpr) bool {
		return slices.Contains(stop.delegates, c.Var(c.Callee(call.Fun).Recv))
	}
	return c.reaches(w, usesDelegate) || slices.ContainsFunc(c.endSignals(w), c.awaited)
}

// endSignals returns the channels and groups by which the worker can tell of its
// end. A nil stands for a way that cannot be followed, such as a callback.
func (c *checker) endSignals(w worker) []*types.Var {
	var signals []*types.Var
	if w.grouped {
		signals = append(signals, c.Var(c.Callee(w.start.Fun).Recv))
	}
	if w.body.Func == nil {
		if c.Effects(w.body)&summary.Announces != 0 {
			signals = append(signals, nil)
		}
		return signals
	}
	// A Done counts wherever it is: one in a loop lets someone wait for each job.
	for _, f := range c.reach(w.body.Func) {
		for _, call := range f.Calls {
			group := c.Var(c.Callee(call.Fun).Recv)
			private := f.Top() != w.starter.Top() && f.Top().Local(group)
			if c.countsDown(call) && !private {
				signals = append(signals, group)
			}
		}
	}
	return append(signals, c.lastSignals(w.body.Func)...)
}

// lastSignals returns the other signals that body can give on its way out, itself or through calls.
func (c *checker) lastSignals(body *source.Func) []*types.Var {
	var signals []*types.Var
	bodies := []*source.Func{body}
	for i := 0; i < len(bodies); i++ {
		for n := range source.Nodes(bodies[i].Body) {
			call, isCall := n.(*ast.CallExpr)
			if c.Own(n) == 0 || (isCall && c.countsDown(call)) || !c.mayBeLast(n) {
				continue
			}
			if v, ok := c.signalsEnd(bodies[i], n); ok {
				signals = append(signals, v)
			}
			if !isCall {
				continue
			}
			for _, callee := range c.Runs(call) {
				if callee.Func != nil && !slices.Contains(bodies, callee.Func) {
					bodies = append(bodies, callee.Func)
				}
			}
		}
	}
	return signals
}

func (c *checker) countsDown(call *ast.CallExpr) bool {
	return c.Callee(call.Fun).Short() == "Done" && c.Own(call)&summary.Announces != 0
}

// mayBeLast reports whether n can run without its function going round a loop afterwards.
func (c *checker) mayBeLast(n ast.Node) bool {
	if call, ok := n.(*ast.CallExpr); ok && c.deferred(call) {
		return true
	}
	return !slices.ContainsFunc(c.After(n), func(next ast.Node) bool { return source.Contains(next, n.Pos()) })
}

// signalsEnd reports whether n, in f, can tell of a goroutine's end, and through which variable.
func (c *checker) signalsEnd(f *source.Func, n ast.Node) (*types.Var, bool) {
	switch n := n.(type) {
	case *ast.SendStmt:
		return c.Var(n.Chan), true
	case *ast.CallExpr:
		callee := c.Callee(n.Fun)
		switch {
		case c.Builtin(n) == "close":
			return c.Var(n.Args[0]), true
		case callee.Short() == "Unlock" || callee.Short() == "RUnlock":
			// Whoever takes the lock next waits for a goroutine that was handed it.
			return nil, !slices.ContainsFunc(f.Top().Calls, c.locks) || (f.Outer != nil && c.isHandedLock(f))
		case known.TypeName(c.TypeOf(callee.Recv)) == "io.PipeWriter":
			return nil, true
		case callee.Func == nil:
			return nil, (c.Own(n)|c.Effects(callee))&summary.Announces != 0
		}
	}
	return nil, false
}

func (c *checker) locks(call *ast.CallExpr) bool {
	return known.HasWord(c.Callee(call.Fun).Short(), "lock")
}

func (c *checker) isHandedLock(f *source.Func) bool {
	_, started := c.Parent(c.Parent(f.Node)).(*ast.GoStmt)
	return started && !slices.ContainsFunc(f.Calls, c.locks)
}

// awaited reports whether a channel or a group has a use besides telling. A nil may have.
func (c *checker) awaited(v *types.Var) bool {
	if v == nil {
		return true
	}
	for _, alias := range c.links().class(v) {
		if alias.Exported() || alias.Pkg() != c.Pkg || c.isFromOutside(alias) {
			return true
		}
		for _, mention := range c.Mentions(alias) {
			_, assigned := c.Assigned(mention)
			// A test can wait on an unexported field, but the package's users cannot.
			onlyForTests := c.InTestFile(mention.Pos()) && !c.InTestFile(alias.Pos())
			if assigned || c.Holder(mention, 0) != nil || onlyForTests {
				continue
			}
			switch parent := c.Parent(mention).(type) {
			case *ast.Field, *ast.ValueSpec, *ast.SendStmt, *ast.BinaryExpr:
			case *ast.SelectorExpr:
				telling := []string{"Add", "Done", "Go", "TryGo", "AfterFunc", "Stop", "SetLimit"}
				if !slices.Contains(telling, parent.Sel.Name) {
					return true
				}
			case *ast.CallExpr:
				if c.Builtin(parent) == "" && c.Callee(parent.Fun).Func == nil {
					return true
				}
			default:
				return true
			}
		}
	}
	return false
}

// isFromOutside reports whether v is a parameter whose arguments are not all linked to it.
func (c *checker) isFromOutside(v *types.Var) bool {
	if v.Kind() != types.ParamVar || len(c.Mentions(v)) == 0 {
		return false
	}
	f := c.Enclosing(c.Mentions(v)[0])
	return f == nil || !source.IsChan(v.Type()) || len(c.links()[v]) == 0 || (f.Obj != nil && f.Obj.Exported())
}
