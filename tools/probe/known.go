package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// known reports whether the baseline or a rule to ignore covers f. It changes nothing.
func (o *options) known(f finding.Finding) bool {
	return o.ignore.CoversFinding(f) || (o.baseline.Name != "" && o.baseline.Has(o.baseline.EntryFor(f, os.Environ())))
}

// readKnown reads the baseline and the files of rules.
func (o *options) readKnown() error {
	if err := o.baseline.Open("probe", os.Args[1:], o.json); err != nil {
		return err
	}
	return baseline.ReadIgnores(o.ignoreFiles, &o.ignore)
}

// isPartial reports whether a command is seen to leave out tests that a baseline may be about.
// What a script runs cannot be seen.
func isPartial(command []string, baselineName string) bool {
	if len(command) > 0 {
		test := gocmd.Parse(command)
		if test == nil {
			return gocmd.IsTestBinary(command[0])
		}
		narrowing, _ := test.Flag("run skip short")
		elsewhere := slices.ContainsFunc(command, func(word string) bool { return strings.HasPrefix(word, "-C") })
		if narrowing != "" || elsewhere || !test.RunsTests() || !slices.Contains(command, "./...") {
			return true
		}
	}
	// In a folder below the baseline's, ./... is a part too.
	rel, err := filepath.Rel(baseline.Absolute("."), baseline.Absolute(baselineName))
	return err != nil || !filepath.IsLocal(rel)
}

// applyBaseline takes the known causes out of r's findings, after an update if one was asked for.
// Faulted says that the probe itself went wrong in the run.
func (o *options) applyBaseline(r *finding.Report, faulted bool) (remarks []string, err error) {
	run := baseline.Run{Found: map[baseline.Cause]bool{}, WhyKeep: o.whyKeep(r, faulted), Interrupted: r.Interrupted}
	run.Sought = func(cause baseline.Cause) bool {
		return cause.Kind() != baseline.FlakeKind && (o.leaks || cause.Kind() != string(finding.Leak))
	}
	for _, f := range r.Findings {
		run.Found[o.baseline.EntryFor(f, os.Environ())] = true
	}
	remarks, err = o.baseline.Apply(run)
	if err == nil {
		r.Findings = slices.DeleteFunc(r.Findings, o.known)
	}
	return remarks, err
}

// whyKeep says why an entry that matched nothing may still be needed, or returns "".
func (o *options) whyKeep(r *finding.Report, faulted bool) string {
	switch {
	case r.Interrupted:
		return "the run was cut short"
	case r.Status != 0:
		return "the command failed"
	case faulted || len(r.Doubts) > 0:
		return "not all of the run could be checked"
	case o.partial:
		return "the command may have run only some of the tests"
	}
	return ""
}

// deliver prints what a baseline did, after a clean run too, and adds that to r's notes. It
// comes after r's own text, which would otherwise repeat it.
func deliver(remarks []string, w io.Writer, r *finding.Report) {
	for _, text := range remarks {
		fmt.Fprintln(w, "probe:", strings.ReplaceAll(text, "\n", "\n  "))
		r.Notes = append(r.Notes, finding.Doubt{Text: text})
	}
}
