package choose

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A suite is what the test files of a package declare. Packages p and p_test share one set of names.
type suite struct {
	tests  []string            // sorted
	syntax map[string][]string // for each name, its declarations and those of its methods, sorted
	uses   map[string][]string // for each name, the names in those declarations; x.f gives ".f"
	calls  []string            // the names that a variable's initialiser calls
	broken bool                // a file did not parse
}

func parseSuite(sources []string) *suite {
	s := &suite{syntax: map[string][]string{}, uses: map[string][]string{}}
	var methods []*ast.FuncDecl
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			s.broken = true
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.GenDecl:
				s.addSpecs(decl)
			case *ast.FuncDecl:
				if decl.Recv == nil {
					s.addFunction(decl, file.Comments)
				} else {
					methods = append(methods, decl)
				}
			}
		}
	}
	s.addMethods(methods)
	s.addInitialisers()
	// A missing brace hides all the tests below it. With none, nothing would be built, and nobody would hear of it.
	if s.broken && len(s.tests) == 0 {
		s.tests = []string{"Test"}
	}
	for _, declarations := range s.syntax {
		slices.Sort(declarations)
	}
	slices.Sort(s.tests)
	s.tests = slices.Compact(s.tests)
	return s
}

// add records a declaration of name. The note holds what matters to it but is not in the node.
func (s *suite) add(name string, node ast.Node, note string) {
	// Nothing can refer to _, though many tests write it.
	if name == "_" {
		return
	}
	var text strings.Builder
	writeSyntax(&text, reflect.ValueOf(node))
	s.syntax[name] = append(s.syntax[name], text.String()+note)
	s.uses[name] = append(s.uses[name], namesIn(node)...)
}

func (s *suite) addFunction(fn *ast.FuncDecl, comments []*ast.CommentGroup) {
	name := fn.Name.Name
	if name != "TestMain" && (hasTestPrefix(name, "Test") || hasTestPrefix(name, "Fuzz")) {
		s.tests = append(s.tests, name)
	}
	note := ""
	alone := &ast.File{Name: ast.NewIdent("p"), Decls: []ast.Decl{fn}, Comments: comments}
	for _, example := range doc.Examples(alone) {
		if example.Output != "" || example.EmptyOutput {
			s.tests = append(s.tests, name)
			note = fmt.Sprintf("%t %q", example.Unordered, strings.TrimSpace(example.Output))
		}
	}
	s.add(name, fn, note)
}

// hasTestPrefix is go test's rule: Test and TestFoo are tests, and Testfoo is not.
func hasTestPrefix(name, prefix string) bool {
	rest, found := strings.CutPrefix(name, prefix)
	next, _ := utf8.DecodeRuneInString(rest)
	return found && !unicode.IsLower(next)
}

// addMethods must follow all the other declarations.
func (s *suite) addMethods(methods []*ast.FuncDecl) {
	// An export_test.go can add a method to a type of the package itself. New().Reset() reaches that method and
	// never names the type, so it goes under its own name too.
	for _, method := range methods {
		if s.syntax[receiverType(method)] == nil {
			s.add("."+method.Name.Name, method, "")
		}
	}
	for _, method := range methods {
		s.add(receiverType(method), method, "")
	}
}

// receiverType returns T for a receiver such as (t *T[K]), and "_" for one that did not parse.
func receiverType(method *ast.FuncDecl) string {
	for _, field := range method.Recv.List {
		for node := range ast.Preorder(field.Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name
			}
		}
	}
	return "_"
}

// addSpecs adds each line of a group by itself, so that a new line does not change its neighbours.
func (s *suite) addSpecs(decl *ast.GenDecl) {
	var previous ast.ValueSpec
	for index, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.add(spec.Name.Name, spec, "")
		case *ast.ValueSpec:
			// A constant with no value repeats the line before it.
			if decl.Tok == token.CONST && spec.Values == nil {
				spec.Type = previous.Type
				spec.Values = previous.Values
			}
			previous = *spec
			note := decl.Tok.String() + embedPatterns(decl.Doc) + embedPatterns(spec.Doc)
			if slices.Contains(namesIn(spec), "iota") {
				note += fmt.Sprint(index)
			}
			for _, value := range spec.Values {
				if call, isCall := value.(*ast.CallExpr); isCall {
					s.calls = append(s.calls, namesIn(call.Fun)...)
				}
			}
			for _, name := range spec.Names {
				// var _ = Describe(...) runs before every test. var _ I = T{} is only for the compiler.
				if name.Name == "_" && decl.Tok == token.VAR && spec.Type == nil {
					s.add("init", spec, note)
				}
				s.add(name.Name, spec, note)
			}
		}
	}
}

// addInitialisers makes a function that gives a variable its value part of init, since it may do more.
func (s *suite) addInitialisers() { s.uses["init"] = append(s.uses["init"], s.calls...) }

// embedPatterns returns the patterns of //go:embed lines, which look like comments but give a variable its value.
func embedPatterns(comments *ast.CommentGroup) string {
	if comments == nil {
		return ""
	}
	patterns := ""
	for _, comment := range comments.List {
		if rest, found := strings.CutPrefix(comment.Text, "//go:embed"); found {
			patterns += rest
		}
	}
	return patterns
}

// namesIn returns the names by which node may refer to other declarations.
func namesIn(node ast.Node) []string {
	var names []string
	ast.Inspect(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			names = append(names, node.Name)
		case *ast.SelectorExpr:
			names = append(names, namesIn(node.X)...)
			names = append(names, "."+node.Sel.Name)
			// Package p_test writes p.Name for what p's test files export.
			if node.Sel.IsExported() {
				names = append(names, node.Sel.Name)
			}
			return false
		}
		return true
	})
	return names
}

// writeSyntax writes a syntax tree without its comments and positions.
// go/printer would not do: it keeps the line breaks of the source.
func writeSyntax(text *strings.Builder, value reflect.Value) {
	if !value.IsValid() {
		text.WriteString("nil ")
		return
	}
	switch node := value.Interface().(type) {
	case token.Pos, *ast.CommentGroup:
		return
	case *ast.ParenExpr:
		// The shape of the tree holds the grouping, and gofmt removes some brackets.
		writeSyntax(text, reflect.ValueOf(node.X))
		return
	case ast.CallExpr:
		// Only a position tells f(a...) from f(a), and type A = B from type A B.
		fmt.Fprint(text, node.Ellipsis.IsValid())
	case ast.TypeSpec:
		fmt.Fprint(text, node.Assign.IsValid())
	}
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		writeSyntax(text, value.Elem())
	case reflect.Struct:
		text.WriteString(value.Type().Name() + "{")
		for i := range value.NumField() {
			writeSyntax(text, value.Field(i))
		}
		text.WriteString("}")
	case reflect.Slice:
		text.WriteString("[")
		for i := range value.Len() {
			writeSyntax(text, value.Index(i))
		}
		text.WriteString("]")
	default:
		fmt.Fprintf(text, "%#v ", value.Interface())
	}
}

// changedFrom returns the tests that reach a declaration which differs from that in old.
func (s *suite) changedFrom(old *suite) []string {
	// If no test were selected, nothing would be built and nobody would hear of the error.
	if s.broken {
		return s.tests
	}
	var pending []string
	for _, side := range []*suite{s, old} {
		for name := range side.syntax {
			if !slices.Equal(s.syntax[name], old.syntax[name]) {
				pending = append(pending, name)
			}
		}
	}
	users := map[string][]string{}
	for user, names := range s.uses {
		for _, name := range names {
			users[name] = append(users[name], user)
		}
	}
	affected := map[string]bool{}
	for len(pending) > 0 {
		name := pending[0]
		pending = pending[1:]
		if !affected[name] {
			affected[name] = true
			pending = append(pending, users[name]...)
		}
	}
	if affected["TestMain"] || affected["init"] {
		return s.tests
	}
	return slices.DeleteFunc(slices.Clone(s.tests), func(test string) bool { return !affected[test] })
}
