package testlog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Likeness is how much one failure is like another.
type Likeness int

const (
	// Different is another failure.
	Different Likeness = iota
	// Moved is the same failure at another line of the same file, as after the file was edited.
	Moved
	// Same is the same failure.
	Same
)

const (
	// minSharedPercent is how much of their words two texts must share. Above it, a name that varies makes a short
	// message differ. Below it, two errors behind the same preamble are alike.
	minSharedPercent = 80
	// maxWords is how many words of a text are compared. With fewer, a long preamble hides what differs. With
	// more, comparing with hundreds of messages gets slow, since each takes the square of it.
	maxWords = 300
	// placeholder is the word for anything that varies from run to run.
	placeholder = "0"
)

var (
	absolutePath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[\s"'=(\[]|file://|unix://)(?:[A-Za-z]:[\\/]|/|\\\\)[^\s"':,)\]]+`)
	})
	varyingValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.Join([]string{
			// Times, as from time.Time's String, RFC 3339, package log and HTTP.
			`\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[-+]\d\d:?\d\d)?(?: [A-Z]{3,4}\b)?(?: m=\S+)?`,
			`\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d [A-Z][a-z]{2} |[A-Z][a-z]{2} +)\d+`,
			// A UUID, an IPv6 address and a pointer.
			`\b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b`,
			`\[[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:]*\](?::\d+)?`,
			`\b0x[[:xdigit:]]+`,
			// A hex id. Few words have six or more of only these letters.
			`\b[[:xdigit:]]{6,}\b`,
			// A duration, a word with a digit in it, and a number, which may be an IPv4 address with a port.
			`(?:\d+(?:\.\d+)?(?:ns|µs|us|ms|s|m|h))+\b`,
			`\b(?:[A-Za-z]+\d|\d+[A-Za-z])[A-Za-z0-9]*\b`,
			`\d+(?:[.:]\d+)*(?:e[-+]\d+)?`,
		}, "|"))
	})
	goroutineDump = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`on top of the stack:|goroutine \d+ \[`)
	})
)

// Compare says whether got, a trial's failure, is the failure want.
//
// For an Error, the caller must cut got.Messages down to real errors. The first of them has to match one of
// want.Messages, where logs and errors cannot be told apart.
func Compare(want, got Failure) Likeness {
	if want.Kind != got.Kind {
		return Different
	}
	// This counts only for an error or a hang. The others can come from a goroutine that outlived its test.
	sameTest := want.Test == "" || got.Test == "" || topLevel(want.Test) == topLevel(got.Test)
	same := false
	switch want.Kind {
	case Error:
		if sameTest {
			return compareMessages(want.Messages, got.Messages)
		}
	case Panic:
		same = alike(words(want.Text), words(got.Text)) && sameInnermost(want.Frames, got.Frames)
	case Hang:
		same = sameTest && sameInnermost(want.Frames, got.Frames)
	case Race:
		// A log that was cut off may say only that there was a race.
		same = len(want.Frames) == 0 || slices.Equal(sortedFunctions(want.Frames), sortedFunctions(got.Frames))
	case Leak:
		same = want.Text == got.Text
	case Exit:
		same = alike(words(want.Text), words(got.Text))
	}
	if same {
		return Same
	}
	return Different
}

func compareMessages(want, got []Message) Likeness {
	if len(got) == 0 {
		if len(want) == 0 {
			return Same
		}
		return Different
	}
	first := got[0]
	if slices.Contains(want, first) {
		return Same // this is common, and finding the words takes a hundred times as long
	}
	firstWords := words(first.Text)
	best := Different
	for _, message := range want {
		if isExampleOutput(message) && isExampleOutput(first) {
			if slices.Equal(exampleWords(message), exampleWords(first)) {
				return Same
			}
			continue
		}
		// A message that was written by hand may name no file.
		anywhere := message.File == ""
		if !anywhere && message.File != first.File {
			continue
		}
		if message.Line == first.Line && message.Text == "" {
			return Same // the log was cut off after the place
		}
		if message.Line == first.Line && message.varying != 0 && differences(message, first)&^message.varying == 0 {
			return Same
		}
		if !alike(words(message.Text), firstWords) || !sameTestifyError(message.Text, first.Text) {
			continue
		}
		if anywhere || message.Line == first.Line {
			return Same
		}
		best = Moved
	}
	return best
}

// sameTestifyError compares testify's "Error:" parts alone, since a long "Messages:" would make any two alike.
func sameTestifyError(a, b string) bool {
	if !isTestify(a) || !isTestify(b) {
		return true
	}
	return alike(words(testifyField(a, "Error")), words(testifyField(b, "Error")))
}

func isExampleOutput(message Message) bool {
	return message.File == "" && strings.HasPrefix(message.Text, "got:\n")
}

// exampleWords returns the words under "got:". They have to be equal and not just alike, since two lines that
// changed places in a long output would otherwise go unseen.
func exampleWords(message Message) []string {
	got, _, _ := strings.Cut(message.Text, "\nwant:")
	got, _, _ = strings.Cut(got, "\nwant (unordered):")
	return split(got)
}

func sameInnermost(a, b []Frame) bool {
	return len(a) == 0 || len(b) == 0 || plainFunction(a[0].Function) == plainFunction(b[0].Function)
}

func sortedFunctions(frames []Frame) []string {
	var names []string
	for _, frame := range frames {
		names = append(names, plainFunction(frame.Function))
	}
	slices.Sort(names)
	return names
}

// words returns the words by which a text is compared.
func words(text string) []string {
	if isTestify(text) {
		// The labels go too: as words that all such messages share, they would make short errors alike.
		text = testifyField(text, "Error") + testifyField(text, "Messages")
	}
	// Which other goroutines there are, and in what order, changes from run to run.
	dump := goroutineDump().FindStringIndex(text)
	if dump != nil && dump[0] > 0 {
		text = text[:dump[0]]
	}
	all := split(text)
	return all[:min(len(all), maxWords)]
}

// split cuts a text into words, with a placeholder for each value that varies.
func split(text string) []string {
	text = absolutePath().ReplaceAllString(text, "${1} "+placeholder+" ")
	text = varyingValue().ReplaceAllString(text, " "+placeholder+" ")
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Steady returns the words of a line, each between spaces, with a placeholder for each value that varies.
func Steady(line string) string {
	all := split(line)
	if len(all) == 0 {
		return ""
	}
	return " " + strings.Join(all, "  ") + " "
}

func alike(a, b []string) bool {
	return 2*commonLength(a, b)*100 >= minSharedPercent*(len(a)+len(b))
}

// commonLength returns the length of the longest common subsequence.
func commonLength(a, b []string) int {
	previous := make([]int, len(b)+1)
	current := make([]int, len(b)+1)
	for _, word := range a {
		for j, other := range b {
			if word == other {
				current[j+1] = previous[j] + 1
			} else {
				current[j+1] = max(previous[j+1], current[j])
			}
		}
		previous, current = current, previous
	}
	return previous[len(b)]
}
