package trials

// This file reads how a run has failed, from its output and its record.

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

func outcomeOf(t search.Trial, run *trial.Run, record pause.Record) (o search.Outcome, err error) {
	o = search.Outcome{Trial: t, Record: record, Took: run.End.Sub(run.Start)}
	if len(run.Failures) == 0 {
		o.NoTests = record.Whole && !record.Ran
		return o, nil
	}
	failure := run.Failures[0]
	if complaint := refusal(failure.Output, record); complaint != "" {
		return o, fmt.Errorf("the tests do not start: %s", complaint)
	}
	// The go command would end the output so.
	output := fmt.Appendf(slices.Clip(failure.Output), "\n%s\nFAIL\ttests\t0.001s\n", failure.Status)
	read, err := testlog.Read(bytes.NewReader(output))
	o.Failures = withErrorsOnly(read, record.FailedAt)

	// A log.Fatal shows as a failure only where no test has failed before it. The record knows better.
	crashed := slices.ContainsFunc(read, func(f testlog.Failure) bool { return f.Kind != testlog.Error })
	if (len(read) == 0 && (len(record.Failed) == 0 || !record.Ended)) || (!crashed && record.Whole && !record.Ended) {
		text := strings.TrimSpace(string(failure.Output))
		lastLine := text[strings.LastIndexByte(text, '\n')+1:]
		o.Failures = append(o.Failures, testlog.Failure{Kind: testlog.Exit, Text: cmp.Or(lastLine, failure.Status)})
	}
	for i := range o.Failures {
		f := &o.Failures[i]
		if f.Kind == testlog.Panic {
			f.Test = cmp.Or(f.Test, record.PanickedIn)
		}
		if f.Test == "" && len(record.Running) == 1 {
			f.Test = record.Running[0]
		}
		if f.Kind == testlog.Hang && record.Deadlocked {
			f.Text = "all goroutines are blocked for good, so the test times out"
		}
	}
	// The middle of a long output is not kept.
	for _, test := range record.Failed {
		isOf := func(f testlog.Failure) bool { return f.Test == test || strings.HasPrefix(f.Test, test+"/") }
		if record.Ended && !slices.ContainsFunc(o.Failures, isOf) {
			o.Failures = append(o.Failures, testlog.Failure{Kind: testlog.Error, Test: test})
		}
	}
	return o, err
}

// withErrorsOnly cuts each failure's messages down to its first error. Later ones often only follow from it.
func withErrorsOnly(read []testlog.Failure, failedAt []string) (failures []testlog.Failure) {
	for _, f := range read {
		isBelow := func(other testlog.Failure) bool { return strings.HasPrefix(other.Test, f.Test+"/") }
		// An error is told from a log by where the test was failed.
		i := slices.IndexFunc(f.Messages, func(m testlog.Message) bool {
			return slices.Contains(failedAt, m.File+":"+strconv.Itoa(m.Line))
		})
		switch {
		case i >= 0 && f.Kind == testlog.Panic:
			// So may a panic, as in a cleanup. The log can have either.
			failures = append(failures, testlog.Failure{Kind: testlog.Error, Test: f.Test, Messages: f.Messages[i : i+1]})
		case i >= 0:
			f.Messages = f.Messages[i : i+1]
		case f.Kind == testlog.Error && slices.ContainsFunc(read, isBelow):
			continue // a parent that has only logged has not failed by itself
		default:
			f.Messages = f.Messages[max(0, len(f.Messages)-1):] // as after t.Log and t.Fail
		}
		failures = append(failures, f)
	}
	return failures
}

// refusal returns what package testing has against its flags, which is no failure of a test.
func refusal(output []byte, record pause.Record) string {
	for line := range strings.Lines(string(output)) {
		for _, start := range []string{"flag provided but not defined", "invalid value ", "testing: invalid regexp"} {
			if strings.HasPrefix(line, start) && len(record.Begun) == 0 {
				return strings.TrimSpace(line)
			}
		}
	}
	return ""
}
