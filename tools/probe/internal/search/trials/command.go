package trials

// This file takes a user's go test apart, into one for each package.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/stress/support/gocmd"
)

// ParseCommand reads the go test that follows the flags of a subcommand. Own names those that go test lacks.
func ParseCommand(args []string, subcommand, own string) (*gocmd.Command, error) {
	test := gocmd.Parse(args)
	if test == nil {
		return nil, fmt.Errorf("%q is not a go test; write %s go test -run TestName ./package", args[0], subcommand)
	}
	if typed, _ := test.Flag(own); typed != "" {
		return nil, fmt.Errorf("%s is a flag of %s, and comes before go test", typed, subcommand)
	}
	if !test.RunsTests() {
		return nil, errors.New("that go test runs no test; leave out -c, -n and -list")
	}
	return test, nil
}

// Tested returns those that fit some patterns and have tests, of which there is at least one.
func Tested(test *gocmd.Command, patterns []string) ([]Package, error) {
	packages, err := List(test, patterns...)
	if err != nil {
		return nil, err
	}
	for _, pkg := range packages {
		if pkg.Error != nil && len(pkg.TestFiles()) == 0 && (len(packages) == 1 || pkg.Dir == "") {
			return nil, fmt.Errorf("cannot find the tests: %s", pkg.Error.Err)
		}
	}
	packages = slices.DeleteFunc(packages, func(pkg Package) bool { return len(pkg.TestFiles()) == 0 })
	if len(packages) == 0 {
		where := cmp.Or(strings.Join(patterns, " "), "this folder")
		return nil, fmt.Errorf("there are no test files in %s; if they need -tags, add that after go test", where)
	}
	return packages, nil
}

// Only returns the command for one package, named as a user would, and with no flag that saves a file.
func Only(test *gocmd.Command, pkg Package) *gocmd.Command {
	name := pkg.ImportPath
	here, _ := os.Getwd() // without it, Rel fails
	relative, err := filepath.Rel(here, pkg.Dir)
	switch {
	case name == "command-line-arguments": // the command names files
		name = ""
	case err != nil || !filepath.IsLocal(relative) || test.ChangesDir():
	case relative == ".":
		name = "."
	default:
		name = "./" + filepath.ToSlash(relative)
	}
	again := gocmd.Parse(test.Again(name))
	if profile, _ := test.Flag("coverprofile"); profile != "" {
		return gocmd.Parse(again.Replace("cover", "-cover")) // its counters change the timing
	}
	return again
}
