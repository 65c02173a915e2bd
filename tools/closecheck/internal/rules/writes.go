package rules

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

// A guard is what keeps a worker from writing after its closer has returned.
type guard struct {
	locked  bool // it holds a lock that the closer takes
	checked bool // and has looked, since taking it, at something that the closer changes
	met     bool // no handshake with the closer can be behind it
}

type visit struct {
	f *source.Func
	guard
}

// A scan reads a worker's code in order, for a write that nothing guards.
type scan struct {
	*checker
	stop
	by    worker
	harm  summary.Effect // the kind of write that it looks for
	seen  map[visit]bool
	found ast.Node
}

// lateWrite returns a write that the worker can make after stop has run, or nil.
func (c *checker) lateWrite(w worker, stop stop, harm summary.Effect) ast.Node {
	if w.body.Func == nil {
		return w.start
	}
	s := scan{checker: c, stop: stop, by: w, harm: harm, seen: map[visit]bool{}}
	if slices.ContainsFunc(c.reach(w.body.Func), s.keepsLock) {
		return nil
	}
	s.read(w.body.Func.Body, &guard{met: s.meets(w)})
	return s.found
}

// keepsLock reports whether f can return with a lock that the closer takes, as
// the start of a transaction does. What that guards cannot be read off in order.
func (s *scan) keepsLock(f *source.Func) bool {
	return slices.ContainsFunc(s.stop.locks, func(lock *types.Var) bool {
		var last string
		for _, call := range f.Calls {
			callee := s.Callee(call.Fun)
			if callee.Recv != nil && s.Var(callee.Recv) == lock && s.Parent(s.Statement(call)) == f.Body {
				last = callee.Short()
			}
		}
		return last == "Lock" || last == "RLock"
	})
}

// meets reports whether the closer's send blocks until the worker is between writes.
func (s *scan) meets(w worker) bool {
	return slices.ContainsFunc(s.reach(w.body.Func), func(f *source.Func) bool { return s.Refers(f.Body, s.isHandshake) })
}

func (s *scan) isHandshake(v *types.Var) bool { return slices.Contains(s.handshakes, v) }

func (s *scan) isChanged(v *types.Var) bool { return s.signalled(v) || slices.Contains(s.changes, v) }

func (s *scan) read(root ast.Node, g *guard) {
	ast.Inspect(root, func(n ast.Node) bool {
		if s.found != nil {
			return false
		}
		switch n := n.(type) {
		case *ast.FuncLit, *ast.GoStmt:
			return false
		case *ast.DeferStmt:
			last := *g
			last.met = false
			s.call(n.Call, &last)
			return false
		case *ast.IfStmt:
			s.branch(n, g)
			return false
		case *ast.CommClause:
			s.clause(n, g)
			return false
		case *ast.RangeStmt:
			return !source.IsChan(s.TypeOf(n.X)) || !s.replies(n.Body)
		case *ast.ForStmt:
			return !s.servesRequests(n)
		case *ast.CallExpr:
			s.call(n, g)
		}
		return true
	})
}

// branch reads an if. What its arms unlock stays locked after it, since an arm
// that unlocks nearly always leaves.
func (s *scan) branch(stmt *ast.IfStmt, g *guard) {
	for _, head := range []ast.Node{stmt.Init, stmt.Cond} {
		if head != nil {
			s.read(head, g)
			g.checked = g.checked || (g.locked && s.readsChange(head))
		}
	}
	if s.isPartsSetting(s.by, stmt.Cond) {
		return
	}
	for _, arm := range []ast.Node{stmt.Body, stmt.Else} {
		if inner := *g; arm != nil {
			s.read(arm, &inner)
		}
	}
}

// readsChange reports whether n, or a function that it calls, reads what the closer changes.
func (s *scan) readsChange(n ast.Node) bool {
	for call := range source.Only[*ast.CallExpr](ast.Preorder(n)) {
		if f := s.Callee(call.Fun).Func; f != nil && s.Refers(f.Body, s.isChanged) {
			return true
		}
	}
	return s.Refers(n, s.isChanged)
}

func (s *scan) clause(clause *ast.CommClause, g *guard) {
	if clause.Comm != nil {
		g.checked = g.checked || (g.locked && s.Refers(clause.Comm, s.isChanged))
	}
	if _, request := clause.Comm.(*ast.AssignStmt); request && s.replies(clause) {
		return
	}
	inner := *g
	inner.met = g.met && (clause.Comm == nil || !s.Refers(clause.Comm, s.isHandshake))
	for _, stmt := range clause.Body {
		s.read(stmt, &inner)
	}
}

// servesRequests reports whether a loop begins with a receive, and answers it.
func (s *scan) servesRequests(loop *ast.ForStmt) bool {
	if len(loop.Body.List) == 0 {
		return false
	}
	first, ok := loop.Body.List[0].(*ast.AssignStmt)
	return ok && s.Own(first.Rhs[0])&summary.Waits != 0 && s.replies(loop.Body)
}

// replies reports whether the code that handles a message tells its sender when
// it is done. The sender then waits for the write, and Close has no need to.
func (s *scan) replies(handler ast.Node) bool {
	for n := range ast.Preorder(handler) {
		if s.Own(n)&summary.Announces != 0 {
			return true
		}
		if call, ok := n.(*ast.CallExpr); ok {
			if callee := s.Callee(call.Fun); callee.Func != nil && s.Effects(callee)&summary.Announces != 0 {
				return true
			}
		}
	}
	return false
}

func (s *scan) call(call *ast.CallExpr, g *guard) {
	if s.LeadsToCrash(call) {
		return
	}
	callee := s.Callee(call.Fun)
	if (callee.Recv != nil && slices.Contains(s.stop.locks, s.Var(callee.Recv))) || s.isEmbeddedLock(callee) {
		switch callee.Short() {
		case "Lock", "RLock", "TryLock":
			g.locked = true
		case "Unlock", "RUnlock":
			g.locked = false
			g.checked = false
		}
	}
	// A late Sync changes nothing that anyone can see.
	writes := s.Own(call)&s.harm != 0 && callee.Name() != "os.File.Sync"
	for _, run := range s.Runs(call) {
		switch v := (visit{run.Func, *g}); {
		case s.Effects(run)&s.harm == 0:
		case run.Func == nil:
			writes = true
		case slices.ContainsFunc(run.Func.Calls, s.callsRecover): // it writes only after a panic
		case s.isPrimed(s.by, run.Func):
		case !s.seen[v]:
			s.seen[v] = true
			s.read(run.Func.Body, &v.guard)
		}
	}
	// Under the lock, a write to a file that the closer closes, or to a buffer over it, comes first or fails.
	isClosed := s.Refers(call, s.isChanged) || (s.closesFile && s.Does(call)&summary.ChangesDir == 0)
	if writes && s.found == nil && !g.met && !g.checked && (!g.locked || !isClosed) {
		s.found = call
	}
	// The error from a file that the closer has closed tells of the close, as a flag would.
	if g.locked && s.closesFile && s.isChanged(s.Var(callee.Recv)) && s.Holder(call, 0) != nil {
		g.checked = true
	}
}

// isEmbeddedLock reports whether the callee belongs to a mutex that is embedded
// in a type which the closer locks, under another receiver's name.
func (s *scan) isEmbeddedLock(callee source.Callee) bool {
	return callee.Recv != nil && slices.ContainsFunc(s.stop.locks, func(lock *types.Var) bool {
		return lock == nil || (!lock.IsField() && types.Identical(lock.Type(), s.TypeOf(callee.Recv)))
	})
}

func (c *checker) callsRecover(call *ast.CallExpr) bool { return c.Builtin(call) == "recover" }
