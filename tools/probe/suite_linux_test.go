package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// traps are the two mechanisms, which must find the same.
var traps = []string{"seccomp", "ptrace"}

// compileSuite builds testdata/suite with a go command.
func compileSuite(goCommand, out string, flags ...string) error {
	build := exec.Command(goCommand, append([]string{"test", "-c", "-vet=off", "-o", out}, flags...)...)
	build.Dir, build.Env = filepath.Join("testdata", "suite"), environ("GOROOT=", "GOGC=400")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", build, err, output)
	}
	return nil
}

var plainSuite = sync.OnceValue(func() error { return compileSuite("go", filepath.Join(binaries, "suite.test")) })

// suite returns the command that runs one test of testdata/suite.
func suite(t *testing.T, test string) []string {
	t.Helper()
	if err := plainSuite(); err != nil {
		t.Fatal(err)
	}
	return []string{filepath.Join(binaries, "suite.test"), "-test.run", "^" + test + "$"}
}

// eachTrap runs a test under each mechanism, and hands it the flags for that.
func eachTrap(t *testing.T, test func(t *testing.T, flags []string)) {
	for _, trap := range traps {
		t.Run(trap, func(t *testing.T) { test(t, append([]string{"--trap", trap}, patient...)) })
	}
}

// eachEngine runs a test under each mechanism and under the hooks alone, and hands
// it the trial of one test of testdata/suite.
func eachEngine(t *testing.T, name string, test func(t *testing.T, tr *trial)) {
	eachTrap(t, func(t *testing.T, flags []string) { test(t, newTrial(t, flags, suite(t, name))) })
	// The hooks see neither other processes nor calls that bypass package os.
	if !strings.HasSuffix(strings.ToLower(name), "child") && name != "TestRacyRemovedByRm" {
		t.Run("hooks", func(t *testing.T) { test(t, hookedTrial(t, "suite", name)) })
	}
}
