package leak

// This file reads what a project tells goleak to ignore.

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A goleakRule is one call of an option, with a function's full name.
type goleakRule struct {
	option, function string
	dir              string // of the tests that have it, or "" if any can, through a helper
}

// goleakLists holds the rules of each module that has been searched, by its folder.
type goleakLists struct {
	mu    sync.Mutex
	rules map[string][]goleakRule
}

// ignores reports whether a rule covers a goroutine of the tests in dir.
func (g *goleakLists) ignores(dir string, l *census.Leftover) bool {
	// A stack dump, which goleak reads, leaves out the runtime's own calls.
	shown := slices.DeleteFunc(slices.Clone(l.Stack), func(f trace.Frame) bool {
		return strings.HasPrefix(f.Function, "runtime.")
	})
	return slices.ContainsFunc(g.rulesOf(moduleOf(dir)), func(rule goleakRule) bool {
		var frames []trace.Frame
		switch {
		case rule.dir != "" && rule.dir != dir:
		case rule.option == "IgnoreTopFunction":
			frames = shown[:min(len(shown), 1)]
		case rule.option == "IgnoreAnyFunction":
			frames = l.Stack
		case rule.option == "IgnoreCreatedBy":
			frames = l.Started[:min(len(l.Started), 1)]
		}
		return slices.ContainsFunc(frames, func(f trace.Frame) bool { return f.Function == rule.function })
	})
}

// moduleOf returns dir itself if it is in no module.
func moduleOf(dir string) string {
	for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
		if _, err := os.Stat(filepath.Join(above, "go.mod")); err == nil {
			return above
		}
	}
	return dir
}

func (g *goleakLists) rulesOf(module string) []goleakRule {
	g.mu.Lock()
	defer g.mu.Unlock()
	if rules, known := g.rules[module]; known {
		return rules
	}
	var rules []goleakRule
	// Most modules do not use goleak, and then their files need not be read.
	if requires, _ := os.ReadFile(filepath.Join(module, "go.mod")); bytes.Contains(requires, []byte(goleakPath)) {
		rules = searchModule(module)
	}
	if g.rules == nil {
		g.rules = map[string][]goleakRule{}
	}
	g.rules[module] = rules
	return rules
}

const goleakPath = "go.uber.org/goleak"

// searchModule passes over what it cannot read, which the tests cannot be built from either.
func searchModule(module string) (rules []goleakRule) {
	_ = fs.WalkDir(os.DirFS(module), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && (entry.Name() == "vendor" || entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(name, ".go"):
			rules = append(rules, rulesIn(filepath.Join(module, name))...)
		}
		return nil
	})
	return rules
}

func rulesIn(name string) (rules []goleakRule) {
	text, _ := os.ReadFile(name) // as above
	if !bytes.Contains(text, []byte(goleakPath)) {
		return nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	dir := ""
	if strings.HasSuffix(name, "_test.go") {
		dir = filepath.Dir(name)
	}
	for node := range ast.Preorder(file) {
		call, isCall := node.(*ast.CallExpr)
		if !isCall || len(call.Args) != 1 {
			continue
		}
		option, isSelector := call.Fun.(*ast.SelectorExpr)
		literal, isLiteral := call.Args[0].(*ast.BasicLit)
		if isSelector && isLiteral && strings.HasPrefix(option.Sel.Name, "Ignore") {
			function, _ := strconv.Unquote(literal.Value) // a number gives "", which matches nothing
			rules = append(rules, goleakRule{option.Sel.Name, function, dir})
		}
	}
	return rules
}
