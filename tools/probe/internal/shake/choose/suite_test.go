package choose

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTests(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, files{
		"a_test.go": `package p
func TestMain(m *testing.M) {}
func TestZ(t *testing.T) {}
func Test(t *testing.T) {}
func Testfoo(t *testing.T) {}
func Testé(t *testing.T) {}
func BenchmarkA(b *testing.B) {}
func FuzzA(f *testing.F) {}
func (s) TestMethod(t *testing.T) {}
func ExampleSilent() {}
func ExampleEmpty() {
	// Output:
}`,
		"b_test.go": "package p_test\nfunc TestZ(t *testing.T) {}\nfunc TestÉ(t *testing.T) {}\nfunc () broken( {",
		"c_test.go": "",
	})
	p := listPackage(t, dir, ".")
	p.TestFiles = append(p.TestFiles, filepath.Join(dir, "missing_test.go"))
	if got := strings.Join(Tests(p), " "); got != "ExampleEmpty FuzzA Test TestZ TestÉ" {
		t.Errorf("got %s", got)
	}
}

const sample = `package p
import "testing"
const (
	first = iota
	second
)
var (
	table = []int{1, 2}
	other = 3
)
//go:embed a.txt
var text string
type fake[T any] struct{}
type number int
var _ io.Closer = fake[int]{}
func (f *fake[T]) Close() { deep(4) }
func (s *Server) reset() { s.n = 5 }
func deep(n int) { deep(n) }
func build() any { return &fake[int]{} }
func min(a, b int) int { return a }
func setup() { print(6) }
func prepare() { print(7) }
var Exported = 8
var registered = register()
func register() bool { print(10) }
func init() { prepare() }
func TestMain(m *testing.M) { setup() }
func TestA(t *testing.T) { _ = build(); print(table[1:]...); x.other() }
func TestB(t *testing.T) { print(second, other, text, number(0), min(1, 2)) }
func TestC(t *testing.T) { New().reset(); print(p.Exported); x.Close() }
func Example() {
	// Output: one
}
`

func TestChangedDeclarations(t *testing.T) {
	const all = "Example TestA TestB TestC"
	for _, c := range []struct{ name, from, to, want string }{
		{"comment", "func TestA(t *testing.T) {", "// Doc.\nfunc TestA(t *testing.T) { /* x */", ""},
		{"formatting", "{1, 2}", "{\n(1),\n2,\n}", ""},
		{"line endings", "\n", "\r\n", ""},
		{"imports", `import "testing"`, `import ("os"; "testing")`, ""},
		{"new test", "func TestC", "func TestD(t *testing.T) {}\nfunc TestC", "TestD"},
		{"removed test", "func TestC", "func unused", ""},
		{"slice bounds", "[1:]", "[:1]", "TestA"},
		{"dots", "]...)", "])", "TestA"},
		{"alias", "number int", "number = int", "TestB"},
		{"output", "one", "two", "Example"},
		{"unordered output", "Output", "Unordered output", "Example"},
		{"table", "{1, 2}", "{1, 3}", "TestA"},
		{"field with a variable's name", "other = 3", "other = 9", "TestB"},
		{"helper of a method", "deep(n) }", "deep(n - 1) }", "TestA"},
		{"method", "deep(4)", "deep(9)", "TestA"},
		{"method of the package's type", "s.n = 5", "s.n = 9", "TestC"},
		{"removed helper", "func min", "func unused", "TestB"},
		{"exported for p_test", "= 8", "= 9", "TestC"},
		{"iota moves", "\tsecond", "\tbetween\n\tsecond", "TestB"},
		{"repeated value", "= iota", "= iota + 1", "TestB"},
		{"constant at the end", "\tsecond", "\tsecond\n\tthird", ""},
		{"embed pattern", "a.txt", "b.txt", "TestB"},
		{"assertion", "io.Closer", "any", ""},
		{"registration", "var Exported", "var _ = Describe()\nvar Exported", all},
		{"reached by TestMain", "print(6)", "print(9)", all},
		{"reached by init", "print(7)", "print(9)", all},
		{"gives a variable its value", "print(10)", "print(9)", all},
		{"removed init", "func init", "func unused", all},
		{"syntax error", "one\n}", "one\n}\n)", all},
	} {
		if !strings.Contains(sample, c.from) {
			t.Fatalf("%s: the sample has no %q", c.name, c.from)
		}
		after := parseSuite([]string{strings.ReplaceAll(sample, c.from, c.to)})
		if got := strings.Join(after.changedFrom(parseSuite([]string{sample})), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestHalfWrittenFilesDoNotPanic(t *testing.T) {
	for i := range len(sample) {
		parseSuite([]string{sample[:i], sample[:i] + sample[i+1:]})
	}
}
