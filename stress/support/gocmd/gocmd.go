// Package gocmd is what afterclose knows of the go command: how to test
// everything below a directory, how to keep its test cache out of the way, how
// to read and change a go test command line, and how to know a test binary.
//
// It serves afterclose's own modules, and may change in any release.
package gocmd

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Default returns the command that tests the packages under the current
// directory. In a workspace, ./... alone would leave out the other modules.
func Default() ([]string, error) {
	var stderr bytes.Buffer
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}")
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		why := cmp.Or(strings.TrimSpace(stderr.String()), err.Error())
		return nil, fmt.Errorf("no command given, and no Go module to test: %s", why)
	}
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	patterns := patternsBelow(cwd, strings.Split(strings.TrimRight(string(out), "\n"), "\n"))
	if len(patterns) == 0 {
		return nil, errors.New("no command given, and no Go module here to test; see probe --help")
	}
	return append([]string{"go", "test"}, patterns...), nil
}

func patternsBelow(cwd string, modules []string) (patterns []string) {
	for _, dir := range modules {
		if up, err := filepath.Rel(dir, cwd); err == nil && filepath.IsLocal(up) {
			patterns = append(patterns, "./...")
		} else if down, err := filepath.Rel(cwd, dir); err == nil && filepath.IsLocal(down) {
			patterns = append(patterns, "./"+filepath.ToSlash(down)+"/...")
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// UncachedEnv returns env with -count=1 in GOFLAGS, so that every go test that
// the command starts, however indirectly, runs its tests. A -count on a command
// line still wins, and has the same effect on the cache.
func UncachedEnv(env []string) []string {
	return Setenv(env, "GOFLAGS", UncachedFlags(env))
}

// Setenv returns a copy of env with one variable set.
func Setenv(env []string, name, value string) []string {
	sets := func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
	return append(slices.DeleteFunc(slices.Clone(env), sets), name+"="+value)
}

// UncachedFlags returns the GOFLAGS of [UncachedEnv].
func UncachedFlags(env []string) string {
	// The variable hides what "go env -w" has saved, so that is carried over.
	flags := Getenv(env, "GOFLAGS")
	if flags == "" {
		flags = savedFlags(Getenv(env, "GOENV"))
	}
	if _, found := find(flagsIn(strings.Fields(flags)), "count"); !found {
		flags = strings.TrimSpace(flags + " -count=1")
	}
	return flags
}

// savedFlags reads GOFLAGS from the go command's settings file. Asking the go
// command would take longer than the probe takes to start.
func savedFlags(file string) string {
	if file == "" {
		dir, _ := os.UserConfigDir() // with no home, there are no settings
		file = filepath.Join(dir, "go", "env")
	}
	data, err := os.ReadFile(file)
	if err != nil || file == "off" {
		return ""
	}
	return strings.TrimSpace(Getenv(strings.Split(string(data), "\n"), "GOFLAGS"))
}

// Getenv returns the value of a variable in env, or "".
func Getenv(env []string, name string) (value string) {
	for _, entry := range env {
		if v, ok := strings.CutPrefix(entry, name+"="); ok {
			value = v
		}
	}
	return value
}

// MayBeCached reports whether a go command with these arguments and this
// environment is a go test that may show old results.
func MayBeCached(args, env []string) bool {
	c := parse(args)
	if c == nil {
		return false
	}
	flags := slices.Concat(flagsIn(strings.Fields(Getenv(env, "GOFLAGS"))), c.flags, flagsIn(c.tail))
	_, found := find(flags, "bench c count exec list")
	return !found
}

// UncachedArgs keeps "go test -exec probe" from caching a probed run. The go
// command saves a result only if the test has logged its inputs, so the flag
// that asks for that log is dropped.
func UncachedArgs(args []string) []string {
	asksForLog := func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile=") }
	return slices.DeleteFunc(slices.Clone(args), asksForLog)
}

// IsTestBinary reports whether a program is a compiled Go test.
func IsTestBinary(path string) bool {
	info, err := buildinfo.ReadFile(path)
	switch {
	case err != nil:
		return false // scripts, such as Tcl's and LLVM's tests, are also called *.test
	case os.Getenv("GO_TEST_RUN_FROM_BAZEL") != "":
		// This is the --run_under of a go_test. The test clears the variable as it starts,
		// so its children do not see it.
		return true
	case strings.HasSuffix(info.Path, ".test"), info.Path == "testmain": // the second is from rules_go
		return true
	}
	// The test of a main package records that package's own path, and older releases of
	// rules_go record none. Then only the name can tell.
	name := strings.TrimSuffix(path, ".exe")
	return strings.HasSuffix(name, ".test") || strings.HasSuffix(name, "_test")
}
