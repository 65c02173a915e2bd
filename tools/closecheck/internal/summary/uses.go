package summary

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// A Use is a set of things that may happen to a value. The empty set means that
// it is only borrowed.
type Use uint8

// The uses.
const (
	Closed     Use = 1 << iota // or, for a process, waited for
	PartClosed                 // one of its fields is closed
	Lost                       // it goes where it cannot be followed
	Returned
	Stored     // in a field, whose uses are counted too
	Killed     // or sent any other signal
	Remembered // a parameter, or something made from it, goes into a field
)

// Settles reports whether the use may take away the duty to close.
func (u Use) Settles() bool { return u&(Closed|PartClosed|Lost|Returned) != 0 }

// Fate returns all that may happen to what a variable or a field holds.
func (p *Package) Fate(v *types.Var) Use {
	// No other package can name a field that is unexported or declared in a test file.
	hidden := v.Pkg() == p.Pkg && (!v.Exported() || p.InTestFile(v.Pos()))
	if v.Embedded() || v.Kind() == types.PackageVar || (v.IsField() && !hidden) {
		return Lost
	}
	return p.fates.get(v, Lost, func() Use {
		var fate Use
		if v.Kind() == types.ResultVar {
			fate = Returned
		}
		for _, mention := range p.Mentions(v) {
			fate |= p.Use(mention)
		}
		if v.IsField() && fate&Returned != 0 {
			return fate&^Returned | Lost
		}
		return fate
	})
}

// ResultUse returns what happens to result i of a call.
func (p *Package) ResultUse(call *ast.CallExpr, i int) Use {
	if p.Target(call, i) != nil {
		return p.put(call, i)
	}
	if _, ok := p.Parent(call).(*ast.CallExpr); ok && p.Signature(call).Results().Len() > 1 {
		return Lost
	}
	return p.Use(call)
}

// Use returns what the code around e does with its value.
func (p *Package) Use(e ast.Expr) Use {
	switch parent := p.Parent(e).(type) {
	case *ast.Field, *ast.BinaryExpr, *ast.ExprStmt, *ast.SwitchStmt, *ast.CaseClause:
		return 0
	case *ast.ParenExpr:
		return p.Use(parent)
	case *ast.StarExpr:
		return p.Use(parent)
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			return p.Use(parent)
		}
	case *ast.TypeAssertExpr:
		if parent.Type != nil {
			return p.Use(parent)
		}
	case *ast.SelectorExpr:
		return p.selected(parent)
	case *ast.CallExpr:
		if parent.Fun != e {
			return p.passed(parent, slices.Index(parent.Args, e))
		}
		return Closed
	case *ast.ReturnStmt:
		return Returned
	case *ast.AssignStmt, *ast.ValueSpec:
		if p.Target(e, 0) == nil {
			return 0
		}
		return p.put(e, 0)
	case *ast.KeyValueExpr, *ast.CompositeLit:
		if _, ok := p.Assigned(e); ok {
			return 0
		}
		return p.put(e, 0)
	}
	return Lost
}

func (p *Package) put(e ast.Expr, i int) Use {
	if id, ok := p.Target(e, i).(*ast.Ident); ok && id.Name == "_" {
		return 0
	}
	_, indirect := p.Target(e, i).(*ast.StarExpr)
	switch holder := p.Holder(e, i); {
	case holder == nil || indirect:
		return Lost
	case holder.IsField():
		return Stored | p.Fate(holder)
	default:
		return p.Fate(holder)
	}
}

func (p *Package) selected(selector *ast.SelectorExpr) Use {
	if known.IsProcess(p.TypeOf(selector.X)) {
		return p.selectedOfProcess(selector)
	}
	if field := p.Var(selector); field != nil {
		return p.selectedField(selector, field)
	}
	method := p.Callee(selector)
	if p.IsCloser(method.Obj) || known.Ending(method.Short()) {
		return Closed
	}
	// With no argument, what it deletes is the value itself.
	if known.HasWord(method.Short(), "delete", "remove", "drop") && method.Obj.Signature().Params().Len() == 0 {
		return Closed
	}
	// A method that closes a part and opens another is only changing parts.
	use := p.receiver(method)
	if use&Closed != 0 || (use&PartClosed != 0 && p.Holds(method) == 0) {
		return use & (Closed | PartClosed)
	}
	// The result may be the receiver again, or a wrapper that closes it.
	if call := p.Called(selector); call != nil && !method.Standard() && (method.Dynamic() || use&Returned != 0) {
		if results := p.Signature(call).Results(); results.Len() > 0 && p.Closer(results.At(0).Type()) != nil {
			return p.ResultUse(call, 0)
		}
	}
	return 0
}

func (p *Package) selectedField(selector *ast.SelectorExpr, field *types.Var) Use {
	if _, ok := p.Assigned(selector); ok {
		return 0
	}
	if source.IsFunc(field.Type()) || source.IsChan(field.Type()) {
		call, _ := p.Parent(selector).(*ast.CallExpr)
		_, sent := p.Parent(selector).(*ast.SendStmt)
		ends := known.Ending(field.Name()) && (sent || source.IsFunc(field.Type()))
		if ends || (call != nil && p.Builtin(call) == "close") {
			return PartClosed
		}
		return 0
	}
	if p.Closer(field.Type()) == nil && !known.IsProcess(field.Type()) {
		return 0
	}
	use := p.Use(selector)
	if use&Closed != 0 {
		use |= PartClosed
	}
	return use & (PartClosed | Lost | Returned)
}

func (p *Package) selectedOfProcess(selector *ast.SelectorExpr) Use {
	switch selector.Sel.Name {
	case "Wait", "Run", "Output", "CombinedOutput":
		return Closed
	case "Kill", "Signal":
		return Killed
	case "Process":
		return p.Use(selector)
	case "Release":
		// It lets a process go on purpose, which a Close has no right to do.
		if f := p.Enclosing(selector); f == nil || !p.IsCloser(f.Obj) {
			return Lost
		}
	case "Pid":
		return p.pid(selector)
	}
	return 0
}

// pid returns what becomes of a process through its number.
func (p *Package) pid(number ast.Expr) Use {
	for outer := range p.Ancestors(number) {
		if call, ok := outer.(*ast.CallExpr); ok && p.Callee(call.Fun).Short() == "Kill" {
			return Killed
		}
	}
	for _, f := range p.Funcs {
		for _, call := range f.Calls {
			switch p.Callee(call.Fun).Short() {
			case "Wait4", "Waitid", "FindProcess", "WaitForSingleObject":
				return Lost
			}
		}
	}
	return 0
}

func (p *Package) passed(call *ast.CallExpr, i int) Use {
	sig := p.Signature(call)
	if sig == nil {
		if p.Builtin(call) != "" {
			return Lost
		}
		return p.Use(call)
	}
	callee := p.Callee(call.Fun)
	if p.Closers.Has(callee.Obj) {
		return Closed
	}
	i = min(i, sig.Params().Len()-1)
	param := sig.Params().At(i).Type()
	if rest, ok := param.(*types.Slice); ok && sig.Variadic() {
		param = rest.Elem()
	}
	methods, _ := param.Underlying().(*types.Interface)
	switch use := p.param(callee, i); {
	case callee.Standard():
		return p.passedToStandard(callee, param)
	case methods != nil && methods.Empty() && use&Closed == 0 && !known.Ending(callee.Short()) && p.asserts(call):
		return 0
	case use&Returned != 0:
		return use&^(Returned|Remembered) | Lost
	default:
		return use &^ Remembered
	}
}

// asserts reports whether a call looks like one to an assertion library.
func (p *Package) asserts(call *ast.CallExpr) bool {
	return p.TestMethod(call) != "" ||
		(p.TakesTest(call) && known.HasWord(p.Callee(call.Fun).Short(), "nil", "equal", "assert", "same"))
}

func (p *Package) passedToStandard(callee source.Callee, param types.Type) Use {
	switch callee.Obj.Pkg().Path() {
	case "fmt", "testing", "log", "bufio", "io", "io/ioutil":
		return 0
	}
	// Package net/http closes a request's body if it can.
	if methods, ok := param.Underlying().(*types.Interface); ok && !methods.Empty() && p.Closer(param) == nil &&
		callee.Obj.Pkg().Path() != "net/http" {
		return 0
	}
	return Lost
}

func (p *Package) param(c source.Callee, i int) Use {
	if c.Func == nil {
		if params := p.imported(c).Params; i < len(params) {
			return params[i]
		}
		return Lost
	}
	param := c.Func.Sig.Params().At(i)
	var use Use
	if p.remembers(param, 2) {
		use = Remembered
	}
	_, basic := param.Type().Underlying().(*types.Basic)
	if basic && p.Closer(param.Type()) == nil && len(p.Openers) == 0 {
		return use
	}
	return use | p.Fate(param)
}

func (p *Package) receiver(c source.Callee) Use {
	if c.Func == nil {
		return p.imported(c).Receiver
	}
	if recv := c.Func.Sig.Recv(); recv != nil {
		return p.Fate(recv)
	}
	return 0
}
