// Package saved reads the reports that probe and its subcommands have saved.
// docs/formats.md describes them.
package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/rmreport"
)

// Schema is the newest version that can be read, of every kind of report.
const Schema = 1

// The kinds of report, beside [rmreport.Kind].
const (
	MergedKind = "merged" // it holds other reports
	stressKind = "stress"
	probeKind  = ""
)

// A Report is one saved run. One of Probe, Stress and Removal is set.
type Report struct {
	Source string          `json:"source"` // where it was first read from
	Raw    json.RawMessage `json:"report"` // with any fields that this version does not know

	Probe   *report.Report   `json:"-"`
	Stress  *Stress          `json:"-"`
	Removal *rmreport.Report `json:"-"`
}

var (
	errForeign   = errors.New("not a report that probe has saved")
	errTruncated = errors.New("it is cut short; the run that wrote it may have been killed")
)

// decode returns the report in data, or those in a merged one.
func decode(source string, data []byte) ([]Report, error) {
	kind, err := kindOf(data)
	if err != nil {
		return nil, err
	}
	var merged struct{ Reports []Report }
	if kind != MergedKind {
		merged.Reports = []Report{{Source: source, Raw: data}}
	} else if err := unmarshal(data, &merged); err != nil {
		return nil, err
	}
	for i := range merged.Reports {
		if err := merged.Reports[i].decode(); err != nil && kind == MergedKind {
			return nil, fmt.Errorf("its report %d: %s", i+1, err.Error()) // the file itself is not foreign
		} else if err != nil {
			return nil, err
		}
	}
	return merged.Reports, nil
}

func kindOf(data []byte) (string, error) {
	var head struct {
		Schema        int
		Kind, Verdict string
	}
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&head)
	// Every report begins with its schema, unless another program has sorted its keys.
	begun := bytes.Join(bytes.Fields(data[:min(len(data), 100)]), nil)
	const beginning = `{"schema":`
	ours := bytes.HasPrefix(begun, []byte(beginning)) || bytes.HasPrefix([]byte(beginning), begun)
	_, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	syntax, broken := errors.AsType[*json.SyntaxError](err)
	known := slices.Contains([]string{MergedKind, stressKind, rmreport.Kind}, head.Kind) || head.Kind == probeKind && head.Verdict != ""
	switch {
	case broken && ours:
		return "", fmt.Errorf("it is damaged at byte %d: %w", syntax.Offset, err)
	case broken:
		return "", fmt.Errorf("%w: it is not JSON", errForeign)
	case err != nil && !wrongType && ours:
		return "", errTruncated
	case head.Schema > Schema && (ours || known):
		return "", fmt.Errorf("it has schema %d, and this probe reads up to %d; install a newer one", head.Schema, Schema)
	case err != nil || head.Schema < 1 || !known:
		return "", fmt.Errorf(`%w: it has no "schema" with a "verdict" or a known "kind"`, errForeign)
	}
	return head.Kind, nil
}

func unmarshal[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it is damaged: %q cannot be the %s that it is", wrong.Field, wrong.Value)
	} else if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

func (r *Report) decode() error {
	kind, err := kindOf(r.Raw)
	if err != nil {
		return err
	}
	switch kind {
	case probeKind:
		if err = unmarshal(r.Raw, &r.Probe); err == nil {
			err = checkFindings(r.Probe.Findings)
		}
	case stressKind:
		if err = unmarshal(r.Raw, &r.Stress); err == nil {
			err = r.Stress.check()
		}
	case rmreport.Kind:
		err = unmarshal(r.Raw, &r.Removal)
	default:
		err = errors.New("it is a merged report itself")
	}
	return err
}

func checkFindings(findings []report.Finding) error {
	kinds := []report.Kind{report.Race, report.Survivor, report.OpenFile, report.LateUse}
	for _, f := range findings {
		if !slices.Contains(kinds, f.Kind) || f.Severity != report.Error && f.Severity != report.Warning {
			return fmt.Errorf("it has a finding of kind %q and severity %q, which this probe does not know", f.Kind, f.Severity)
		}
	}
	return nil
}
