// Package testlog reads the failures in a log of Go tests, and says whether two failures are the same.
// It opens no files and starts no processes.
package testlog

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Kind is the way in which a test failed.
type Kind string

const (
	// Error is a test that failed with messages, as from t.Error or an Example, or with none.
	Error Kind = "error"
	// Panic is a panic or a fatal error of the runtime.
	Panic Kind = "panic"
	// Hang is a timeout or a deadlock.
	Hang Kind = "hang"
	// Race is a report of the race detector.
	Race Kind = "race"
	// Exit is a package that failed in none of the other ways, as after log.Fatal.
	Exit Kind = "exit"
	// Leak is a test that passed, and left something that nothing can end. No log has it.
	Leak Kind = "leak"
)

// Message is what one call of t.Log or t.Error printed. A log does not tell the two apart.
type Message struct {
	File string // a base name, or "" for an Example's output
	Line int
	Text string // may have several lines, without the indentation that package testing adds

	varying uint64 // a bit for each word that is known to change from run to run
}

// Frame is one call in a stack, with its names as the log has them.
type Frame struct {
	Function, File string
	Line           int
}

// Failure is one failure in a log. What the log does not say is left empty.
type Failure struct {
	Kind    Kind
	Package string // the import path; gotestsum prints it relative to the module
	Target  string // the Bazel label
	// Test is the deepest test that failed. The parent of a failed subtest has a Failure, after the subtest's,
	// only if it has messages of its own.
	Test     string
	Took     time.Duration
	Shuffle  string    // the seed of -test.shuffle
	Messages []Message // logs and errors alike, in order
	// Text is the panic's lines, the hang's line, "data race", or the last line that the program printed before
	// its exit. For goleak, whose last line is always "]", it is the first two lines of the report.
	Text string
	// Frames are outside the standard library, innermost first: those of the goroutine that panicked or is
	// stuck, or one for each access of a race.
	Frames []Frame
}

// Summary is one short line for a report. It is neither clipped nor masked.
func (f Failure) Summary() string {
	switch f.Kind {
	case Error:
		if len(f.Messages) == 0 {
			return "failed with no message"
		}
		return f.Messages[len(f.Messages)-1].summary()
	case Hang:
		text := strings.TrimPrefix(f.Text, "panic: ")
		return oneLine(strings.TrimPrefix(text, "fatal error: "))
	case Race:
		switch len(f.Frames) {
		case 0:
			return raceText
		case 1:
			return raceText + " in " + withoutPackage(f.Frames[0].Function)
		}
		first := withoutPackage(f.Frames[0].Function)
		second := withoutPackage(f.Frames[1].Function)
		return raceText + " between " + first + " and " + second
	case Exit:
		return cmp.Or(oneLine(f.Text), "exited with no message")
	default:
		return oneLine(f.Text)
	}
}

func (m Message) summary() string {
	text := m.Text
	if isTestify(text) {
		// The diff repeats the expected and actual values at length.
		problem, _, _ := strings.Cut(testifyField(text, "Error"), "\nDiff:")
		text = problem
		note := testifyField(m.Text, "Messages")
		if note != "" {
			text += " (" + strings.TrimSpace(note) + ")"
		}
	}
	if m.File == "" {
		return oneLine(text)
	}
	return oneLine(m.place() + ": " + text)
}

func isTestify(text string) bool {
	return strings.Contains(text, "Error Trace:") && strings.Contains(text, "Error:")
}

// testifyField returns the lines under one label of a testify message.
func testifyField(text, want string) string {
	labels := []string{"Error Trace", "Error", "Test", "Messages"}
	var field strings.Builder
	current := ""
	for line := range strings.Lines(text) {
		// A further line of a value has a tab after its spaces, so "Error: x" inside a value is no label.
		// In a log that was pasted somewhere, a label may have spaces before it too.
		label, rest, found := strings.Cut(strings.TrimLeft(strings.TrimPrefix(line, "\t"), " "), ":")
		if found && slices.Contains(labels, label) {
			current = label
			line = rest
		}
		if current == want {
			field.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	return field.String()
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
