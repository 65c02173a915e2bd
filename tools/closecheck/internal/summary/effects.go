package summary

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// An Effect is a set of things that a function may do, itself or through calls.
type Effect uint16

// The effects.
const (
	Acts         Effect = 1 << iota // does anything at all
	Writes                          // changes a file or a directory
	Waits                           // blocks until another goroutine acts
	Announces                       // does something that another goroutine could wait for
	MakesDir                        // calls a test's TempDir, or gives the test to unknown code
	Registers                       // calls a test's Cleanup
	StartsWriter                    // starts a goroutine that writes
	ChangesDir                      // creates, renames or removes a file; it comes with Writes
	Notifies                        // announces by other means than a WaitGroup; it comes with Announces
	Logs                            // calls a test's Log or Logf
	Hijacks                         // takes a connection from an HTTP server, which then forgets the handler
	MakesLogger                     // makes a logger that writes to a test
)

// Effects returns what a callee may do. Goroutines that it starts do not count.
func (p *Package) Effects(c source.Callee) Effect {
	if c.Func != nil {
		return p.effects[c.Func]
	}
	effects := p.imported(c).Effects
	if c.Dynamic() || c.Standard() {
		effects |= Acts
	}
	// Some loggers can open a file, but seldom do, and not among a test's files.
	if known.HasWord(c.Short(), "info", "infof", "infoln", "warn", "warnf", "warning", "warningf", "error", "errorf",
		"debug", "debugf", "fatal", "fatalf", "print", "printf", "println", "logf") {
		effects &^= Writes | ChangesDir
	}
	return effects
}

// Does returns the effects of one node, with those of the code that it calls.
func (p *Package) Does(n ast.Node) Effect {
	effects := p.Own(n)
	if call, ok := n.(*ast.CallExpr); ok {
		for _, callee := range p.Runs(call) {
			effects |= p.Effects(callee)
		}
	}
	return effects
}

// findEffects spreads each function's own effects to its callers.
func (p *Package) findEffects() {
	p.effects = map[*source.Func]Effect{}
	callers := map[*source.Func][]*source.Func{}
	for _, f := range p.Funcs {
		for n := range source.Nodes(f.Body) {
			p.effects[f] |= p.Own(n)
		}
		for _, call := range f.Calls {
			for _, callee := range p.Runs(call) {
				if callee.Func != nil {
					callers[callee.Func] = append(callers[callee.Func], f)
				} else {
					p.effects[f] |= p.Effects(callee)
				}
			}
		}
	}
	p.spread(callers)
	for _, f := range p.Funcs {
		for _, call := range f.Calls {
			for _, started := range p.Starts(call) {
				if p.Effects(p.Callee(started))&Writes != 0 {
					p.effects[f] |= StartsWriter
				}
			}
		}
	}
	p.findLoggerMakers()
	p.spread(callers)
}

func (p *Package) spread(callers map[*source.Func][]*source.Func) {
	for work := slices.Clone(p.Funcs); len(work) > 0; work = work[1:] {
		for _, caller := range callers[work[0]] {
			if more := p.effects[work[0]] &^ p.effects[caller]; more != 0 {
				p.effects[caller] |= more
				work = append(work, caller)
			}
		}
	}
}

// Runs returns the functions that a call runs in the caller's goroutine: its
// callee and, as far as anyone can tell, the functions that it is given.
func (p *Package) Runs(call *ast.CallExpr) []source.Callee {
	if _, ok := p.Parent(call).(*ast.GoStmt); ok || p.Signature(call) == nil {
		return nil
	}
	callee := p.Callee(call.Fun)
	runs := []source.Callee{callee}
	for _, arg := range call.Args {
		if !source.IsFunc(p.TypeOf(arg)) || slices.Contains(p.Starts(call), arg) {
			continue
		}
		// A call such as HandleFunc or OnChange only keeps the function for later.
		if given := p.Callee(arg); !given.Dynamic() && !known.HasWord(callee.Short(), "handle", "on", "register") {
			runs = append(runs, given)
		}
	}
	return runs
}

// Starts returns the function values that a call sets going in other goroutines.
func (p *Package) Starts(call *ast.CallExpr) []ast.Expr {
	if _, ok := p.Parent(call).(*ast.GoStmt); ok {
		return []ast.Expr{call.Fun}
	}
	callee := p.Callee(call.Fun)
	if n := len(call.Args); n > 0 && source.IsFunc(p.TypeOf(call.Args[n-1])) {
		switch callee.Short() {
		case "Go", "TryGo", "AfterFunc":
			return call.Args[n-1:]
		}
	}
	var started []ast.Expr
	for _, i := range p.Spawns(callee) {
		if i < len(call.Args) {
			started = append(started, call.Args[i])
		}
	}
	return started
}

// Spawns lists the parameters that a callee calls in a plain go statement, with
// nothing to tell anyone when they end.
func (p *Package) Spawns(c source.Callee) []int {
	if c.Func == nil {
		return p.imported(c).Spawns
	}
	var spawns []int
	for i := range c.Func.Sig.Params().Len() {
		param := c.Func.Sig.Params().At(i)
		if source.IsFunc(param.Type()) && slices.ContainsFunc(p.Mentions(param), p.detached) {
			spawns = append(spawns, i)
		}
	}
	return spawns
}

func (p *Package) detached(fun ast.Expr) bool {
	call := p.Called(fun)
	if call == nil {
		return false
	}
	if _, ok := p.Parent(call).(*ast.GoStmt); ok {
		return true
	}
	f := p.Enclosing(call)
	if _, ok := p.Parent(p.Parent(f.Node)).(*ast.GoStmt); !ok {
		return false
	}
	for n := range ast.Preorder(f.Body) {
		if n != call && p.Own(n)&Announces != 0 {
			return false
		}
	}
	return true
}

// Own returns the effects of one node, without those of the code that it calls.
func (p *Package) Own(n ast.Node) Effect {
	if p.isTestLog(n) {
		return Acts | MakesLogger
	}
	switch n := n.(type) {
	case *ast.AssignStmt, *ast.IncDecStmt:
		return Acts
	case *ast.SendStmt:
		return Acts | Announces | Notifies
	case *ast.UnaryExpr:
		if n.Op == token.ARROW && !p.Polls(n) && !p.IsClock(n.X) {
			return Acts | Waits
		}
	case *ast.RangeStmt:
		if source.IsChan(p.TypeOf(n.X)) {
			return Acts | Waits
		}
	case *ast.CallExpr:
		return Acts | p.ownCall(n)
	}
	return 0
}

func (p *Package) ownCall(call *ast.CallExpr) Effect {
	if p.Builtin(call) == "close" {
		return Announces | Notifies
	}
	sig := p.Signature(call)
	if sig == nil {
		return 0
	}
	callee := p.Callee(call.Fun)
	noResults := sig.Results().Len() == 0
	switch short := callee.Short(); {
	case short == "TempDir" && p.TestMethod(call) != "":
		return MakesDir
	case short == "Cleanup" && p.TestMethod(call) != "":
		return Registers
	case (short == "Log" || short == "Logf") && p.TestMethod(call) != "":
		return Logs
	case short == "Hijack" && sig.Results().Len() == 3:
		return Hijacks
	case p.writes(call, callee):
		if p.changesDir(call, callee) {
			return Writes | ChangesDir
		}
		return Writes
	case callee.Dynamic() && p.TakesTest(call):
		return MakesDir | Registers | Announces | Notifies
	case known.HasWord(short, "wait", "await", "acquire"), (short == "Sleep" || short == "Gosched") && p.InLoop(call):
		return Waits
	case p.IsIdleDone(call):
		return 0
	case callee.Name() == "sync.WaitGroup.Done":
		return Announces
	case short == "Done" && noResults, short == "Broadcast", short == "Signal", short == "Release":
		return Announces | Notifies
	case callee.Obj == nil && callee.Func == nil && noResults: // a function value, such as a "done" callback
		return Announces | Notifies
	case callee.Name() == known.Quiesce+".Owner.Close", callee.Name() == known.Quiesce+".Owner.Shutdown":
		return Waits
	}
	return 0
}

// IsIdleDone reports whether a call is the Done of a WaitGroup for which nothing can wait.
func (p *Package) IsIdleDone(call *ast.CallExpr) bool {
	callee := p.Callee(call.Fun)
	group := p.Var(callee.Recv)
	if callee.Name() != "sync.WaitGroup.Done" || group == nil || group.Exported() {
		return false
	}
	// Others may have a group that is embedded, or that this points to.
	if _, pointer := group.Type().(*types.Pointer); pointer || known.TypeName(group.Type()) != "sync.WaitGroup" {
		return false
	}
	return !slices.ContainsFunc(p.Mentions(group), func(mention ast.Expr) bool {
		selector, ok := p.Parent(mention).(*ast.SelectorExpr)
		counts := ok && slices.Contains([]string{"Add", "Done", "Go"}, selector.Sel.Name)
		return !counts && mention.Pos() != group.Pos()
	})
}

// IsClock reports whether a channel is a timer's or a ticker's.
func (p *Package) IsClock(channel ast.Expr) bool {
	t, ok := p.TypeOf(channel).Underlying().(*types.Chan)
	return ok && known.TypeName(t.Elem()) == "time.Time"
}

// Polls reports whether a send or a receive is a case of a select with a default.
func (p *Package) Polls(op ast.Node) bool {
	for outer := range p.Ancestors(op) {
		if clause, ok := outer.(*ast.CommClause); ok {
			return op.Pos() < clause.Colon && slices.ContainsFunc(p.Parent(clause).(*ast.BlockStmt).List,
				func(s ast.Stmt) bool { return s.(*ast.CommClause).Comm == nil })
		}
	}
	return false
}

// InLoop reports whether n is in a loop of its own function.
func (p *Package) InLoop(n ast.Node) bool {
	for outer := range p.Ancestors(n) {
		switch outer.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return true
		}
	}
	return false
}

func (p *Package) writes(call *ast.CallExpr, callee source.Callee) bool {
	name := callee.Name()
	switch {
	case known.Prints(name):
		return p.isFile(call.Args[0])
	case callee.Recv != nil && callee.Standard() && known.HasWord(callee.Short(), "write", "flush", "encode", "sync"):
		return p.isFile(callee.Recv)
	case !known.Writes(name):
		return false
	case callee.Short() == "OpenFile" && len(call.Args) > 1:
		flags := p.Types[call.Args[1]].Value
		return flags == nil || flags.String() != "0" // os.O_RDONLY
	}
	return true
}

// changesDir reports whether a call that writes also changes a directory's entries.
func (p *Package) changesDir(call *ast.CallExpr, callee source.Callee) bool {
	if callee.Short() == "OpenFile" {
		// The value of the flag differs between systems, so this goes by its name.
		return strings.Contains(types.ExprString(call.Args[min(1, len(call.Args)-1)]), "O_CREAT")
	}
	return known.Writes(callee.Name()) && !strings.Contains(callee.Name(), ".File.") && callee.Short() != "Truncate"
}

// isFile reports whether e is a file that is no standard stream or pipe, or a
// writer of the standard library's that was made from one.
func (p *Package) isFile(e ast.Expr) bool {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		callee := p.Callee(call.Fun)
		if known.TypeName(p.TypeOf(call)) != "os.File" && callee.Standard() && len(call.Args) > 0 {
			return known.Writes(callee.Name()) || (known.HasWord(callee.Short(), "writer", "encoder") && p.isFile(call.Args[0]))
		}
	}
	v := p.Var(e)
	if v == nil || (v.Kind() == types.PackageVar && known.Standard(v.Pkg())) {
		return false
	}
	return p.files.get(v, false, func() bool {
		values := p.Values(v)
		if known.TypeName(v.Type()) != "os.File" {
			return slices.ContainsFunc(values, func(value source.Value) bool { return p.isFile(value.Expr) })
		}
		return !slices.ContainsFunc(values, func(value source.Value) bool {
			if call, ok := value.Expr.(*ast.CallExpr); ok {
				name := p.Callee(call.Fun).Name()
				return name == "os.Pipe" || name == "os.NewFile"
			}
			return p.Var(value.Expr) != nil && p.Var(value.Expr) != v && !p.isFile(value.Expr)
		})
	})
}
