// Package saved reads the reports that probe and its subcommands have saved, and
// masks their secrets. docs/formats.md describes them.
//
// It finds files (read.go), unpacks them (unpack.go), tells reports from the rest
// (sniff.go), refuses those that would take too much memory (limits.go), and keeps
// each as masked JSON (mask.go).
package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/stress/support/result"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/rm/rmreport"
)

// Schema is the newest version that can be read, of every kind of report.
const Schema = 1

// The kinds of report, beside [result.Kind], [rmreport.Kind], [flake.Kind] and [flake.ShakenKind].
const (
	MergedKind = "merged" // it holds other reports
	probeKind  = ""
)

// UnreadMark begins each doubt of a merged report that is about a file which it lacks.
const UnreadMark = "could not read "

// A Report is one saved run.
type Report struct {
	Source string // where it was first read from
	Raw    []byte // JSON on one line, with any fields that this version does not know
	kind   string
}

// Content is a decoded Report. One of its fields is set.
type Content struct {
	Probe   *finding.Report
	Stress  *result.Report
	Removal *rmreport.Report
	Why     *flake.Report
	Shake   *flake.Shaken
}

// json keeps the report in data, or those in a merged one.
func (s *reading) json(name string, data []byte) error {
	if !json.Valid(data) {
		return whyInvalid(data)
	}
	file := value(bytes.Trim(data, space))
	kind, err := kindOf(file)
	if err != nil {
		return err
	}
	if kind == MergedKind {
		return s.merged(file)
	}
	return s.report(name, file, kind)
}

func whyInvalid(data []byte) error {
	// With a space after it, an error at the end differs from one in the last byte.
	err := json.Unmarshal(append(data, ' '), new(struct{}))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	ours := beginsAsOurs(data)
	switch {
	case !ok || syntax.Offset > int64(len(data)):
		err = errors.New("it is cut short; the run that wrote it may have been killed")
	case ours || traces().Match(data):
		err = fmt.Errorf("it is damaged at byte %d: %w", syntax.Offset, err)
	default:
		return errNotJSON // such as a log with an object on each line
	}
	if !ours {
		return unseen{err}
	}
	return err
}

func kindOf(v value) (string, error) {
	schema := v.field("schema").number()
	kind := v.field("kind").text()
	hasVerdict := kind == probeKind && v.field("verdict").text() != ""
	known := hasVerdict || hasFlakes(kind) || slices.Contains([]string{MergedKind, result.Kind, rmreport.Kind}, kind)
	switch {
	case schema > Schema && (known || beginsAsOurs(v)):
		return "", fmt.Errorf("it has schema %d, and this probe reads up to %d; install a newer one", schema, Schema)
	case schema > 0 && known:
		return kind, nil
	case schema > 0 && kind != "":
		return "", fmt.Errorf("%w: its kind is %.40q", errUnknown, kind)
	case traces().Match(v):
		return "", fmt.Errorf(`%w: it has no "schema" with a "verdict" or a known "kind"`, errUnknown)
	}
	return "", errForeign
}

func hasFlakes(kind string) bool { return kind == flake.Kind || kind == flake.ShakenKind }

func (s *reading) merged(file value) error {
	reports := file.field("reports")
	if !reports.isList() {
		return errors.New(`it is damaged: it has no list of "reports"`)
	}
	number := 0
	for _, entry := range reports.members() {
		number++
		inner := entry.field("report")
		kind, err := kindOf(inner)
		if err == nil {
			err = s.report(shorten(entry.field("source").text()), inner, kind)
		}
		if err != nil {
			return fmt.Errorf("its report %d: %s", number, err.Error()) // the file itself is not foreign
		}
	}
	// What was missing at the merge is missing still.
	for _, doubt := range file.field("doubts").members() {
		if text, ok := strings.CutPrefix(doubt.text(), UnreadMark); ok {
			name, cause, _ := strings.Cut(shorten(text), ": ")
			s.add(&s.Doubtful, name, errors.New(cause))
		}
	}
	return nil
}

func (s *reading) report(name string, v value, kind string) error {
	size, err := measure(v, kind)
	if err != nil {
		return err
	}
	r := Report{Source: s.masker.Text(name), Raw: v, kind: kind}
	content, err := r.Decode()
	if err != nil {
		return err
	}
	r.Raw = s.newMasking(kind, content, size.commands).apply(v)
	return s.keep(r)
}

// Decode returns what a report says. That takes more memory than Raw, so it is not kept.
func (r Report) Decode() (c Content, err error) {
	switch r.kind {
	case probeKind:
		err = unmarshal(r.Raw, &c.Probe)
		if err == nil {
			err = checkFindings(c.Probe.Findings)
		}
	case result.Kind:
		c.Stress, err = decodeStress(r.Raw)
	case rmreport.Kind:
		err = unmarshal(r.Raw, &c.Removal)
	case flake.Kind:
		err = unmarshal(r.Raw, &c.Why)
		if err == nil {
			err = checkFlake(&c.Why.Flake, flake.None)
		}
	case flake.ShakenKind:
		err = unmarshal(r.Raw, &c.Shake)
		if err == nil {
			err = checkShaken(c.Shake)
		}
	default:
		err = errors.New("it is a merged report itself")
	}
	return c, err
}

func unmarshal[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it is damaged: %q cannot be the %.40s that it is", wrong.Field, wrong.Value)
	} else if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

func checkFindings(findings []finding.Finding) error {
	kinds := []finding.Kind{finding.Race, finding.Survivor, finding.OpenFile, finding.LateUse, finding.Leak}
	for _, f := range findings {
		if !slices.Contains(kinds, f.Kind) || (f.Severity != finding.Error && f.Severity != finding.Warning) {
			const format = "it has a finding of kind %.40q and severity %.40q, which this probe does not know"
			return fmt.Errorf(format, f.Kind, f.Severity)
		}
	}
	return nil
}

func checkShaken(r *flake.Shaken) error {
	isWhole := r.Shard == 0 && r.Shards == 0
	if !isWhole && (r.Shard < 1 || r.Shard > r.Shards) {
		return fmt.Errorf("it is damaged: there cannot be a shard %d of %d", r.Shard, r.Shards)
	}
	if c := r.Covered; min(c.Packages, c.Tests, c.Runs, c.Places, c.Tried) < 0 {
		return errors.New(`it is damaged: a count in "covered" cannot be negative`)
	}
	for _, flakes := range [][]flake.Flake{r.Failed, r.Flakes} {
		for i := range flakes {
			if err := checkFlake(&flakes[i], flake.Plain); err != nil {
				return err
			}
		}
	}
	return checkFindings(r.Findings)
}

// checkFlake allows the causes that probe why and probe shake share, and one that only this kind of report has.
func checkFlake(f *flake.Flake, ownCause flake.Cause) error {
	causes := []flake.Cause{flake.Paused, flake.Order, flake.Other, flake.Unconfirmed, ownCause}
	if !slices.Contains(causes, f.Cause) {
		return fmt.Errorf("its cause is %.40q, which this probe does not know", f.Cause)
	}
	for _, t := range []flake.Tally{f.With, f.Without} {
		if t.Failures < 0 || t.Failures > t.Runs {
			return fmt.Errorf("it is damaged: there cannot be %d failures in %d runs", t.Failures, t.Runs)
		}
	}
	return nil
}
