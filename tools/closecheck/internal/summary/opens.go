package summary

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// A Result describes a value that a function returns.
type Result struct {
	Fresh bool       // it can be closed, and nobody but the caller is going to
	Holds known.Hold // nothing, if it has yet to be started
}

type resultOf struct {
	f *source.Func
	i int
}

// Result describes result i of a callee.
func (p *Package) Result(c source.Callee, i int) Result {
	if holds := known.Opens(c.Name(), i); holds != 0 {
		return Result{true, holds}
	}
	if i == 0 && p.Openers.Has(c.Obj) {
		return Result{true, known.Resource}
	}
	if name := c.Name(); name == "os/exec.Command" || name == "os/exec.CommandContext" {
		return Result{Fresh: true}
	}
	if c.Func == nil {
		if results := p.imported(c).Results; i < len(results) {
			return results[i]
		}
		return Result{}
	}
	return p.results.get(resultOf{c.Func, i}, Result{}, func() Result {
		t := c.Func.Sig.Results().At(i).Type()
		closable := p.Closer(t) != nil || known.IsProcess(t) || len(p.Openers) > 0
		if !closable || returnsFunc(c.Func) || returnsOK(c.Func) {
			return Result{}
		}
		return p.origins(c.Func, p.Returns(c.Func, i), nil)
	})
}

// returnsFunc reports whether f hands back a function, which may be its cleanup.
func returnsFunc(f *source.Func) bool {
	results := slices.Collect(f.Sig.Results().Variables())
	return slices.ContainsFunc(results, func(v *types.Var) bool { return source.IsFunc(v.Type()) })
}

// returnsOK reports whether a bool says if f has opened anything. Only errors are followed.
func returnsOK(f *source.Func) bool {
	results := f.Sig.Results()
	return types.Identical(results.At(results.Len()-1).Type(), types.Typ[types.Bool])
}

// origins describes a value of f's that is one of several. It was reached
// through the variables in via.
func (p *Package) origins(f *source.Func, values []source.Value, via []*types.Var) Result {
	var all Result
	for _, value := range values {
		if p.IsNil(value.Expr) {
			continue
		}
		one := p.origin(f, value, via)
		if !one.Fresh {
			return Result{}
		}
		all = Result{true, all.Holds | one.Holds}
	}
	return all
}

func (p *Package) origin(f *source.Func, value source.Value, via []*types.Var) Result {
	if p.Builds(value.Expr) {
		if p.effects[f]&Registers != 0 {
			return Result{}
		}
		return Result{true, whole(p.Holds(source.Callee{Func: f}))}
	}
	switch e := ast.Unparen(value.Expr).(type) {
	case *ast.CallExpr:
		if p.Signature(e) != nil && !p.mayBeMeantToFail(e) {
			return p.Opened(e, value.Index)
		}
	case *ast.Ident, *ast.UnaryExpr:
		v := p.Var(e)
		if !f.Local(v) || slices.Contains(via, v) {
			break
		}
		result := p.origins(f, p.Values(v), append(via, v))
		for _, mention := range p.Mentions(v) {
			if !result.Fresh || p.givesAway(f, mention) {
				return Result{}
			}
			if start, holds := p.Started(mention); start != nil && !p.isOptional(start) {
				result.Holds |= holds
			}
		}
		if result.Fresh && result.Holds == 0 && p.startsGoroutineWith(f, v) {
			result.Holds = known.Goroutine
		}
		return result
	}
	return Result{}
}

// startsGoroutineWith reports whether f starts a lasting goroutine that uses v.
func (p *Package) startsGoroutineWith(f *source.Func, v *types.Var) bool {
	return slices.ContainsFunc(f.Calls, func(call *ast.CallExpr) bool {
		return p.startsLasting(call) && !p.isOptional(call) && p.Refers(call, source.Is(v))
	})
}

// whole returns what a value holds, given what its parts do.
func whole(parts known.Hold) known.Hold {
	if parts&(known.Descriptor|known.Process) != 0 {
		return parts&^(known.Descriptor|known.Process) | known.Resource
	}
	return parts
}

// Builds reports whether e makes a new value whose closer does something.
func (p *Package) Builds(e ast.Expr) bool {
	e = ast.Unparen(e)
	if address, ok := e.(*ast.UnaryExpr); ok && address.Op == token.AND {
		e = address.X
	}
	_, literal := e.(*ast.CompositeLit)
	if call, ok := e.(*ast.CallExpr); !literal && (!ok || p.Builtin(call) != "new") {
		return false
	}
	closer := p.Closer(p.TypeOf(e))
	return known.IsProcess(p.TypeOf(e)) || (closer != nil && p.Effects(p.Declared(closer)) != 0)
}

// Opened describes result i of a call.
func (p *Package) Opened(call *ast.CallExpr, i int) Result {
	callee := p.Callee(call.Fun)
	result := p.Result(callee, i)
	// The end of an owner's context closes it.
	if callee.Name() == known.Quiesce+".New" && p.canStop(call.Args) {
		return Result{}
	}
	if result.Holds != known.Goroutine {
		return result
	}
	// An argument may end the goroutine, and so may closing the receiver.
	if p.canStop(call.Args) || (callee.Recv != nil && p.Closer(p.TypeOf(callee.Recv)) != nil) {
		return Result{}
	}
	return result
}

// canStop reports whether one of these arguments could end a goroutine.
func (p *Package) canStop(args []ast.Expr) bool {
	return slices.ContainsFunc(args, func(arg ast.Expr) bool {
		if call, ok := arg.(*ast.CallExpr); ok {
			if name := p.Callee(call.Fun).Name(); name == "context.Background" || name == "context.TODO" {
				return false
			}
		}
		t := p.TypeOf(arg)
		return known.TypeName(t) == "context.Context" || source.IsChan(t) || p.Closer(t) != nil
	})
}

// Started returns the call, if there is one, by which a mention of a value makes
// it hold something.
func (p *Package) Started(mention ast.Expr) (*ast.CallExpr, known.Hold) {
	selector, ok := p.Parent(mention).(*ast.SelectorExpr)
	if !ok || p.Called(selector) == nil {
		return nil, 0
	}
	call := p.Called(selector)
	method := p.Callee(selector)
	if method.Name() == "os/exec.Cmd.Start" && known.IsProcess(p.TypeOf(mention)) {
		return call, known.Process
	}
	holds := whole(p.Holds(method))
	_, async := p.Parent(call).(*ast.GoStmt)
	if async || holds == 0 || (holds == known.Goroutine && p.canStop(call.Args)) {
		return nil, 0
	}
	starts := known.HasWord(method.Short(), "start", "open", "listen", "connect", "launch", "init")
	if !starts || known.HasWord(method.Short(), "handle") { // a handler of a request to start may well refuse it
		return nil, 0
	}
	return call, holds
}

// givesAway reports whether a mention leaves someone other than f's caller to
// close a value that f returns.
//
// A constructor hands its value to options and to its own parts, which cannot be
// followed and do not close it. So only a place that outlives the call counts.
func (p *Package) givesAway(f *source.Func, mention ast.Expr) bool {
	use := p.Use(mention)
	if !use.Settles() || (use == Returned && p.Enclosing(mention) == f) {
		return false
	}
	if selector, ok := p.Parent(mention).(*ast.SelectorExpr); ok {
		return use&(Closed|PartClosed) != 0 && !p.onFailure(f, selector) && (use&Closed != 0 || p.effects[f]&Registers != 0)
	}
	if p.effects[f]&Registers != 0 || known.IsProcess(p.TypeOf(mention)) {
		return true
	}
	for outer := range p.Ancestors(mention) {
		switch outer := outer.(type) {
		case *ast.SendStmt:
			return true
		case *ast.AssignStmt:
			return slices.ContainsFunc(outer.Lhs, func(left ast.Expr) bool {
				return p.Root(left) != nil && !f.Local(p.Root(left))
			})
		case *ast.CallExpr:
			recv := p.Callee(outer.Fun).Recv
			if recv != nil && !f.Local(p.Root(recv)) {
				return true
			}
			// As in serve.HTTP(o, srv, l), after which the owner closes the listener.
			isOwner := func(arg ast.Expr) bool {
				return !source.Contains(arg, mention.Pos()) && known.TypeName(p.TypeOf(arg)) == known.Quiesce+".Owner"
			}
			if slices.ContainsFunc(outer.Args, isOwner) {
				return true
			}
			if use&Closed != 0 && use&Stored == 0 && !p.onFailure(f, outer.Fun) {
				return true
			}
		}
	}
	_, index := p.Parent(mention).(*ast.IndexExpr)
	return index
}

// onFailure reports whether a closer runs before f returns. As f returns the
// value too, that is on a path where it fails, unless nothing can keep it from running.
func (p *Package) onFailure(f *source.Func, closer ast.Expr) bool {
	for outer := range p.Ancestors(closer) {
		if _, ok := outer.(*ast.GoStmt); ok {
			return false
		}
	}
	inner := p.Enclosing(closer)
	_, deferred := p.Parent(p.Parent(inner.Node)).(*ast.DeferStmt)
	always := (inner == f || (deferred && len(inner.Body.List) == 1)) && !p.inBranch(closer)
	if always && p.Called(closer) != nil {
		return false
	}
	return (inner == f || deferred) && (p.Called(closer) != nil || p.Var(closer) != nil)
}

// Holds returns what a callee leaves open or running in its results or its receiver.
func (p *Package) Holds(c source.Callee) known.Hold {
	if c.Func == nil {
		return p.imported(c).Holds
	}
	return p.holds.get(c.Func, 0, func() known.Hold {
		var holds, ended known.Hold
		for _, call := range c.Func.Calls {
			if !p.isOptional(call) {
				holds |= p.leaves(c.Func, call)
			}
			switch callee := p.Callee(call.Fun); {
			case callee.Name() == "os/exec.Cmd.Wait":
				ended |= known.Process
			case callee.Short() == "Wait":
				ended |= known.Goroutine
			}
		}
		return holds &^ ended
	})
}

func (p *Package) leaves(f *source.Func, call *ast.CallExpr) known.Hold {
	callee := p.Callee(call.Fun)
	sig := p.Signature(call)
	switch {
	case sig == nil:
		return 0
	case p.startsLasting(call):
		return known.Goroutine
	case len(p.Starts(call)) > 0:
		return 0
	case callee.Name() == "os/exec.Cmd.Start":
		return known.Process
	case callee.Name() == "sync.Once.Do" && p.ownedBy(f, callee.Recv):
		return p.Holds(p.Callee(call.Args[0]))
	case sig.Results().Len() == 0 || source.IsError(sig.Results().At(0).Type()):
		// A call that returns no value can only leave something in its receiver or, as in start(s), an argument.
		isPart := func(arg ast.Expr) bool { return p.ownedBy(f, arg) && p.Closer(p.TypeOf(arg)) != nil }
		plainFunc := callee.Recv == nil && callee.Func != nil
		if p.ownedBy(f, callee.Recv) || (plainFunc && slices.ContainsFunc(call.Args, isPart)) {
			return p.Holds(callee)
		}
		return 0
	}
	holds := p.Opened(call, 0).Holds
	if t := sig.Results().At(0).Type(); holds == 0 && p.Closer(t) == nil && known.Named(t) != nil && callee.Func != nil {
		holds = p.Holds(callee)
	}
	if holds == 0 || p.ResultUse(call, 0)&(Stored|Lost|Returned) == 0 || p.closedByDefer(p.Holder(call, 0)) {
		return 0
	}
	return holds
}

// ownedBy reports whether e is part of f's receiver or of one of its variables.
func (p *Package) ownedBy(f *source.Func, e ast.Expr) bool {
	root := p.Root(e)
	return f.Top().Local(root) || (root != nil && root == f.Top().Sig.Recv())
}

func (p *Package) closedByDefer(v *types.Var) bool {
	return v != nil && !v.IsField() && slices.ContainsFunc(p.Mentions(v), func(mention ast.Expr) bool {
		_, deferred := p.Statement(mention).(*ast.DeferStmt)
		return deferred && p.Use(mention)&Closed != 0
	})
}
