package baseline

// This file applies a baseline to what a run has found.

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/outfile"
	"github.com/afterclose/afterclose/stress/support/shell"
)

// A Use is what a command line asks of a baseline.
type Use struct {
	Name   string // "" for none
	Update bool
	file   *File
}

// Declare adds the flags.
func (u *Use) Declare(flags cmdline.Flags) {
	flags.StringVar(&u.Name, "baseline", "", "leave alone the known causes in `FILE`, and fail on any other")
	flags.BoolVar(&u.Update, "update-baseline", false, "write what this run finds to the file of --baseline")
}

// Has reports whether a cause is known.
func (u *Use) Has(cause Cause) bool { return u.file != nil && u.file.Has(cause) }

// Open finds any fault of the file before the command runs, which may take long. For its
// messages it takes the command's name and arguments, and the file that its report goes to.
func (u *Use) Open(command string, args []string, report string) error {
	if u.Name == "" {
		return nil
	}
	if Absolute(u.Name) == Absolute(report) {
		return errors.New("--baseline and --json name the same file; give each its own")
	}
	sort := outfile.Sort{Description: "a baseline", Example: "afterclose.baseline", Begins: Begins}
	output := outfile.Output{Flag: "--baseline", Name: u.Name, Sort: sort}
	if err := output.Check(cmdline.Typed(command, args)); err != nil {
		return err
	}
	err := u.read()
	if errors.Is(err, fs.ErrNotExist) && !u.Update {
		updating := cmdline.Typed(command, append([]string{"--update-baseline"}, args...))
		return fmt.Errorf("the baseline %s does not exist\n  to write it, run: %s", display.Safe(u.Name), shellLine(updating))
	}
	if err != nil {
		return fmt.Errorf("cannot use the baseline: %w", err)
	}
	return nil
}

// Absolute returns name as it is if there is no working directory.
func Absolute(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}

func (u *Use) read() (err error) {
	if u.Update {
		info, err := os.Stat(u.Name)
		if errors.Is(err, fs.ErrNotExist) {
			u.file = New()
			_, err = os.Stat(filepath.Dir(u.Name))
			return err
		}
		if err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file, so it stays as it is", display.Safe(u.Name))
		}
	}
	u.file, err = Read(u.Name)
	return err
}

func shellLine(args []string) string {
	var words [][]secret.Piece
	for _, arg := range args {
		words = append(words, []secret.Piece{{Text: arg}})
	}
	return shell.Line(runtime.GOOS, words)
}

// A Run is what a command has found.
type Run struct {
	Found map[Cause]bool
	// Sought reports whether it has looked for a cause. One baseline serves commands that look for different kinds.
	Sought func(Cause) bool
	// WhyKeep says why an entry that matched nothing may still be needed, or is "".
	WhyKeep     string
	Interrupted bool
}

// Apply makes the update, if one was asked for. It returns what there is to say, with no secret in it.
func (u *Use) Apply(run Run) (said []string, err error) {
	if u.file == nil {
		return nil, nil
	}
	var r remarks
	if u.Update {
		if err := u.rewrite(run, &r); err != nil {
			return nil, fmt.Errorf("cannot update the baseline: %w", err)
		}
	}
	name := display.Safe(u.Name)
	matched := slices.DeleteFunc(u.file.Causes(), func(cause Cause) bool { return !run.Found[cause] })
	if len(matched) > 0 && !u.Update {
		r.add(nil, "left alone %s, listed in %s", display.Plural(len(matched), "known cause", "known causes"), name)
	}
	if stale := u.stale(run); len(stale) > 0 && !run.Interrupted {
		r.add(stale, "%s of %s matched nothing in this run; delete any whose fault is fixed:", entries(len(stale)), name)
	}
	return r, nil
}

func (u *Use) stale(run Run) []Cause {
	return slices.DeleteFunc(u.file.Causes(), func(cause Cause) bool { return run.Found[cause] || !run.Sought(cause) })
}

// rewrite adds the causes that were found, and drops the others unless there is a reason to keep them.
func (u *Use) rewrite(run Run, r *remarks) error {
	// The user may have edited the file during the run.
	if err := u.read(); err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(run.Found)), u.file.Has)
	stale := u.stale(run)
	for _, cause := range added {
		u.file.Add(cause)
	}
	if len(added) > 0 {
		r.add(added, "added %s:", entries(len(added)))
	}
	if len(stale) > 0 && run.WhyKeep != "" {
		r.add(nil, "dropped no entry, since %s", run.WhyKeep)
	} else if len(stale) > 0 {
		for _, cause := range stale {
			u.file.Drop(cause)
		}
		r.add(stale, "dropped %s that matched nothing; put back any whose test did not run:", entries(len(stale)))
	}
	r.add(nil, "wrote %s, with %s", display.Safe(u.Name), entries(len(u.file.Causes())))
	return u.file.Write(u.Name)
}

func entries(n int) string { return display.Plural(n, "entry", "entries") }

// Remarks say what a baseline did.
type remarks []string

func (r *remarks) add(causes []Cause, format string, args ...any) {
	lines := []string{fmt.Sprintf(format, args...)}
	for _, cause := range causes {
		lines = append(lines, display.Safe(string(cause)))
	}
	*r = append(*r, secret.New(os.Environ(), os.Args).Text(strings.Join(lines, "\n")))
}
