package trials

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/inject"
)

// A Package is what go list says of one.
type Package struct {
	ImportPath, Dir                             string
	Standard, DepOnly                           bool
	TestGoFiles, XTestGoFiles                   []string
	EmbedFiles, TestEmbedFiles, XTestEmbedFiles []string
	Module                                      *struct {
		Path string
		Main bool
	}
	Error *struct{ Err string }
}

// TestFiles returns their paths.
func (p Package) TestFiles() []string { return p.paths(p.TestGoFiles, p.XTestGoFiles) }

// Embedded returns the paths of the files that it or its tests embed.
func (p Package) Embedded() []string {
	return p.paths(p.EmbedFiles, p.TestEmbedFiles, p.XTestEmbedFiles)
}

func (p Package) paths(names ...[]string) (files []string) {
	for _, name := range slices.Concat(names...) {
		files = append(files, filepath.Join(p.Dir, name))
	}
	return files
}

// List returns the packages that fit some patterns, as a go test would see them. Flags may come first.
func List(test *gocmd.Command, args ...string) (packages []Package, err error) {
	const fields = "-json=ImportPath,Dir,Standard,DepOnly,TestGoFiles,XTestGoFiles,Module,Error,EmbedFiles," +
		"TestEmbedFiles,XTestEmbedFiles"
	words := test.List(append([]string{"-e", fields}, args...)...)
	var stderr bytes.Buffer
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot list the packages: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p Package
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("cannot read what go list has printed: %w", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// A Project is the packages that some tests are built from, less the standard library.
type Project struct {
	packages map[string]Package // by import path
	modules  []string           // the user's own
}

// Load returns the project of a go test.
func Load(test *gocmd.Command) (*Project, error) {
	listed, err := List(test, append([]string{"-deps", "-test"}, test.Packages()...)...)
	if err != nil {
		return nil, err
	}
	p := &Project{packages: map[string]Package{}}
	for _, pkg := range listed {
		if pkg.Error != nil && !pkg.DepOnly && pkg.Dir == "" {
			return nil, fmt.Errorf("cannot find the tests: %s", pkg.Error.Err)
		}
		// A package that is compiled again for a test is listed as "p [q.test]". Its tests' own are in its folder.
		importPath, _, _ := strings.Cut(pkg.ImportPath, " [")
		_, known := p.packages[importPath]
		isTest := strings.HasSuffix(importPath, ".test") || (importPath != pkg.ImportPath && pkg.isExternalTest())
		if pkg.Standard || known || isTest {
			continue
		}
		p.packages[importPath] = pkg
		if pkg.Module != nil && pkg.Module.Main && !slices.Contains(p.modules, pkg.Module.Path) {
			p.modules = append(p.modules, pkg.Module.Path)
		}
	}
	return p, nil
}

func (p Package) isExternalTest() bool { return strings.Contains(p.ImportPath, "_test [") }

func (p Package) isOwn() bool { return !p.DepOnly || (p.Module != nil && p.Module.Main) }

// IsOwn reports whether a package is of the user's modules, or is one of those that are tested.
func (p *Project) IsOwn(importPath string) bool {
	pkg, ok := p.packages[importPath]
	return ok && pkg.isOwn()
}

// Has reports whether the tests are built from a package.
func (p *Project) Has(importPath string) bool { return p.packages[importPath].Dir != "" }

func (p *Project) hasDependencies() bool {
	for _, pkg := range p.packages {
		if !pkg.isOwn() {
			return true
		}
	}
	return false
}

// PackageIn returns the import path of the package in a folder, or "".
func (p *Project) PackageIn(dir string) string {
	wanted, err := os.Stat(dir)
	if err != nil {
		return ""
	}
	for importPath, pkg := range p.packages {
		// Names are not compared, since either may lead through a link.
		if info, err := os.Stat(pkg.Dir); err == nil && os.SameFile(info, wanted) {
			return importPath
		}
	}
	return ""
}

// File returns the path of a file that is named after its package's import path, as in a
// site, or under -trimpath, which adds a module's version. Any other name is returned as it is.
func (p *Project) File(name string) string {
	importPath := regexp.MustCompile(`@[^/]*`).ReplaceAllString(path.Dir(name), "")
	if pkg, ok := p.packages[importPath]; ok {
		return filepath.ToSlash(filepath.Join(pkg.Dir, path.Base(name)))
	}
	return name
}

// Owns reports whether a file, as [Project.File] returns it, is in one of the project's packages.
func (p *Project) Owns(file string) bool {
	for _, pkg := range p.packages {
		if filepath.ToSlash(pkg.Dir) == path.Dir(file) {
			return true
		}
	}
	return false
}

// WithPlaces returns a go test that builds with the hooks, and with places to pause in the user's
// own packages or in all. The go command may need a copy of the probe, which goes in dir.
func (p *Project) WithPlaces(test *gocmd.Command, dependencies bool, dir string) (*gocmd.Command, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = inject.Program(self, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot give the go command the probe to run: %w", err)
	}
	var patterns []string
	for _, module := range p.modules {
		patterns = append(patterns, module+"/...")
	}
	if dependencies {
		patterns = []string{"all"}
	}
	test = gocmd.Parse(test.WithCompilerFlag(os.Environ(), inject.PlacesFlag, patterns))
	args, err := test.WithToolexec(os.Environ(), func(own []string) []string { return inject.Command(self, own) })
	if err != nil {
		return nil, err
	}
	return gocmd.Parse(args), nil
}
