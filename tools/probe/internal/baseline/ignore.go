package baseline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// IgnoreName is that of the files of rules which the probe finds by itself.
const IgnoreName = ".afterclose-ignore"

// FindIgnoreFiles returns those in dir and above it, up to the top of its repository, or of
// its module if it is in no repository. Dir is absolute.
func FindIgnoreFiles(dir string) (names []string) {
	dirs := []string{dir}
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	top := slices.IndexFunc(dirs, holding(".git", ".hg", ".jj"))
	if top < 0 {
		top = max(slices.IndexFunc(dirs, holding("go.mod")), 0)
	}
	for _, dir := range dirs[:top+1] {
		if holding(IgnoreName)(dir) {
			names = append(names, filepath.Join(dir, IgnoreName))
		}
	}
	return names
}

// holding returns a test of whether a directory has any of these names in it.
func holding(names ...string) func(dir string) bool {
	return func(dir string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		})
	}
}

// ReadIgnore adds the rules of a file to ig.
func ReadIgnore(name string, ig *finding.Ignore) error {
	text, err := readText(name)
	if err != nil {
		return err
	}
	return ParseIgnore(name, text, ig)
}

// ParseIgnore is [ReadIgnore] for a file's text. It takes the name for its errors.
func ParseIgnore(name, text string, ig *finding.Ignore) error {
	lines, err := splitLines(name, text)
	if err != nil {
		return err
	}
	for _, l := range lines {
		if l.text == "" {
			continue
		}
		sort, value := l.cut()
		var alone finding.Ignore // checked by itself, so that an error is this line's
		if !addRule(&alone, sort, value) {
			return l.errorf(name, "%.80q is no rule: want path GLOB, func TEXT, program GLOB or test GLOB", l.text)
		}
		if isQuoted(value) {
			return l.errorf(name, "write the rule without quotes: it runs to the end of the line")
		}
		if err := alone.Check(); err != nil {
			return l.errorf(name, "%w", err)
		}
		addRule(ig, sort, value)
	}
	return nil
}

func addRule(ig *finding.Ignore, sort, value string) (ok bool) {
	switch sort {
	case "path":
		ig.Paths = append(ig.Paths, value)
	case "func":
		ig.Functions = append(ig.Functions, value)
	case "program":
		ig.Programs = append(ig.Programs, value)
	case "test":
		ig.Tests = append(ig.Tests, value)
	default:
		return false
	}
	return true
}

// isQuoted spots a value that was copied from a shell's command line, and would match nothing.
func isQuoted(value string) bool {
	return len(value) >= 2 && value[0] == value[len(value)-1] && (value[0] == '\'' || value[0] == '"')
}

// ReadIgnores adds the rules of the files that serve the working directory, and those of some others.
func ReadIgnores(others []string, ignore *finding.Ignore) error {
	var found []string
	// A link may lead into the middle of a repository. A directory that has gone holds no rules.
	if dir, err := filepath.EvalSymlinks(Absolute(".")); err == nil {
		found = FindIgnoreFiles(dir)
	}
	for _, name := range append(found, others...) {
		if err := ReadIgnore(name, ignore); err != nil {
			return fmt.Errorf("cannot read the rules to ignore: %w", err)
		}
	}
	return nil
}
