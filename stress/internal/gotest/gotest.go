// Package gotest turns a go test command into the test binaries that it would run.
//
// It leaves the flags and packages to the go command, which is told to keep what
// it builds, and to run each binary through this executable. That only writes
// down how it was called.
package gotest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/stress/internal/role"
	"github.com/afterclose/afterclose/stress/internal/shepherd"
)

const helper role.Role = "recorder"

func init() { helper.Play(record) }

// flagsAt returns where a go test command can be given more flags, or 0 for any other command.
func flagsAt(args []string) int {
	if strings.TrimSuffix(filepath.Base(args[0]), ".exe") != "go" {
		return 0
	}
	skipChdir := func(i int) int { // -C has to stay first, before or after "test"
		switch {
		case i+1 < len(args) && isFlag(args[i], "C"):
			return i + 2
		case i < len(args) && isFlag(strings.SplitN(args[i], "=", 2)[0], "C"):
			return i + 1
		}
		return i
	}
	if i := skipChdir(1); i < len(args) && args[i] == "test" {
		return skipChdir(i + 1)
	}
	return 0
}

func isFlag(word, name string) bool { return word == "-"+name || word == "--"+name }

// Is reports whether a command is go test.
func Is(args []string) bool { return flagsAt(args) > 0 }

// IsBinary reports whether a program has the name that go test -c gives.
func IsBinary(path string) bool { return strings.HasSuffix(strings.TrimSuffix(path, ".exe"), ".test") }

// rewrite puts a recorder in front of the command's own -exec, if it has one.
func rewrite(args []string, recorder string) []string {
	at := flagsAt(args)
	rest := slices.Clone(args[at:])
	for i := 0; i < len(rest) && !isFlag(rest[i], "args"); i++ {
		if name, value, joined := strings.Cut(rest[i], "="); isFlag(name, "exec") && joined {
			rest[i] = "-exec=" + recorder + " " + value
		} else if isFlag(name, "exec") && i+1 < len(rest) {
			i++
			rest[i] = recorder + " " + rest[i]
		}
	}
	return slices.Concat(args[:at], []string{"-work", "-count=1", "-exec=" + recorder}, rest)
}

// checkFlags refuses those that cannot mean what they do in a single run.
func checkFlags(args []string) error {
	for _, arg := range args[flagsAt(args):] {
		name, _, _ := strings.Cut(arg, "=")
		if !strings.HasPrefix(name, "-") {
			continue
		}
		switch strings.TrimPrefix(strings.TrimLeft(name, "-"), "test.") {
		case "args":
			return nil
		case "o", "trace", "coverprofile", "cpuprofile", "memprofile", "blockprofile", "mutexprofile":
			return fmt.Errorf("go test %s writes one file, and there are many runs; leave it out", name)
		case "cpu":
			return fmt.Errorf("go test %s would override each cell's GOMAXPROCS; use --procs", name)
		case "c", "list":
			return fmt.Errorf("go test %s runs no test", name)
		}
	}
	return nil
}

// quote is for the go command, which splits -exec at spaces and knows no escapes.
func quote(word string) string {
	if strings.Contains(word, `"`) {
		return "'" + word + "'"
	}
	return `"` + word + `"`
}

// workLine is what -work adds to the output.
var workLine = regexp.MustCompile(`(?m)^WORK=.*\n`)

// Compile builds the tests of a go test command in dir, and returns a step for each package.
func Compile(ctx context.Context, args []string, dir string) ([]shepherd.Step, error) {
	self, err := os.Executable()
	if err = cmp.Or(checkFlags(args), err); err != nil {
		return nil, err
	}
	args = rewrite(args, quote(self))
	cmd := exec.Command(args[0], args[1:]...)
	var output bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), helper.Setting(), "GOTMPDIR="+dir), &output, &output
	owner := quiesce.New(ctx)
	process, err := owner.Start(cmd, time.Second)
	if err == nil {
		err = process.Wait()
	}
	if err = cmp.Or(owner.Close(), context.Cause(ctx), err); err != nil {
		return nil, fmt.Errorf("cannot compile the tests: %w\n%s", err, bytes.TrimSpace(workLine.ReplaceAll(output.Bytes(), nil)))
	}
	return recorded(dir)
}

const recordSuffix = ".step"

func record(args []string) error {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// The runner has its own limit, and nobody reads the log of a test's inputs.
	args = slices.DeleteFunc(args, func(arg string) bool {
		return arg == "-test.timeout=10m0s" || strings.HasPrefix(arg, "-test.testlogfile=")
	})
	f, err := os.CreateTemp(os.Getenv("GOTMPDIR"), "*"+recordSuffix)
	if err != nil {
		return err
	}
	step := shepherd.Step{Path: path, Args: args, Dir: dir, Env: os.Environ(), GoTest: true}
	return errors.Join(gob.NewEncoder(f).Encode(step), f.Close())
}

func recorded(dir string) (steps []shepherd.Step, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != recordSuffix {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		var step shepherd.Step
		if err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(data)).Decode(&step)); err != nil {
			return nil, err
		}
		// These were for the go command, and would tie a test to a launcher that has gone.
		step.Env = slices.DeleteFunc(step.Env, func(entry string) bool { return strings.HasPrefix(entry, "QUIESCE_") })
		steps = append(steps, step)
	}
	if len(steps) == 0 {
		return nil, errors.New("go test has no test binary to run: the packages have no tests, or a flag such as -n is in the way")
	}
	slices.SortFunc(steps, func(a, b shepherd.Step) int { return cmp.Compare(a.Dir, b.Dir) })
	if len(steps) > 1 {
		here, _ := os.Getwd() // without it, Rel fails
		for i, step := range steps {
			relative, _ := filepath.Rel(here, step.Dir)
			steps[i].Name = filepath.ToSlash(cmp.Or(relative, step.Dir))
		}
	}
	return steps, nil
}
