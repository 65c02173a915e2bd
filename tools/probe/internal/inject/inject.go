// Package inject puts the hooks into the standard library, as it is compiled. It
// changes no file: the go command's -toolexec lets it hand the compiler copies.
// Bazel compiles a copy of the whole library, which [HookLibrary] changes.
//
// A hooked package gets a statement at each of its points, and the files of its
// folder in std. The go command builds no package that the tests do not import,
// so the engine is merged in: package hookapi into runtime, and packages trace,
// policy, agent, pause and census into testing. These guests may import only each other
// and what their host imports, must compile with the oldest Go that is supported, and
// cannot use a bare top-level name as the key of a map or an array. A type that one of them
// embeds gives its new name to every field that is spelt like it, in saved JSON too.
package inject

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"go/build/constraint"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

//go:embed *.go std/*/*.go
var own embed.FS

// oldestGo is the first release that has the hook points.
const oldestGo = "go1.24"

// always is the file that is added even to a package that cannot be hooked.
const always = "missing.go"

func guestSources() map[string]embed.FS {
	return map[string]embed.FS{
		"hookapi": hookapi.Source, "trace": trace.Source, "policy": policy.Source, "agent": agent.Source,
		"pause": pause.Source, "census": census.Source,
	}
}

// goFiles returns the text of the files that fit a pattern, less tests and lists of files.
func goFiles(fsys fs.FS, pattern string) map[string][]byte {
	files := map[string][]byte{}
	matches, _ := fs.Glob(fsys, pattern) // these are embedded, and cannot fail
	for _, name := range matches {
		if !strings.HasSuffix(name, "_test.go") && name != "source.go" {
			files[name], _ = fs.ReadFile(fsys, name)
		}
	}
	return files
}

// fingerprint changes with anything that changes what is compiled.
func fingerprint() string {
	all := map[string]map[string][]byte{"patch": goFiles(own, "*.go"), "std": goFiles(own, "std/*/*.go")}
	for name, fsys := range guestSources() {
		all[name] = goFiles(fsys, "*.go")
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s", all))) // fmt sorts a map
}

// A Target is what a package is compiled for.
type Target struct {
	OS string
	Go string // such as "go1.26"
}

// satisfies evaluates a build constraint, of which "" is true. So is "ignore",
// which keeps the files of hooks from being built anywhere else.
func (t Target) satisfies(expression string) bool {
	expr, err := constraint.Parse("//go:build " + expression)
	return err != nil || expr.Eval(func(tag string) bool {
		if version.IsValid(tag) {
			return version.Compare(t.Go, tag) >= 0
		}
		return tag == "ignore" || tag == t.OS || (tag == "unix" && t.OS != "windows")
	})
}

// Files are Go files by name: those that replace a package's own, under their
// names, and those that are added, under names that begin with agent.AddedFile.
type Files map[string][]byte

// hookPackage returns the files that give a package its hooks. The error says what this Go lacks.
func hookPackage(pkg string, originals []string, target Target) (Files, error) {
	if err := tooOld(target.Go); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"linux", "darwin", "windows"}, target.OS) {
		return nil, fmt.Errorf("there are no hooks for %s", target.OS)
	}
	files, err := hookOriginals(pkg, originals, target)
	if err != nil {
		return nil, err
	}
	added, err := additions(pkg, target)
	for name, file := range added {
		name = agent.AddedFile + name
		files[name] = file.result(libraryDir(originals) + name)
	}
	return files, err
}

// libraryDir returns the folder of a package's files, so that the added ones seem to lie there.
func libraryDir(originals []string) string {
	abs, _ := filepath.Abs(originals[0]) // at worst, a frame has an odd name
	return filepath.ToSlash(filepath.Dir(abs))
}

func hookOriginals(pkg string, originals []string, target Target) (Files, error) {
	points := slices.DeleteFunc(pointsOf(pkg), func(p hookPoint) bool { return !target.satisfies(p.Only) })
	files := Files{}
	found := make([]bool, len(points))
	for _, name := range originals {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		file, err := parse(name, text)
		if err != nil {
			return nil, err
		}
		file.hook(points, found)
		if file.edits != nil && !strings.HasSuffix(name, "_test.go") {
			abs, _ := filepath.Abs(name) // as in libraryDir
			files[name] = file.result(filepath.ToSlash(abs))
		}
	}
	if i := slices.Index(found, false); i >= 0 {
		place := strings.TrimSpace(pkg + "." + points[i].In + " " + points[i].Before)
		return nil, fmt.Errorf("%s has no hook point %q", target.Go, place)
	}
	return files, nil
}

// additions returns a package's files of hooks, and its guests' files.
func additions(pkg string, target Target) (map[string]*source, error) {
	guests := map[string]*guest{}
	for name, fsys := range guestSources() {
		g := &guest{host: "testing", prefix: "probe_" + name + "_", files: map[string]*source{}}
		if name == "hookapi" {
			g.host = "runtime"
			g.prefix = "Probe_"
		}
		for fileName, text := range goFiles(fsys, "*.go") {
			file, err := parse(fileName, text)
			if err != nil {
				return nil, err
			}
			g.files[name+"-"+fileName] = file
		}
		guests[name] = g
	}
	merger := newMerger(guests)
	added := map[string]*source{}
	for _, g := range guests {
		for name, file := range g.files {
			if g.host == pkg {
				merger.rewrite(file, pkg, g)
				added[name] = file
			}
		}
	}
	for name, text := range goFiles(own, "std/"+pkg+"/*.go") {
		first, _, _ := strings.Cut(string(text), "\n")
		expression, constrained := strings.CutPrefix(first, "//go:build ")
		if (constrained && !target.satisfies(expression)) || path.Base(name) == always {
			continue
		}
		file, err := parse(name, text)
		if err != nil {
			return nil, err
		}
		merger.rewrite(file, pkg, nil)
		added[path.Base(name)] = file
	}
	return added, nil
}

// account returns the files by which a package tells the probe what hooks are
// missing from it and from those below it, a line for each. Go's cache keeps
// them with the package, as it would not keep a message.
func account(pkg string, missing error) Files {
	var reason string
	if missing != nil {
		reason = missing.Error() + "\n"
	}
	text := "package " + pkg + "\n"
	if below := map[string]string{"syscall": "runtime", "os": "syscall", "testing": "os"}[pkg]; below != "" {
		text += fmt.Sprintf("import %q\nconst ProbeMissing = %[1]s.ProbeMissing + %q\n", below, reason)
	} else {
		text += "const ProbeMissing = " + strconv.Quote(reason) + "\n"
	}
	files := Files{agent.AddedFile + "account.go": []byte(text)}
	for _, text := range goFiles(own, "std/"+pkg+"/"+always) {
		files[agent.AddedFile+always] = text
	}
	return files
}
