package shake

import (
	"errors"
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
	"github.com/afterclose/afterclose/tools/probe/internal/shake/choose"
)

// A target is some tests of a package.
type target struct {
	pkg   trials.Package
	tests []string // top-level ones, or nil for all that the command selects
}

// targets reads the command, and returns what it and the flags select.
func (s *session) targets(args []string) (targets []target, err error) {
	if len(args) == 0 {
		args, err = gocmd.Default()
		if err != nil {
			return nil, err
		}
	}
	if s.changed == "go" && args[0] == "test" {
		return nil, errors.New("--changed takes a branch or a commit; write probe shake --changed origin/main go test")
	}
	s.test, err = trials.ParseCommand(args, name, ownFlags)
	if err != nil {
		return nil, err
	}
	packages, err := trials.Tested(s.test, s.test.Packages())
	if err != nil {
		return nil, err
	}
	tests, err := s.choose(packages)
	if err != nil {
		return nil, err
	}
	_, run := s.test.Flag("run")
	for _, pkg := range packages {
		chosen := tests[pkg.ImportPath]
		switch {
		case s.isPartial() && len(chosen) > 0:
			targets = append(targets, target{pkg, chosen})
		// With no -run, even a package with no test has to build.
		case !s.isPartial() && (len(chosen) > 0 || run == "" || len(packages) == 1):
			targets = append(targets, target{pkg: pkg})
		}
	}
	if len(targets) == 0 && !s.isPartial() {
		return nil, fmt.Errorf("none of the packages has a test that -run %q selects", run)
	}
	return targets, nil
}

// choose returns the tests of each package, by its import path. It spares the builds of those that have none.
func (s *session) choose(packages []trials.Package) (tests map[string][]string, err error) {
	tests = map[string][]string{}
	var sources []choose.Package
	for _, pkg := range packages {
		source := choose.Package{
			ImportPath: pkg.ImportPath, Dir: pkg.Dir, TestFiles: pkg.TestFiles(), Embedded: pkg.Embedded(),
		}
		sources = append(sources, source)
		tests[pkg.ImportPath] = choose.Tests(source)
	}
	if s.changed != "" {
		tests, err = choose.Changed(s.changed, sources)
		if err != nil {
			return nil, err
		}
	}
	_, run := s.test.Flag("run")
	for pkg, names := range tests {
		tests[pkg] = slices.DeleteFunc(names, func(test string) bool { return !trials.Selects(run, test) })
	}
	return s.shard.Take(tests), nil
}
