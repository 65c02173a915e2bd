package why

import (
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

// A question is about the tests of one package.
type question struct {
	test    *gocmd.Command // it names just that package
	pkg     trials.Package
	log     string
	failure *testlog.Failure // the log's
	failed  string           // the log's test, if that is all that it says
	shuffle string           // the log's seed
	notes   []string
}

// ask returns the one question that a log poses, or else one for each package of a command.
func ask(log string, args []string) ([]question, error) {
	if log == "" && len(args) == 0 {
		return nil, errors.New("give a red log with --log FILE, or a go test to search; see probe why --help")
	}
	test, err := parseCommand(args)
	if err != nil {
		return nil, err
	}
	if log != "" {
		q, err := fromLog(log, test)
		return []question{q}, err
	}
	packages, err := trials.Tested(test, test.Packages())
	var questions []question
	_, run := test.Flag("run")
	for _, pkg := range packages {
		// Each package costs a build.
		if len(packages) == 1 || declares(pkg, func(name string) bool { return trials.Selects(run, name) }) {
			questions = append(questions, question{test: trials.Only(test, pkg), pkg: pkg})
		}
	}
	if err == nil && len(questions) == 0 {
		err = fmt.Errorf("none of the packages has a test that -run %s selects", run)
	}
	return questions, err
}

// isOtherCommand reports whether args name a program to run, and are no go test. Anything
// else, such as a log or a package, is a slip for which parseCommand has the words.
func isOtherCommand(args []string) bool {
	if len(args) == 0 || args[0] == "go" || gocmd.Parse(args) != nil {
		return false
	}
	_, err := os.Stat(args[0])
	_, _, cannotRun := cmdline.LookPath(args[0])
	isPackage := strings.Contains(args[0], "/")
	return cannotRun == nil || (err != nil && !isPackage)
}

func parseCommand(args []string) (*gocmd.Command, error) {
	if len(args) == 0 {
		args = []string{"go", "test"}
	}
	if _, err := os.Stat(args[0]); gocmd.Parse(args) == nil && err == nil && strings.Contains(path.Ext(args[0]), "log") {
		return nil, fmt.Errorf("%q is not a go test; to read it as a log, write probe why --log %[1]q", args[0])
	}
	return trials.ParseCommand(args, "probe why", "log budget")
}

// declares reports whether a package has a test of some name.
func declares(pkg trials.Package, wanted func(name string) bool) bool {
	function := regexp.MustCompile(`(?m)^func ((?:Test|Example|Fuzz)[\pL\pN_]*)\(`)
	for _, file := range pkg.TestFiles() {
		text, _ := os.ReadFile(file) // the build says what is wrong with it
		for _, match := range function.FindAllSubmatch(text, -1) {
			if wanted(string(match[1])) {
				return true
			}
		}
	}
	return false
}
