// Package choose picks the tests that probe shake runs: those that changed since a git commit, and one shard's share
// of them.
//
// It reads syntax and does not check types, so it needs no build and can read the old side straight from git. The
// price is that two things with one name count as one, which selects a test too many.
package choose

import (
	"fmt"
	"go/build"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Package is a Go package, as go list describes it.
type Package struct {
	ImportPath, Dir string
	TestFiles       []string // absolute paths of its _test.go files, as go list selects them
	Embedded        []string // absolute paths of files that it or its tests embed
}

// Tests returns the top-level Test, Fuzz and Example functions that go test would run, sorted by name.
// A file that does not parse yields what can be read: the build says what is wrong.
func Tests(p Package) []string {
	var sources []string
	for _, file := range p.TestFiles {
		// The build reports a file that cannot be read, too.
		source, _ := os.ReadFile(file)
		sources = append(sources, string(source))
	}
	return parseSuite(sources).tests
}

// Changed returns, by import path, the tests that are new or changed since ref, or whose package is.
// It compares the merge base of ref and HEAD with the working tree. The packages must be in one repository.
//
// A change to an imported package or to go.mod selects nothing.
func Changed(ref string, packages []Package) (map[string][]string, error) {
	selected := map[string][]string{}
	if len(packages) == 0 {
		return selected, nil
	}
	repo, err := openRepository(packages[0].Dir)
	if err != nil {
		return nil, err
	}
	changes, err := repo.changesSince(ref)
	if err != nil {
		return nil, err
	}
	for _, p := range packages {
		prefix, err := repo.prefix(p.Dir)
		if err != nil {
			return nil, err
		}
		tests, err := changedTests(p, prefix, changes)
		if err != nil {
			return nil, err
		}
		if len(tests) > 0 {
			selected[p.ImportPath] = tests
		}
	}
	return selected, nil
}

// changedTests returns the tests of p that changes select. The paths of p's files in git begin with prefix.
func changedTests(p Package, prefix string, changes map[string]change) ([]string, error) {
	embedded := relativeNames(p.Dir, p.Embedded)
	changedFiles := map[string]change{}
	for file, c := range changes {
		// Git names only the folder of a submodule, whatever changed in it.
		if strings.HasPrefix(prefix, file+"/") {
			return Tests(p), nil
		}
		name, inside := strings.CutPrefix(file, prefix)
		if !inside {
			continue
		}
		if selectsAll(name, embedded) || (c.deleted && seemsEmbedded(name, embedded)) {
			return Tests(p), nil
		}
		if isTestFile(name) && !strings.Contains(name, "/") {
			changedFiles[name] = c
		}
	}
	if len(changedFiles) == 0 {
		return nil, nil
	}

	var before, after []string
	for _, file := range p.TestFiles {
		source, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("reading the tests of %s: %w", p.ImportPath, err)
		}
		after = append(after, string(source))
		c, changed := changedFiles[filepath.Base(file)]
		if !changed {
			before = append(before, string(source))
		} else if c.oldBlob != "" {
			before = append(before, c.oldSource)
		}
		delete(changedFiles, filepath.Base(file))
	}
	// What is left is not built now: it was deleted, or is for another platform.
	for name, c := range changedFiles {
		if c.oldBlob != "" && wasBuilt(name, c.oldSource) {
			before = append(before, c.oldSource)
		}
	}
	return parseSuite(after).changedFrom(parseSuite(before)), nil
}

// relativeNames returns the paths of files from dir, with slashes.
func relativeNames(dir string, files []string) []string {
	var names []string
	for _, file := range files {
		name, err := filepath.Rel(dir, file)
		if err == nil {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}

func isTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") }

// selectsAll reports whether any test of a package may depend on the file with this path from the package's folder.
func selectsAll(name string, embedded []string) bool {
	if strings.HasPrefix(name, "testdata/") || slices.Contains(embedded, name) {
		return true
	}
	// The go command ignores names that begin with a dot or an underscore, such as an editor's .#a.go.
	if strings.Contains(name, "/") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
		return false
	}
	// The list is that of fileListForExt in go/build.
	switch path.Ext(name) {
	case ".c", ".cc", ".cpp", ".cxx", ".m", ".h", ".hh", ".hpp", ".hxx", ".f", ".F", ".for", ".f90",
		".s", ".S", ".sx", ".swig", ".swigcxx", ".syso":
		return true
	case ".go":
		return !isTestFile(name)
	}
	return false
}

// seemsEmbedded guesses whether a deleted file, which go list no longer names, was embedded with those that are left.
func seemsEmbedded(name string, embedded []string) bool {
	return slices.ContainsFunc(embedded, func(other string) bool {
		if path.Dir(other) == "." {
			// As with //go:embed *.sql.
			return path.Dir(name) == "." && path.Ext(name) == path.Ext(other)
		}
		// As with //go:embed static.
		return strings.HasPrefix(name, path.Dir(other)+"/")
	})
}

// wasBuilt reports whether a file with this name and source is built on this platform. It knows nothing of -tags.
func wasBuilt(name, source string) bool {
	context := build.Default
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(source)), nil }
	matches, err := context.MatchFile(".", name)
	return matches || err != nil
}
