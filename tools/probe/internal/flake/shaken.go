package flake

import (
	"fmt"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// ShakenKind is that of a saved [Shaken].
const ShakenKind = "shake"

// Shaken is the outcome of probe shake.
type Shaken struct {
	Schema    int               `json:"schema"`
	Kind      string            `json:"kind"`
	Command   []string          `json:"command"` // the go test that was shaken
	Seed      uint64            `json:"seed"`
	Shard     int               `json:"shard,omitempty"` // from 1
	Shards    int               `json:"shards,omitempty"`
	Flakes    []Flake           `json:"flakes"`             // each is confirmed
	Failed    []Flake           `json:"failed,omitempty"`   // the tests that fail with no pause
	Findings  []finding.Finding `json:"findings,omitempty"` // the leaks of plain runs
	Covered   Shaking           `json:"covered"`
	Unchecked []string          `json:"unchecked,omitempty"` // packages that did not build, or met a fault of ours
	Notes     []string          `json:"notes,omitempty"`     // they fail nothing
}

// Shaking says what was tried.
type Shaking struct {
	Packages    int     `json:"packages"`
	Tests       int     `json:"tests"`       // top-level ones
	Runs        int     `json:"runs"`        // shaken ones, of the package that had the most
	Places      int     `json:"places"`      // that the tests came to
	Tried       int     `json:"tried"`       // of those, how many had a pause
	Seconds     float64 `json:"seconds"`     // without the builds
	RunSeconds  float64 `json:"run_seconds"` // what one shaken run of all packages takes, on average
	Interrupted bool    `json:"interrupted,omitempty"`
}

// Add counts in another package, or another shard.
func (c *Shaking) Add(other Shaking) {
	c.Packages += other.Packages
	c.Tests += other.Tests
	c.Runs = max(c.Runs, other.Runs)
	c.Places += other.Places
	c.Tried += other.Tried
	c.Seconds += other.Seconds
	c.RunSeconds += other.RunSeconds
	c.Interrupted = c.Interrupted || other.Interrupted
}

func (c Shaking) String() string {
	if c.Tests == 0 {
		return "no test was shaken"
	}
	return fmt.Sprintf("%s of %s in %s, with a pause at %d of the %s reached",
		display.Plural(c.Runs, "shaken run", "shaken runs"), display.Plural(c.Tests, "test", "tests"),
		display.Plural(c.Packages, "package", "packages"), c.Tried, display.Plural(c.Places, "place", "places"))
}

// HasFault reports whether there is a failure or a leak to show.
func (r *Shaken) HasFault() bool { return len(r.Flakes)+len(r.Failed)+len(r.Findings) > 0 }

// Text renders one flake, as a report does.
func (f *Flake) Text(style finding.Style) string {
	t := text{Style: style}
	t.flake(f)
	return t.String()
}

// Text renders the report. Whatever came from the tests is made safe for a terminal.
func (r *Shaken) Text(style finding.Style) string {
	var parts []string
	for _, flakes := range [][]Flake{r.Failed, r.Flakes} {
		for i := range flakes {
			parts = append(parts, flakes[i].Text(style))
		}
	}
	for i := range r.Findings {
		parts = append(parts, r.Findings[i].Text(style))
	}
	notes := text{Style: style}
	for _, note := range r.Notes {
		notes.line("Note: %s", note)
	}
	return strings.Join(append(parts, notes.String()+r.summary()), "\n")
}

func (r *Shaken) summary() string {
	found := []string{display.Plural(len(r.Flakes), "flake", "flakes")}
	if len(r.Failed) > 0 {
		found = append(found, display.Plural(len(r.Failed), "plain failure", "plain failures"))
	}
	if len(r.Findings) > 0 {
		found = append(found, display.Plural(len(r.Findings), "leak", "leaks"))
	}
	line := fmt.Sprintf("probe shake: %s; %v; seed %d", strings.Join(found, ", "), r.Covered, r.Seed)
	if r.Shards > 0 {
		line += fmt.Sprintf("; shard %d of %d", r.Shard, r.Shards)
	}
	if len(r.Unchecked) > 0 {
		line += "; " + display.Plural(len(r.Unchecked), "package", "packages") + " not checked"
	}
	if r.Covered.Interrupted {
		line += "; interrupted"
	}
	return line + "\n"
}
