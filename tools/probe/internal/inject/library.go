package inject

import (
	"bytes"
	"go/build"
	"maps"
	"os"
	"path/filepath"
)

// HookLibrary writes the hooks into a copy of Go's src folder, for a build that
// cannot be given a -toolexec. If this Go lacks a hook point, the library gets no
// hooks, and its tests tell the probe why.
func HookLibrary(src, arch string, target Target) error {
	context := build.Default
	context.GOOS = target.OS
	context.GOARCH = arch
	context.CgoEnabled = false // no hook point is in a file that needs C

	hooks := map[string]Files{}
	var missing error
	for _, pkg := range hookedPackages() {
		found, err := context.ImportDir(filepath.Join(src, pkg), 0)
		if err != nil {
			return err
		}
		var originals []string
		for _, name := range found.GoFiles {
			originals = append(originals, filepath.Join(found.Dir, name))
		}
		hooks[pkg], missing = hookPackage(pkg, originals, target)
		if missing != nil {
			clear(hooks) // those of one package call those of another
			break
		}
	}
	for _, pkg := range hookedPackages() {
		files := account(pkg, missing)
		maps.Copy(files, hooks[pkg])
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(src, pkg, filepath.Base(name)), inPlace(text), 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

// hookedPackages returns the packages that have hook points.
func hookedPackages() []string { return []string{"runtime", "syscall", "os", "net", "testing"} }

// inPlace turns a file that was made for the compiler into one for the go command.
func inPlace(text []byte) []byte {
	// The file lies where it claims to, and the path of one build must not get into the next.
	if bytes.HasPrefix(text, []byte("//line ")) {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	// A file of hooks has been chosen already.
	if constraint, ok := bytes.CutPrefix(text, []byte("//go:build ignore")); ok {
		return append([]byte("//"), constraint...)
	}
	return text
}
