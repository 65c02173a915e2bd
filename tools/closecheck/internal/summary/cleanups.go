package summary

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// A Cleanup describes the closes that a helper registers before its first
// TempDir. They run too late unless its caller has called TempDir already.
type Cleanup struct {
	Results uint32 // a bit for each result that is closed
	Params  uint32 // likewise
	Late    bool   // the helper itself goes on to give one of them the directory
}

// A Closing is a call that arranges for a variable to be closed later.
type Closing struct {
	Call    *ast.CallExpr
	Subject *types.Var
}

// A Late is a close that runs after the removal of a directory that it needs.
type Late struct {
	Closing               // with no subject if the fault is all within a helper
	Dir     *ast.CallExpr // the first TempDir
}

// Cleanup describes a callee's early cleanups.
func (p *Package) Cleanup(c source.Callee) Cleanup {
	f := c.Func
	if f == nil {
		return p.imported(c).Cleanup
	}
	return p.cleanups.get(f, Cleanup{}, func() Cleanup {
		cleanup := Cleanup{Late: len(p.Late(f)) > 0}
		early, _ := p.early(f)
		for _, closing := range early {
			for i := range f.Sig.Params().Len() {
				if f.Sig.Params().At(i) == closing.Subject {
					cleanup.Params |= 1 << i
				}
			}
			for i := range f.Sig.Results().Len() {
				if slices.ContainsFunc(p.Returns(f, i), func(v source.Value) bool { return p.Var(v.Expr) == closing.Subject }) {
					cleanup.Results |= 1 << i
				}
			}
		}
		return cleanup
	})
}

// early returns the closes that f registers before the call that may be its
// first TempDir, and that call.
func (p *Package) early(f *source.Func) (closings []Closing, dir *ast.CallExpr) {
	if p.effects[f]&Registers == 0 {
		return nil, nil
	}
	// Arguments are evaluated before the call that they are in.
	byEnd := func(a, b *ast.CallExpr) int { return cmp.Compare(a.End(), b.End()) }
	for _, call := range slices.SortedFunc(slices.Values(f.Calls), byEnd) {
		closings = append(closings, p.Closings(call)...)
		if p.makesDir(call) {
			return closings, call
		}
	}
	return closings, nil
}

func (p *Package) makesDir(call *ast.CallExpr) bool {
	return (p.Own(call)|p.Effects(p.Callee(call.Fun)))&MakesDir != 0
}

// Late returns the closes in f that are late if nothing called TempDir before f.
func (p *Package) Late(f *source.Func) []Late {
	early, dir := p.early(f)
	if dir == nil {
		return nil
	}
	var late []Late
	if p.Cleanup(p.Callee(dir.Fun)).Late {
		late = append(late, Late{Closing{Call: dir}, dir})
	}
	given := func(e ast.Expr) string {
		// A directory that was made outside f is a parent test's, and lasts longer.
		call, ok := e.(*ast.CallExpr)
		if ok && p.makesDir(call) && source.IsString(p.TypeOf(call)) && source.Contains(f.Body, call.Pos()) {
			// What a test removes is the parent of all its directories.
			return source.Dir + "/001"
		}
		return ""
	}
	for _, closing := range early {
		if p.NeedsDir(f, closing, given) {
			late = append(late, Late{closing, dir})
		}
	}
	return late
}

// Closings returns the closes that a call registers with a test's Cleanup.
func (p *Package) Closings(call *ast.CallExpr) []Closing {
	if p.TestMethod(call) == "Cleanup" && len(call.Args) == 1 {
		return p.ClosedBy(call, call.Args[0])
	}
	var closings []Closing
	cleanup := p.Cleanup(p.Callee(call.Fun))
	for i := 0; cleanup.Results>>i != 0; i++ {
		if v := p.Holder(call, i); v != nil && cleanup.Results>>i&1 != 0 {
			closings = append(closings, Closing{call, v})
		}
	}
	for i, arg := range call.Args {
		if v := p.Root(arg); v != nil && cleanup.Params>>i&1 != 0 {
			closings = append(closings, Closing{call, v})
		}
	}
	return closings
}

// ClosedBy returns the outer variables that code, which call puts off, closes or
// writes a file by.
func (p *Package) ClosedBy(call *ast.CallExpr, code ast.Node) []Closing {
	if e, ok := code.(*ast.Ident); ok && p.Callee(e).Obj == nil && p.Callee(e).Func != nil {
		code = p.Callee(e).Func.Node
	}
	var closings []Closing
	for id := range source.Only[*ast.Ident](ast.Preorder(code)) {
		v := p.Var(id)
		if v == nil || v.IsField() || source.Contains(code, v.Pos()) || source.IsFunc(v.Type()) || known.IsTest(v.Type()) {
			continue
		}
		closing := Closing{call, v}
		needed := p.Use(id)&(Closed|PartClosed) != 0 || p.namesWrite(id)
		if needed && !slices.Contains(closings, closing) {
			closings = append(closings, closing)
		}
	}
	return closings
}

// namesWrite reports whether a string is the path of a file that is made, or of its directory.
func (p *Package) namesWrite(id *ast.Ident) bool {
	for outer := range p.Ancestors(id) {
		if call, ok := outer.(*ast.CallExpr); ok && len(call.Args) > 0 && source.Contains(call.Args[0], id.Pos()) {
			if callee := p.Callee(call.Fun); known.Writes(callee.Name()) && !known.HasWord(callee.Short(), "remove") {
				return source.IsString(p.TypeOf(id)) && p.InDir(call.Args[0], p.Var(id))
			}
		}
	}
	return false
}

// NeedsDir reports whether f gives the subject of a closing a path inside
// [source.Dir], and leaves it open until that closing. See [source.Index.Path] for given.
func (p *Package) NeedsDir(f *source.Func, closing Closing, given func(ast.Expr) string) bool {
	gets := false
	for _, mention := range p.Mentions(closing.Subject) {
		if p.Enclosing(mention) != f {
			continue
		}
		if !source.Contains(closing.Call, mention.Pos()) && p.Use(mention)&Closed != 0 {
			return false
		}
		gets = gets || p.getsPath(mention, func(e ast.Expr) bool { return p.derives(e, given, 4) })
	}
	return gets && p.touchesFiles(closing.Subject.Type(), 1)
}

func (p *Package) getsPath(mention ast.Expr, isPath func(ast.Expr) bool) bool {
	for {
		if value, ok := p.Assigned(mention); ok {
			return isPath(value.Expr)
		}
		selector, ok := p.Parent(mention).(*ast.SelectorExpr)
		if !ok {
			break
		}
		mention = selector
	}
	call, ok := p.Parent(mention).(*ast.CallExpr)
	if !ok {
		return false
	}
	callee := p.Callee(call.Fun)
	for i, arg := range call.Args {
		if arg != mention && isPath(arg) && (p.Holds(callee) != 0 || p.param(callee, i)&Remembered != 0) {
			return true
		}
	}
	return false
}

// derives reports whether e is a path inside [source.Dir], or is made from one
// and is no string itself.
func (p *Package) derives(e ast.Expr, given func(ast.Expr) string, depth int) bool {
	found := false
	ast.Inspect(e, func(n ast.Node) bool {
		part, ok := n.(ast.Expr)
		if _, literal := n.(*ast.FuncLit); found || !ok || literal {
			return false
		}
		if source.IsString(p.TypeOf(part)) || given(part) != "" {
			// The key in Config{Dir: other} is a string too, but no value.
			_, isKey := p.Assigned(part)
			found = !isKey && source.Inside(p.Path(part, given))
			return false
		}
		if v := p.Var(part); v != nil && v.Kind() == types.LocalVar && depth > 0 && !source.IsError(v.Type()) {
			found = slices.ContainsFunc(p.Values(v), func(value source.Value) bool {
				return p.derives(value.Expr, given, depth-1)
			})
		}
		return true
	})
	return found
}

// touchesFiles reports whether a value of type t, or a field up to depth levels
// into it, can have a use for a directory.
func (p *Package) touchesFiles(t types.Type, depth int) bool {
	switch known.TypeName(t) {
	case "os.File", "os.Root", "database/sql.DB", "os/exec.Cmd", known.Quiesce + ".Owner":
		return true
	}
	named := known.Named(t)
	if named == nil || types.IsInterface(t) {
		return depth > 0
	}
	for method := range types.NewMethodSet(types.NewPointer(named.Type())).Methods() {
		if fn, ok := method.Obj().(*types.Func); ok && p.Effects(p.Declared(fn))&(Writes|StartsWriter) != 0 {
			return true
		}
	}
	if fields, ok := named.Type().Underlying().(*types.Struct); ok && depth > 0 {
		for field := range fields.Fields() {
			if p.touchesFiles(field.Type(), depth-1) {
				return true
			}
		}
	}
	return false
}

// remembers reports whether a parameter goes into a field or an element.
func (p *Package) remembers(v *types.Var, depth int) bool {
	return slices.ContainsFunc(p.Mentions(v), func(mention ast.Expr) bool {
		for outer := range p.Ancestors(mention) {
			if assign, ok := outer.(*ast.AssignStmt); ok && mention.Pos() > assign.TokPos {
				if _, local := assign.Lhs[0].(*ast.Ident); !local {
					return true
				}
				next := p.Var(assign.Lhs[0])
				return next != nil && depth > 0 && types.Identical(next.Type(), v.Type()) && p.remembers(next, depth-1)
			}
		}
		return false
	})
}
