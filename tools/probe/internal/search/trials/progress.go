package trials

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/display"
)

// A Progress says what a long search is doing, in whole lines, which suit a log too.
type Progress struct {
	out         io.Writer
	name        string
	every       time.Duration
	start, next time.Time
}

// NewProgress returns one whose lines begin with the name of a command.
func NewProgress(out io.Writer, name string, terminal bool) *Progress {
	every := 15 * time.Second
	if terminal {
		every = 3 * time.Second
	}
	return &Progress{out: out, name: name, every: every, start: time.Now(), next: time.Now().Add(every)}
}

// Show prints a line, unless the last was too recent.
func (p *Progress) Show(activity string, runs int) {
	if time.Now().Before(p.next) {
		return
	}
	p.next = time.Now().Add(p.every)
	words := []string{time.Since(p.start).Truncate(time.Second).String()}
	if runs > 0 {
		words = append(words, display.Plural(runs, "run", "runs"))
	}
	fmt.Fprintf(p.out, "%s: %s: %s\n", p.name, strings.Join(words, ", "), activity)
}
