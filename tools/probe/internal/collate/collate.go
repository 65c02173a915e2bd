// Package collate is the command line of probe report.
package collate

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/checkout"
	"github.com/afterclose/afterclose/tools/probe/internal/digest"
	"github.com/afterclose/afterclose/tools/probe/internal/render"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/saved"
	"github.com/afterclose/afterclose/tools/probe/internal/usage"
)

//go:embed help.txt
var help string

type options struct {
	base                   []string
	format, output, failOn string
}

func (o *options) flags() usage.Flags {
	flags := usage.New()
	flags.List(&o.base, "base", "compare with the reports in `PATH`; repeat it for several")
	flags.Choice(&o.format, "format", "what to write", "text", "markdown", "github", "junit", "html", "json")
	flags.StringVar(&o.output, "output", "", "write to `FILE`, and not to standard output")
	flags.Choice(&o.failOn, "fail-on", "the mildest problem that fails, if it is new or commoner than in base", "never", "error", "warning")
	return flags
}

// Main runs probe report, and reports whether a problem fails it. An error about
// some of the files comes after the output for the others.
func Main(args []string, stdout, stderr io.Writer) (failed bool, err error) {
	var o options
	paths, err := o.flags().Operands(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, help, new(options).flags().Help())
		return false, nil
	} else if err == nil && len(paths) == 0 {
		err = errors.New("no report to read")
	}
	if err != nil {
		return false, fmt.Errorf("%w; see probe report --help", err)
	}

	var base *saved.Set
	head, err := o.read(paths, stderr)
	if err == nil && o.base != nil {
		base, err = o.read(o.base, stderr)
	}
	if err != nil {
		return false, err
	}
	d := digest.Make(head, base, checkout.New(os.DirFS(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), "."))))
	err = errors.Join(unread(head), unread(base), o.write(stdout, d, head.Reports))
	return o.failOn != "never" && d.Fails(report.Severity(o.failOn)), err
}

// read fails if there is nothing to show, since no report is not a clean one.
func (o *options) read(paths []string, stderr io.Writer) (*saved.Set, error) {
	set := saved.Read(paths)
	for _, err := range set.Skipped {
		fmt.Fprintln(stderr, "probe: skipped", report.Safe(err.Error()))
	}
	if len(set.Reports) == 0 {
		return nil, cmp.Or(unread(set), fmt.Errorf("there is no report in %s; save some with --json", strings.Join(paths, ", ")))
	} else if o.output != "" && set.Holds(o.output) {
		return nil, fmt.Errorf("%s is one of the reports; choose another --output", o.output)
	}
	return set, nil
}

func unread(set *saved.Set) error {
	if set == nil {
		return nil
	}
	errs := slices.Clone(set.Unread)
	for i, err := range errs {
		errs[i] = errors.New("cannot read " + report.Safe(err.Error()))
	}
	return errors.Join(errs...)
}

func (o *options) write(stdout io.Writer, d *digest.Digest, reports []saved.Report) error {
	formats := map[string]func(io.Writer, *digest.Digest) error{
		"text": render.Text, "markdown": render.Markdown, "github": render.GitHub, "junit": render.JUnit, "html": render.HTML,
		"json": func(w io.Writer, d *digest.Digest) error { return render.JSON(w, d, reports) },
	}
	if o.output == "" {
		return formats[o.format](stdout, d)
	}
	var whole bytes.Buffer
	if err := formats[o.format](&whole, d); err != nil {
		return err
	}
	return os.WriteFile(o.output, whole.Bytes(), 0o666)
}
