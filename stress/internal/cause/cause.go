// Package cause reads a failed run's output, to tell which failures are the same.
package cause

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

// A Cause is one line that says why a run failed.
type Cause struct {
	Test string // the Go test, if there is one
	Text string
}

const maxText = 200 // runes

// patterns are compiled on first use, since most runs of the probe need none.
var patterns = sync.OnceValue(func() (p struct{ message, testFrame, variable *regexp.Regexp }) {
	p.message = regexp.MustCompile(`^\s+\S+\.go:\d+: `)
	p.testFrame = regexp.MustCompile(`(?m)^\S*\.((?:Test|Fuzz|Example)\w*)[.(]`)
	// The group is kept. The rest is a name as mktemp makes it, or a word with a
	// digit in it, such as an id or a duration.
	p.variable = regexp.MustCompile(`(\w+\.go:\d+|^exit status \d+)|\btmp\.\w{6,}|(?:\w*\d[\wµ]*\.?)+`)
	return p
})

// Key is the same for causes that differ only as one run does from the next.
func (c Cause) Key() string {
	test, _, _ := strings.Cut(c.Test, "/") // a subtest's name is often its input
	return test + " " + patterns().variable.ReplaceAllString(c.Text, "$1#")
}

func (c Cause) String() string {
	if c.Test == "" {
		return c.Text
	}
	return c.Test + ": " + c.Text
}

// Of returns the cause of a run that failed with a status, such as "exit status 1".
func Of(output, status string, hung bool) Cause {
	r := reading{messages: map[string]string{}}
	for line := range strings.Lines(output) {
		r.read(strings.TrimRight(strings.TrimPrefix(line, "\x16"), " \t\r\n")) // go test -json marks lines so
	}
	c := Cause{r.failed, cmp.Or(r.finding, r.race, r.crash, r.messages[r.failed], r.tap)}
	if hung {
		c = Cause{Text: "hang"}
	}
	if hung || c.Test == "" && r.crash != "" {
		c.Test = testIn(output)
	}
	if c.Text == "" && c.Test == "" && r.last != "" {
		status += ": " + r.last
	}
	if text := []rune(cmp.Or(c.Text, status)); len(text) > maxText {
		c.Text = string(text[:maxText]) + "…"
	} else {
		c.Text = string(text)
	}
	return c
}

// testIn returns the first test in a goroutine dump, if there is one.
func testIn(dump string) string {
	for _, frame := range patterns().testFrame.FindAllStringSubmatch(dump, -1) {
		if frame[1] != "TestMain" {
			return frame[1]
		}
	}
	return ""
}

// A reading is what the lines so far have said.
type reading struct {
	current  string            // the test whose output this is
	failed   string            // the first test to fail, down to its first failed subtest
	messages map[string]string // each test's last, since an error tends to follow its logs
	finding  string            // the probe's
	race     string
	crash    string
	tap      string // a "not ok" line, as from bats or node
	last     string

	toRace int // lines until the first frame of a data race
}

func (r *reading) read(line string) {
	text := strings.TrimSpace(line)
	first := func(slot *string, value string) { *slot = cmp.Or(*slot, value) }
	if r.toRace--; r.toRace == 0 {
		first(&r.race, "data race in "+text)
	}
	var words []string
	if strings.HasPrefix(text, "=== ") || strings.HasPrefix(text, "--- ") {
		words = strings.Fields(text)
	}
	switch {
	case text == "":
		return
	case len(words) > 2:
		r.current = words[2]
		if words[1] == "FAIL:" && (r.failed == "" || strings.HasPrefix(r.current, r.failed+"/")) {
			r.failed = r.current
		}
	case strings.Contains(line, ".go:") && patterns().message.MatchString(line):
		// This project's own libraries add a line to a test that has already failed.
		if !strings.Contains(text, ": quiescetest: after the failure above") && !strings.Contains(text, ": stress: under ") {
			r.messages[r.current] = text
		}
	case strings.HasPrefix(line, "LATE "):
		first(&r.finding, strings.Join(strings.Fields(text), " "))
	case text == "WARNING: DATA RACE":
		r.toRace = 2
	case strings.HasPrefix(line, "panic: "), strings.HasPrefix(line, "fatal error: "):
		first(&r.crash, text)
	case strings.HasPrefix(text, "not ok "):
		first(&r.tap, text)
	}
	r.last = text
}
