package choose

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// files holds contents by path. The content gone deletes the file.
type files map[string]string

const (
	gone  = "(gone)"
	testA = "package p\nfunc TestA(t *testing.T) { helper() }\n"
	testB = "package p\nfunc TestB(t *testing.T) {}\n"
	help  = "package p\nfunc helper() {}\nfunc (f fake) a() {}\nfunc init() { print(1) }\n"
	start = "package p\nfunc init() {}\n"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, root string, contents files) {
	t.Helper()
	for name, content := range contents {
		file := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o777))
		if content == gone {
			must(t, os.Remove(file))
		} else {
			must(t, os.WriteFile(file, []byte(content), 0o666))
		}
	}
}

func run(t *testing.T, root string, args ...string) {
	t.Helper()
	_, err := git(root, "", args...)
	must(t, err)
}

func commit(t *testing.T, root string) {
	t.Helper()
	run(t, root, "add", ".")
	run(t, root, "commit", "--allow-empty", "-m", "test")
}

// newRepository returns a repository whose branches main and work, which is checked out, hold contents.
func newRepository(t *testing.T, contents files) string {
	t.Helper()
	temp := t.TempDir()
	write(t, temp, files{"config": "[user]\nname = test\nemail = test@example.com\n[maintenance]\nauto = false\n"})
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(temp, "config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("XDG_CONFIG_HOME", temp)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(temp))
	root := filepath.Join(temp, "my 仓库")
	write(t, root, contents)
	run(t, root, "init", "-b", "main")
	commit(t, root)
	run(t, root, "switch", "-c", "work")
	return root
}

// listPackage stands in for go list. The package embeds *.sql and static.
func listPackage(t *testing.T, root, name string) Package {
	t.Helper()
	p := Package{ImportPath: name, Dir: filepath.Join(root, name)}
	for _, dir := range []string{p.Dir, filepath.Join(p.Dir, "static")} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			file := filepath.Join(dir, entry.Name())
			if dir != p.Dir || strings.HasSuffix(file, ".sql") {
				p.Embedded = append(p.Embedded, file)
			} else if isTestFile(file) && !strings.Contains(entry.Name(), "plan9") {
				p.TestFiles = append(p.TestFiles, file)
			}
		}
	}
	return p
}

func expect(t *testing.T, want, root string, names ...string) {
	t.Helper()
	var packages []Package
	for _, name := range names {
		packages = append(packages, listPackage(t, root, name))
	}
	got, err := Changed("main", packages)
	must(t, err)
	if fmt.Sprint(got) != "map["+want+"]" {
		t.Errorf("got %v, want map[%s]", got, want)
	}
}

func TestChangedFiles(t *testing.T) {
	const all = "p:[TestA TestB]"
	for _, c := range []struct {
		name string
		edit files
		want string
	}{
		{"source", files{"p/p.go": "package p // x"}, all},
		{"new assembly", files{"p/新 a.s": ""}, all},
		{"source moved away", files{"p/p.go": gone, "p2/p.go": "package p"}, "p:[TestA TestB] p2:[TestB]"},
		{"root package", files{"a.go": ""}, ".:[TestB]"},
		{"testdata", files{"p/testdata/x/y": ""}, all},
		{"embedded", files{"p/a.sql": "x"}, all},
		{"deleted from a pattern", files{"p/a.sql": gone}, all},
		{"deleted from a folder", files{"p/static/a": gone}, all},
		{"unrelated", files{
			"go.mod": "", "p/README": gone, "p/ignored.go": "", "p/.#p.go": "", "p/_p.go": "", "p/sub/a.go": "",
			"p/sub/a_test.go": gone, "p/a_plan9_test.go": gone,
		}, ""},
		{"renamed test file", files{"p/a_test.go": gone, "p/新 a_test.go": testA}, ""},
		{"swapped files", files{"p/help_test.go": start, "p/start_test.go": help}, ""},
		{"deleted init", files{"p/start_test.go": gone}, all},
		{"helper", files{"p/help_test.go": strings.Replace(help, "{}", "{ x() }", 1)}, "p:[TestA]"},
		{"new test file", files{"p/c_test.go": "package p\nfunc TestC(t *testing.T) {}"}, "p:[TestC]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := newRepository(t, files{
				".gitignore": "ignored.go", "b_test.go": testB, "p2/b_test.go": testB, "p/p.go": "package p",
				"p/a_test.go": testA, "p/b_test.go": testB, "p/help_test.go": help, "p/start_test.go": start,
				"p/a_plan9_test.go": start, "p/sub/a_test.go": start, "p/README": "",
				"p/a.sql": "", "p/b.sql": "", "p/static/a": "", "p/static/b": "",
			})
			write(t, root, c.edit)
			expect(t, c.want, root, "p", "p2", ".")
			run(t, root, "add", ".")
			expect(t, c.want, root, "p", "p2", ".")
			commit(t, root)
			expect(t, c.want, root, "p", "p2", ".")
		})
	}
}

func TestLaterCommitsOfTheRefDoNotCount(t *testing.T) {
	root := newRepository(t, files{"b_test.go": testB})
	run(t, root, "switch", "main")
	write(t, root, files{"a.go": ""})
	commit(t, root)
	run(t, root, "switch", "work")
	expect(t, "", root, ".")
}

func TestCheckouts(t *testing.T) {
	root := newRepository(t, files{"p/p.go": "package p\n", "p/a_test.go": testA, "p/b_test.go": testB})
	run(t, root, "config", "core.autocrlf", "true")
	run(t, root, "config", "diff.autoRefreshIndex", "false")
	write(t, root, files{"p/p.go": gone})
	run(t, root, "restore", ".")
	must(t, os.Chtimes(filepath.Join(root, "p", "p.go"), time.Time{}, time.Unix(1e9, 0)))
	write(t, root, files{"p/a_test.go": "package p\r\nfunc TestA(t *testing.T) {}\r\n"})
	expect(t, "p:[TestA]", root, "p")

	// As in a git hook.
	t.Setenv("GIT_DIR", filepath.Join(root, ".git"))
	expect(t, "p:[TestA]", root, "p")

	link := filepath.Join(t.TempDir(), "link")
	err := os.Symlink(root, link)
	if err != nil && runtime.GOOS == "windows" {
		t.Logf("this user may not make links: %v", err)
		return
	}
	must(t, err)
	expect(t, "p:[TestA]", link, "p")

	must(t, os.Symlink(filepath.Join(root, "p"), link+"2"))
	expect(t, ".:[TestA]", link+"2", ".")
}

func TestNestedRepository(t *testing.T) {
	root := newRepository(t, files{"b_test.go": testB})
	write(t, root, files{"nested/p/a_test.go": testA})
	run(t, filepath.Join(root, "nested"), "init")
	expect(t, "nested/p:[TestA]", root, ".", "nested/p")
}

func TestGitProcessesDoNotGrowWithPackages(t *testing.T) {
	before, after := files{}, files{}
	var names, want []string
	for i := 100; i < 300; i++ {
		name := fmt.Sprint(i)
		before[name+"/a_test.go"] = testB + "func Test" + name + "(t *testing.T) {}"
		after[name+"/a_test.go"] = before[name+"/a_test.go"] + "\nfunc TestNew(t *testing.T) {}"
		names = append(names, name)
		want = append(want, name+":[TestNew]")
	}
	root := newRepository(t, before)
	write(t, root, after)
	trace := filepath.Join(t.TempDir(), "trace")
	t.Setenv("GIT_TRACE", trace)
	expect(t, strings.Join(want, " "), root, names...)
	log, err := os.ReadFile(trace)
	must(t, err)
	if n := strings.Count(string(log), "built-in: git"); n == 0 || n > 10 {
		t.Errorf("%d git processes", n)
	}
}

func TestChangedErrors(t *testing.T) {
	root := newRepository(t, files{"b_test.go": testB})
	fails := func(want, ref string, dirs ...string) {
		t.Helper()
		var packages []Package
		for _, dir := range dirs {
			packages = append(packages, Package{Dir: dir})
		}
		_, err := Changed(ref, packages)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Changed(%q, %q): got %v, want %q", ref, dirs, err, want)
		}
	}
	fails(`unknown git ref "nope"`, "nope", root)
	fails("is not a git ref", "--all", root)
	fails("not in a usable git repository", "main", t.TempDir())
	fails("outside the git repository", "main", root, t.TempDir())

	commit(t, root)
	shallow := t.TempDir()
	run(t, root, "clone", "--no-local", "--depth=1", "--no-single-branch", ".", shallow)
	fails("no merge base", "origin/main", shallow)
	fails("fetch-depth: 0", "origin/main", shallow)

	t.Setenv("PATH", t.TempDir())
	fails("install git", "main", root)
}
