// Package report is the command line of probe report.
package report

import (
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/report/checkout"
	"github.com/afterclose/afterclose/tools/probe/internal/report/merge"
	"github.com/afterclose/afterclose/tools/probe/internal/report/saved"
)

//go:embed help.txt
var help string

type options struct {
	base                   []string
	format, output, failOn string
	partial                bool
}

// Flags returns the flags of probe report, to be listed.
func Flags() cmdline.Flags { return new(options).flags() }

func (o *options) flags() cmdline.Flags {
	flags := cmdline.New()
	flags.List(&o.base, "base", "compare with the reports in `PATH`; repeat it for several")
	flags.Choice(&o.format, "format", "what to write", "text", "markdown", "github", "junit", "html", "json", "sarif")
	flags.StringVar(&o.output, "output", "", "write to `FILE`, and not to standard output")
	flags.Choice(&o.failOn, "fail-on", "the mildest problem that fails, if it is new or commoner than in base",
		"never", "error", "warning")
	flags.BoolVar(&o.partial, "partial", false, "expect only some of the shards of probe shake, as in one shard's job")
	return flags
}

// memoryLimit makes the collector work harder near it, where it would let the heap double.
const memoryLimit = 550 << 20

// Main runs probe report, and reports whether a problem fails it. An error about
// some of the files comes after the output for the others.
func Main(args []string, stdout, stderr io.Writer) (failed bool, err error) {
	var o options
	paths, err := o.flags().Operands(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, help, Flags().Help())
		return false, nil
	} else if err == nil && len(paths) == 0 && o.output == "" {
		err = errors.New("no report to read")
	}
	if err != nil {
		return false, fmt.Errorf("%w; see probe report --help", err)
	}
	if err := o.checkOutput(paths, cmdline.Typed("probe report", args)); err != nil {
		return false, err
	}

	debug.SetMemoryLimit(min(memoryLimit, debug.SetMemoryLimit(-1))) // GOMEMLIMIT may be lower
	reader := saved.NewReader(os.Environ())
	head := reader.Read(paths, o.ownFiles(true, stdout, stderr))
	if err := o.check(head, paths, stderr); err != nil {
		return false, err
	}
	var base *saved.Set
	if o.base != nil {
		base = reader.Read(o.base, o.ownFiles(false, stdout, stderr))
		if err := o.check(base, o.base, stderr); err != nil {
			return false, err
		}
	}
	tree := checkout.New(os.DirFS(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), ".")))
	d, err := merge.Make(head, base, tree, o.partial)
	if err != nil {
		return false, err
	}
	err = errors.Join(o.unread(head), o.unread(base), o.write(stdout, d, head.Reports))
	return o.failOn != "never" && d.Fails(finding.Severity(o.failOn)), err
}

// check fails if there is nothing to show, since no report is not a clean one, or if
// the output would replace an input.
func (o *options) check(set *saved.Set, paths []string, stderr io.Writer) error {
	for _, err := range set.Foreign {
		fmt.Fprintln(stderr, "probe: skipped", display.Safe(err.Error()))
	}
	output, outputErr := os.Stat(o.output)
	switch {
	case outputErr == nil && set.Holds(output):
		return fmt.Errorf("%s is one of the reports; choose another --output", o.output)
	case len(set.Reports) > 0:
		return nil
	case len(set.Unread) > 0:
		return cannotRead(set.Unread, set.Doubtful)
	}
	none := fmt.Errorf("there is no report in %s; save some with --json", display.Safe(strings.Join(paths, ", ")))
	return errors.Join(none, cannotRead(set.Doubtful))
}

// unread returns the files that cost the exit status. One that only may have been
// a report does so under --fail-on, which must not pass on what it has not seen.
func (o *options) unread(set *saved.Set) error {
	switch {
	case set == nil:
		return nil
	case o.failOn == "never":
		return cannotRead(set.Unread)
	}
	return cannotRead(set.Unread, set.Doubtful)
}

func cannotRead(files ...[]error) error {
	errs := slices.Concat(files...)
	for i, err := range errs {
		errs[i] = errors.New("cannot read " + display.Safe(err.Error()))
	}
	return errors.Join(errs...)
}
