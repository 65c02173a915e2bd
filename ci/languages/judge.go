package main

// This file compares a saved report with the lines that the fixtures mark.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A report has the fields of docs/formats.md that are checked.
type report struct {
	Verdict       string
	Status        int
	Findings      []finding
	Doubts, Notes []struct{ Text string }

	Cause, Test, Replay string // of probe why
	Pauses              []struct {
		At    string
		Stack []frame
	}
}

type finding struct {
	Kind, Severity, Writer, Test string
	Stack                        []frame
	StartedBy                    []frame `json:"started_by"`
	ArmedAt                      []frame `json:"armed_at"`
	KilledAt                     []frame `json:"killed_at"`
	process
	Ancestry []process
}

type process struct {
	SpawnedAt []frame `json:"spawned_at"`
}

type frame struct {
	File string
	Line int
}

// frames returns those that a marked line must be the first of.
func (f finding) frames(word string) []frame {
	switch word {
	case "write", "open":
		return f.Stack
	case "origin":
		return slices.Concat(f.ArmedAt, f.StartedBy)
	case "kill":
		return f.KilledAt
	}
	spawned := f.SpawnedAt
	for _, p := range f.Ancestry {
		spawned = append(spawned, p.SpawnedAt...)
	}
	return spawned
}

type mark struct {
	word string
	frame
}

var marked = regexp.MustCompile(`(?://|#) @([a-z]+) (.+)$`)

// marks returns the marked lines of a test.
func (r *run) marks(test string) (marks []mark) {
	files, _ := filepath.Glob(filepath.Join(r.dir, "*")) // the pattern is sound
	for _, file := range files {
		text, _ := os.ReadFile(file) // a folder has none
		for i, line := range strings.Split(string(text), "\n") {
			if match := marked.FindStringSubmatch(line); match != nil && match[2] == test {
				marks = append(marks, mark{match[1], frame{file, i + 1}})
			}
		}
	}
	return marks
}

func (r *run) checkMarks(test string, frames func(word string) []frame) (err error) {
	marks := r.marks(test)
	if len(marks) == 0 {
		return fmt.Errorf("the fixtures mark no line of %q", test)
	}
	for _, m := range marks {
		if got := frames(m.word); len(got) == 0 || got[0] != m.frame {
			err = errors.Join(err, fmt.Errorf("%q: @%s is %v, want %v", test, m.word, got, m.frame))
		}
	}
	return err
}

// finds wants one finding for each test, and no other. Each is described by a pattern for "KIND SEVERITY WRITER".
func finds(want map[string]string) func(*run) error {
	return func(r *run) (err error) {
		left := slices.Clone(r.report.Findings)
		for test, description := range want {
			// A runner may put a suite or a class before the name.
			i := slices.IndexFunc(left, func(f finding) bool { return strings.HasSuffix(f.Test, test) })
			if i < 0 {
				err = errors.Join(err, fmt.Errorf("no finding names %q", test))
				continue
			}
			f := left[i]
			left = slices.Delete(left, i, i+1)
			if got := f.Kind + " " + f.Severity + " " + f.Writer; !regexp.MustCompile("^" + description).MatchString(got) {
				err = errors.Join(err, fmt.Errorf("%q: got %s, want %s", test, got, description))
			}
			err = errors.Join(err, r.checkMarks(test, f.frames))
		}
		if len(left)+len(r.report.Doubts) > 0 {
			err = errors.Join(err, fmt.Errorf("not wanted: %+v %+v", left, r.report.Doubts))
		}
		return err
	}
}

func isClean(r *run) error {
	if r.status != 0 || r.report.Verdict != "clean" || strings.Contains(r.output, "NOTE") {
		return errors.New("want a pass that is clean and has no note")
	}
	return nil
}

// notes wants a race, and a note that says why it is not fully named.
func notes(text string) func(*run) error {
	return func(r *run) error {
		if len(r.report.Findings) != 1 || !strings.Contains(r.output, "NOTE "+text) {
			return fmt.Errorf("want one finding, and the note %q", text)
		}
		return nil
	}
}

// says wants a finding with some words.
func says(text string) func(*run) error {
	return func(r *run) error {
		if len(r.report.Findings) == 0 || !strings.Contains(r.output, text) {
			return fmt.Errorf("want a finding that says %q", text)
		}
		return nil
	}
}

// explains wants a pause at the marked line of a test, and a replay that fails.
func explains(test, at string) func(*run) error {
	return func(r *run) error {
		got := r.report
		if r.status != 1 || got.Cause != "pause" || !strings.HasSuffix(got.Test, test) || got.Pauses[0].At != at {
			return fmt.Errorf("want a pause at %s in %q", at, test)
		}
		if r.shell(got.Replay) != 1 {
			return errors.New("the replay does not fail")
		}
		return r.checkMarks(test, func(string) []frame { return got.Pauses[0].Stack })
	}
}

func explainsNothing(r *run) error {
	if r.status != 0 || r.report.Cause != "none" {
		return errors.New("want no cause")
	}
	return nil
}
