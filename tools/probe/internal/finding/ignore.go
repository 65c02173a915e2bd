package finding

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Ignore lists the findings that the user already knows of.
type Ignore struct {
	Paths     []string // globs, for a path's last elements or for a directory above it
	Functions []string // text in the name of any of the culprit's functions
	Programs  []string // globs, for the file name of the culprit's program or script, or an ancestor's
	Tests     []string // globs, for the name of a test or of a test above it
}

// Empty reports whether nothing is ignored.
func (ig Ignore) Empty() bool {
	return len(ig.Paths)+len(ig.Functions)+len(ig.Programs)+len(ig.Tests) == 0
}

// Check returns an error for a rule that cannot work.
func (ig Ignore) Check() error {
	if slices.Contains(slices.Concat(ig.Paths, ig.Functions, ig.Programs, ig.Tests), "") {
		return errors.New("a rule to ignore findings is empty")
	}
	for _, glob := range slices.Concat(ig.Paths, ig.Programs, ig.Tests) {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a valid glob: put a backslash before a literal [ or {", glob)
		}
	}
	return nil
}

// CoversFinding reports whether any rule covers f. If f showed in several tests, the
// rules for tests must cover them all.
func (ig Ignore) CoversFinding(f Finding) bool {
	if ig.Covers(f.Path, f.Culprit) {
		return true
	}
	uncovered := func(test string) bool { return !ig.CoversTest(test) }
	return ig.CoversTest(f.Test) && !slices.ContainsFunc(f.Tests, uncovered)
}

// CoversTest reports whether a rule names this test, or one of which it is a subtest.
func (ig Ignore) CoversTest(name string) bool {
	if name == "" {
		return false
	}
	named := slices.ContainsFunc(ig.Tests, func(glob string) bool {
		// Package testing does the same to the name that t.Run is given.
		return doublestar.MatchUnvalidated(strings.ReplaceAll(glob, " ", "_"), name) || namesPart(glob, name)
	})
	parent := name[:max(strings.LastIndexByte(name, '/'), 0)]
	return named || ig.CoversTest(parent)
}

// nesting parts a suite or a class from what is in it, outside Go.
var nesting = regexp.MustCompile(` > |::`)

// namesPart reports whether a glob names a test outside Go: as a whole, without its parameters, or by any part.
func namesPart(glob, name string) bool {
	names := append(nesting.Split(name, -1), name)
	if bare, _, _ := strings.Cut(name, "["); !strings.Contains(bare, "/") {
		names = append(append(names, nesting.Split(bare, -1)...), bare)
	}
	return glob == name || slices.ContainsFunc(names, func(n string) bool { return doublestar.MatchUnvalidated(glob, n) })
}

// Covers reports whether what c did to file is to be ignored.
func (ig Ignore) Covers(file string, c Culprit) bool {
	for _, glob := range ig.PathGlobs() {
		if file != "" && matches(glob, file) {
			return true
		}
	}
	for _, p := range append([]Process{c.Process}, c.Ancestry...) {
		if slices.ContainsFunc(ig.Programs, p.runs) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(c.Stacks()...), func(f Frame) bool {
		return slices.ContainsFunc(ig.Functions, func(text string) bool { return strings.Contains(f.Function, text) })
	})
}

// runs reports whether a glob matches the process's program or its script.
func (p Process) runs(glob string) bool {
	if p.Script != "" && matches(glob, p.Script) {
		return true
	}
	return len(p.Command) > 0 && (matches(glob, p.Command[0]) || matches(glob+".exe", p.Command[0]))
}

// matches reports whether glob matches all of name, if absolute, or else its last elements.
func matches(glob, name string) bool {
	return doublestar.MatchUnvalidated(anchor(glob), filepath.ToSlash(name))
}

func anchor(glob string) string {
	if !path.IsAbs(glob) && !filepath.IsAbs(glob) {
		glob = "**/" + strings.TrimPrefix(glob, "./")
	}
	return glob
}

// PathGlobs returns Paths as globs for whole paths with forward slashes.
func (ig Ignore) PathGlobs() (globs []string) {
	for _, glob := range ig.Paths {
		globs = append(globs, anchor(strings.TrimSuffix(filepath.ToSlash(glob), "/")+"/**"))
	}
	return globs
}
