package why

// This file finds the package and the failure that a log is about.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

func openLog(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the log: %w", err)
	}
	return file, nil
}

// maxText is the size of a log that is read whole.
const maxText = 256 << 20

// readText returns a log that is not of a go test.
func readText(name string) (string, error) {
	in, err := openLog(name)
	if err != nil {
		return "", err
	}
	defer in.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(in, maxText+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read the log: %w", err)
	case len(text) == 0:
		return "", fmt.Errorf("%s is empty", logName(name))
	case len(text) > maxText:
		return "", fmt.Errorf("%s has over %d MiB; give just the part with the failure", logName(name), maxText>>20)
	}
	return string(text), nil
}

func readLog(name string) ([]testlog.Failure, error) {
	in, err := openLog(name)
	if err != nil {
		return nil, err
	}
	defer in.Close() //nolint:errcheck // only read
	failures, err := testlog.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", logName(name), err)
	}
	if len(failures) == 0 {
		return nil, fmt.Errorf("%s shows no failure of a Go test; for other tests, add their command", logName(name))
	}
	return failures, nil
}

func logName(name string) string {
	if name == "-" {
		return "the log"
	}
	return name
}

// fromLog asks about the first failure in a log that the command can run.
func fromLog(log string, test *gocmd.Command) (question, error) {
	all, err := readLog(log)
	if err != nil {
		return question{}, err
	}
	_, run := test.Flag("run")
	failures := slices.DeleteFunc(slices.Clone(all), func(f testlog.Failure) bool {
		return f.Test != "" && !trials.Selects(run, topTest(f))
	})
	if len(failures) == 0 {
		return question{}, fmt.Errorf("-run %s leaves out what failed in %s: %s", run, logName(log), names(all))
	}
	packages, err := candidates(test, failures[0])
	if err != nil {
		return question{}, err
	}
	// A package that the log names is believed before one that merely has such a test.
	for _, fits := range []func(testlog.Failure, trials.Package) bool{isNamed, hasTest} {
		for _, f := range failures {
			fitting := slices.DeleteFunc(slices.Clone(packages), func(pkg trials.Package) bool { return !fits(f, pkg) })
			if len(fitting) > 1 {
				const format = "%s does not say which package failed; add one, as in probe why --log %s go test %s"
				return question{}, fmt.Errorf(format, logName(log), log, fitting[0].ImportPath)
			}
			if len(fitting) == 1 {
				return question{test: trials.Only(test, fitting[0]), pkg: fitting[0]}.about(f, log, all), nil
			}
		}
	}
	const format = "no package here has what failed in %s: %s; run this in the project's folder, with CI's -tags"
	return question{}, fmt.Errorf(format, logName(log), names(failures))
}

// candidates returns the packages that a failure may be in.
func candidates(test *gocmd.Command, f testlog.Failure) ([]trials.Package, error) {
	if len(test.Packages()) > 0 {
		return trials.Tested(test, test.Packages())
	}
	// This is quick in a large module, and works from any folder of it. One that is a pattern or a flag is no package.
	if regexp.MustCompile(`^\w[\w./~+-]*$`).MatchString(f.Package) && !strings.Contains(f.Package, "...") {
		packages, err := trials.Tested(test, []string{f.Package})
		if err == nil && len(packages) == 1 && packages[0].Module != nil && packages[0].Module.Main {
			return packages, nil
		}
	}
	if test.ChangesDir() {
		return trials.Tested(test, []string{"./..."})
	}
	everything, err := gocmd.Default()
	if err != nil {
		return nil, errors.New("there is no Go module here; run this in the folder of the project whose log it is")
	}
	return trials.Tested(test, everything[2:])
}

func topTest(f testlog.Failure) string {
	name, _, _ := strings.Cut(f.Test, "/")
	return name
}

// isNamed knows gotestsum's names, which lack the module's path, and Bazel's labels.
func isNamed(f testlog.Failure, pkg trials.Package) bool {
	folder, _, _ := strings.Cut(strings.TrimLeft(f.Target, "@/"), ":")
	named := pkg.ImportPath == f.Package
	if pkg.Module != nil {
		named = named || (f.Package != "" && path.Join(pkg.Module.Path, f.Package) == pkg.ImportPath)
	}
	named = named || (folder != "" && strings.HasSuffix(filepath.ToSlash(pkg.Dir), "/"+folder))
	return named && hasTest(f, pkg)
}

func hasTest(f testlog.Failure, pkg trials.Package) bool {
	return f.Test == "" || declares(pkg, func(name string) bool { return name == topTest(f) })
}

// about returns the question for one of the failures in a log.
func (q question) about(f testlog.Failure, log string, all []testlog.Failure) question {
	q.log = logName(log)
	q.failure = &f
	q.shuffle = f.Shuffle
	if race, _ := q.test.Flag("race"); race == "" && f.Kind == testlog.Race {
		q.test = gocmd.Parse(q.test.Replace("race", "-race"))
	}
	// A summary of a run may name the test and no more, and a message may not have been recognised.
	if f.Kind == testlog.Error && len(f.Messages) == 0 {
		q.notes = append(q.notes, q.log+" has no message for "+f.Test+", so any failure of that test was taken")
		q.failure = nil
		q.failed = f.Test
		q.log = "" // the report must not say that it fails as it did there
	}
	others := slices.DeleteFunc(slices.Clone(all), func(other testlog.Failure) bool {
		return other.Package == f.Package && topTest(other) == topTest(f)
	})
	if len(others) > 0 {
		const format = "%s also has %s. To ask about one, add go test -run with its name, and its package."
		q.notes = append(q.notes, fmt.Sprintf(format, logName(log), names(others)))
	}
	return q
}

// names lists the first few tests that failed.
func names(failures []testlog.Failure) string {
	const most = 5
	var all []string
	for _, f := range failures {
		name := cmp.Or(topTest(f), "a failure of "+cmp.Or(f.Package, f.Target, "no one test"))
		if len(all) == most {
			return strings.Join(all, ", ") + " and more"
		}
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return strings.Join(all, ", ")
}
