package whyany

// This file compares what a run has printed with a red log. Each runner has several formats, so it knows none of them.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

var (
	colour   = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	timedOut = regexp.MustCompile(`(?i)\b(exceeded timeout|timeout of|timed out (in|after)|timeout >)`)
	// failMark matches what runners put beside the name of a test that has failed.
	failMark = regexp.MustCompile(`(?i)fail|error|not ok|[✖✗✘×●]|^\W*\d+\) `)
	// telling matches a line that says what went wrong.
	telling = regexp.MustCompile(`(?i)error|assert|expected|fail`)
)

func uncoloured(text string) string { return colour.ReplaceAllString(text, "") }

// A redLog is a log's words, without the numbers and the paths that change from run to run.
type redLog struct {
	all, marked string // marked has only the lines that tell of a failure
}

func newRedLog(text string) redLog {
	var all, marked strings.Builder
	for line := range strings.Lines(uncoloured(text)) {
		words := testlog.Steady(line)
		all.WriteString(words)
		if failMark.MatchString(line) {
			marked.WriteString(words)
		}
	}
	return redLog{all.String(), marked.String()}
}

// failedAmong returns, by file, the tests that seem to have failed. It returns nil if none does.
func (l redLog) failedAmong(tests []*helpers.Test) (failed map[string][]string) {
	for _, t := range tests {
		own := t.Name
		for _, separator := range []string{" > ", "::", "."} {
			own = own[strings.LastIndex(own, separator)+1:]
		}
		if words := testlog.Steady(own); words != "" && strings.Contains(l.marked, words) {
			if failed == nil {
				failed = map[string][]string{}
			}
			failed[t.File] = append(failed[t.File], t.Name)
		}
	}
	return failed
}

// shows reports whether the log has a failure's message. If that is not known, it must
// have half of the lines that only the failing run has printed.
func (l redLog) shows(message string, news []string) bool {
	if message != "" {
		// A log may cut a long one short.
		first, _, _ := strings.Cut(message, "\n")
		return strings.Contains(l.all, testlog.Steady(first))
	}
	missing := slices.DeleteFunc(slices.Clone(news), func(line string) bool {
		return strings.Contains(l.all, testlog.Steady(line))
	})
	return 2*len(missing) <= len(news)
}

// newLines returns those of a failing run that a passing one does not have.
func newLines(failing, passing string) (news []string) {
	known := map[string]bool{"": true}
	for line := range strings.Lines(uncoloured(passing)) {
		known[testlog.Steady(line)] = true
	}
	for line := range strings.Lines(uncoloured(failing)) {
		if words := testlog.Steady(line); !known[words] {
			known[words] = true
			news = append(news, strings.TrimSpace(line))
		}
	}
	return news
}

// summary returns the line that is likeliest to say what has failed, or "".
func summary(news []string) string {
	if len(news) == 0 {
		return ""
	}
	return news[max(slices.IndexFunc(news, telling.MatchString), 0)]
}
