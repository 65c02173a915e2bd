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

// links joins variables that carry the same signal: copies of a channel, a
// context and its cancel function, the ends of a pipe.
type links map[*types.Var][]*types.Var

func (l links) join(a, b *types.Var) {
	if a != nil && b != nil && a != b {
		l[a] = append(l[a], b)
		l[b] = append(l[b], a)
	}
}

// class returns v and all that is joined to it.
func (l links) class(v *types.Var) []*types.Var {
	class := []*types.Var{v}
	for i := 0; i < len(class); i++ {
		for _, next := range l[class[i]] {
			if !slices.Contains(class, next) {
				class = append(class, next)
			}
		}
	}
	return class
}

func (c *checker) link() links {
	l := links{}
	for _, f := range c.Funcs {
		for n := range source.Nodes(f.Body) {
			if call, ok := n.(*ast.CallExpr); ok {
				c.linkCall(l, call)
			} else if e, ok := n.(ast.Expr); ok && c.Var(e) != nil && c.carriesSignal(c.Var(e).Type()) {
				l.join(c.Var(e), c.Holder(e, 0))
			}
			c.linkElement(l, n)
		}
	}
	return l
}

// linkElement joins a map or a slice of signals to what is put in it or taken from it.
func (c *checker) linkElement(l links, n ast.Node) {
	switch n := n.(type) {
	case *ast.IndexExpr:
		if t := c.TypeOf(n); !source.IsChan(t) && !source.IsFunc(t) && !source.IsChan(holderType(c.Holder(n, 0))) {
			return
		}
		l.join(c.Var(n.X), c.Holder(n, 0))
		if value, ok := c.Assigned(n); ok {
			l.join(c.Var(n.X), c.Var(value.Expr))
		}
	case *ast.RangeStmt:
		if n.Value != nil && source.IsChan(c.TypeOf(n.Value)) {
			l.join(c.Var(n.X), c.Var(n.Value))
		}
	}
}

// holderType returns the type of v, which may be nil.
func holderType(v *types.Var) types.Type {
	if v == nil {
		return nil
	}
	return v.Type()
}

func (c *checker) linkCall(l links, call *ast.CallExpr) {
	callee := c.Callee(call.Fun)
	name := callee.Name()
	if strings.HasPrefix(name, "context.With") || name == "os/signal.NotifyContext" || strings.HasSuffix(name, ".Pipe") {
		l.join(c.Holder(call, 0), c.Holder(call, 1))
	}
	if callee.Func == nil {
		return
	}
	for i, arg := range call.Args {
		if params := callee.Func.Sig.Params(); i < params.Len() && source.IsChan(params.At(i).Type()) {
			l.join(c.Var(arg), params.At(i))
		}
	}
}

func (c *checker) carriesSignal(t types.Type) bool {
	name := known.TypeName(t)
	if source.IsChan(t) || source.IsFunc(t) || strings.HasPrefix(name, "context.") || strings.HasPrefix(name, "sync") {
		return true
	}
	// Closing a listener or a connection ends the call that a worker is blocked in.
	return c.Closer(t) != nil && known.Named(t) != nil && known.Standard(known.Named(t).Pkg())
}

// A stop is what a closer does, itself and through calls within the package.
type stop struct {
	closer     *source.Func
	aliases    links
	signals    []*types.Var
	handshakes []*types.Var // unbuffered channels that it sends on, and so meets the worker at
	changes    []*types.Var // fields that it sets or closes
	locks      []*types.Var
	delegates  []*types.Var // interfaces that it tells to stop, and that may wait for their users
	closesFile bool
	waits      bool
	polls      bool // in a loop, for something that a worker may change without signalling
}

func (s stop) signalled(v *types.Var) bool {
	return v != nil && (slices.Contains(s.signals, v) || slices.Contains(s.handshakes, v))
}

func (c *checker) stopOf(closer *source.Func, l links) stop {
	s := stop{closer: closer, aliases: l, waits: c.Effects(source.Callee{Func: closer})&summary.Waits != 0}
	for _, f := range c.reach(closer) {
		for n := range source.Nodes(f.Body) {
			switch n := n.(type) {
			case *ast.CallExpr:
				c.noteCall(&s, n)
			case *ast.ForStmt:
				s.polls = true
			case *ast.SendStmt:
				if v := c.Var(n.Chan); v != nil && (c.Polls(n) || c.buffered(l.class(v))) {
					s.signal(v)
				} else if v != nil {
					s.handshakes = append(s.handshakes, l.class(v)...)
				}
			case *ast.AssignStmt:
				for _, left := range n.Lhs {
					if v := c.Var(left); v != nil && !f.Declares(v) {
						s.changes = append(s.changes, v)
						if value, _ := c.Assigned(left); c.Types[value.Expr].Value != nil {
							s.signal(v)
						}
					}
				}
			}
		}
	}
	return s
}

func (s *stop) signal(v *types.Var) {
	if v != nil {
		s.signals = append(s.signals, s.aliases.class(v)...)
	}
}

func (c *checker) noteCall(s *stop, call *ast.CallExpr) {
	callee := c.Callee(call.Fun)
	recv := c.Var(callee.Recv)
	if callee.Dynamic() && c.IsCloser(callee.Obj) {
		s.closesFile = true // for all that is known
		if recv != nil && !callee.Standard() {
			s.delegates = append(s.delegates, recv)
		}
	}
	switch short := callee.Short(); {
	case c.Builtin(call) == "close":
		s.signal(c.Var(call.Args[0]))
	case c.Signature(call) == nil, callee.Func != nil:
	case callee.Obj == nil:
		// A function value is a cancel function, a listener that is told of the close, or else
		// a hook in a field, which could do anything.
		fun := c.Var(call.Fun)
		if fun != nil && slices.ContainsFunc(s.aliases.class(fun), c.isCancel) {
			s.signal(fun)
		} else if fun == nil || fun.IsField() {
			s.waits = true
		}
	case short == "Lock":
		s.locks = append(s.locks, recv)
	case strings.HasPrefix(callee.Name(), "sync/atomic.") && known.HasWord(short, "store", "swap", "add"):
		if callee.Recv == nil {
			recv = c.Var(call.Args[0])
		}
		s.signal(recv)
	case c.IsCloser(callee.Obj) && known.TypeName(c.TypeOf(callee.Recv)) == "os.File":
		s.changes = append(s.changes, recv)
		s.closesFile = true
	case c.IsCloser(callee.Obj) && (callee.Standard() || strings.HasPrefix(callee.Name(), known.Quiesce)):
		if known.TypeName(c.TypeOf(callee.Recv)) != "time.Ticker" {
			s.signal(recv)
		}
	case c.IsCloser(callee.Obj) && recv != nil && recv.IsField() && c.hasChannel(recv):
		s.signal(recv)
	}
}

// hasChannel reports whether v, like a watcher, has a channel in a field.
func (c *checker) hasChannel(v *types.Var) bool {
	return slices.ContainsFunc(c.Mentions(v), func(mention ast.Expr) bool {
		selector, ok := c.Parent(mention).(*ast.SelectorExpr)
		return ok && source.IsChan(c.TypeOf(selector))
	})
}

func (c *checker) isCancel(v *types.Var) bool {
	if strings.HasPrefix(known.TypeName(v.Type()), "context.Cancel") {
		return true
	}
	return slices.ContainsFunc(c.Values(v), func(value source.Value) bool {
		call, ok := value.Expr.(*ast.CallExpr)
		return ok && strings.HasPrefix(c.Callee(call.Fun).Name(), "context.")
	})
}

func (c *checker) buffered(class []*types.Var) bool {
	return slices.ContainsFunc(class, func(v *types.Var) bool {
		return slices.ContainsFunc(c.Values(v), func(value source.Value) bool {
			call, ok := value.Expr.(*ast.CallExpr)
			return ok && c.Builtin(call) == "make" && len(call.Args) == 2 && types.ExprString(call.Args[1]) != "0"
		})
	})
}
