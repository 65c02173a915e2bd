package leak

// This file tells a goroutine that sleeps once from one that sleeps for ever, by the loops that it is in.
// To wait and see would take as long as its sleep.

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/afterclose/afterclose/tools/probe/internal/finding/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// sources holds the files that have been parsed.
type sources struct {
	mu    sync.Mutex
	fset  *token.FileSet
	files map[string]*ast.File // nil for one that cannot be read
}

// fateAt returns that of a goroutine which runs, or waits for a timer, with this stack. Dir is that of its tests.
func (s *sources) fateAt(stack []trace.Frame, dir string) fate {
	s.mu.Lock()
	defer s.mu.Unlock()
	fate := ends
	for _, f := range stack {
		// Those loop only until they have what their caller has asked for.
		if f.Std && !strings.HasPrefix(f.Function, "database/sql.") {
			continue
		}
		file := s.parse(grade.LocateFile(f.File, dir))
		if file == nil {
			fate = min(fate, mayEnd)
			continue
		}
		fate = min(fate, s.fateOnLine(file, f.Line))
	}
	return fate
}

func (s *sources) parse(name string) *ast.File {
	if s.files == nil {
		s.fset = token.NewFileSet()
		s.files = map[string]*ast.File{}
	}
	file, known := s.files[name]
	if !known {
		var err error
		file, err = parser.ParseFile(s.fset, name, nil, parser.SkipObjectResolution)
		if err != nil {
			file = nil // as under Bazel, or with -trimpath in a dependency
		}
		s.files[name] = file
	}
	return file
}

// fateOnLine looks at the loops around a line, in the innermost function that has it.
func (s *sources) fateOnLine(file *ast.File, line int) fate {
	var loops []ast.Node
	var waiting *ast.SelectStmt
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil || line < s.fset.Position(node.Pos()).Line || line > s.fset.Position(node.End()).Line {
			return false
		}
		first := s.fset.Position(node.Pos()).Line
		switch node := node.(type) {
		case *ast.FuncLit:
			// On the first line of a longer literal is the call that it is passed to.
			if line == first && line != s.fset.Position(node.End()).Line {
				return false
			}
			loops = nil
		case *ast.ForStmt, *ast.RangeStmt:
			loops = append(loops, node)
		case *ast.SelectStmt:
			if line == first {
				waiting = node
			}
		}
		return true
	})
	fate := ends
	for _, loop := range loops {
		fate = min(fate, fateIn(loop, waiting))
	}
	return fate
}

// timerLike matches what a program usually receives from a timer or a ticker by.
var timerLike = regexp.MustCompile(`\.C$|\.C(han)?\(\)$|(?i:after|tick|time|deadline|expir)`)

// fateIn returns that of a goroutine in a loop. It may be waiting in a select there.
func fateIn(loop ast.Node, waiting *ast.SelectStmt) fate {
	switch loop := loop.(type) {
	case *ast.ForStmt:
		if loop.Cond != nil && loop.Post != nil {
			return ends // it counts
		}
		if loop.Cond != nil || canLeave(loop.Body, waiting, false) {
			return mayEnd
		}
	case *ast.RangeStmt:
		// Without types, a channel of work cannot be told from a slice.
		if !timerLike.MatchString(types.ExprString(loop.X)) || canLeave(loop.Body, waiting, false) {
			return mayEnd
		}
	}
	return stays
}

// canLeave reports whether some code has a way out of its loop. Of the select in which the goroutine waits,
// only the arms of timers count: nothing is left to make the others ready. If nested, a bare break is no way out.
func canLeave(code ast.Node, waiting *ast.SelectStmt, nested bool) (found bool) {
	ast.Inspect(code, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ReturnStmt:
			found = true
		case *ast.BranchStmt:
			found = found || node.Label != nil || (node.Tok == token.BREAK && !nested)
		case *ast.CallExpr:
			found = found || endsGoroutine.MatchString(types.ExprString(node.Fun))
		case *ast.SelectStmt:
			for _, arm := range armsOf(node, node == waiting) {
				found = found || canLeave(arm, waiting, true)
			}
			return false
		}
		return !found
	})
	return found
}

var endsGoroutine = regexp.MustCompile(`\.(Goexit|FailNow|SkipNow)$`)

// armsOf returns those of a select or, if asked and it is seen to have some, only those of timers.
func armsOf(statement *ast.SelectStmt, onlyTimers bool) []ast.Stmt {
	timers := slices.DeleteFunc(slices.Clone(statement.Body.List), func(arm ast.Stmt) bool {
		var received ast.Expr
		switch comm := arm.(*ast.CommClause).Comm.(type) {
		case *ast.ExprStmt:
			received = comm.X
		case *ast.AssignStmt:
			received = comm.Rhs[0]
		default:
			return true
		}
		return !timerLike.MatchString(types.ExprString(received))
	})
	if onlyTimers && len(timers) > 0 {
		return timers
	}
	return statement.Body.List
}
