// Package merge merges saved reports into one list of problems and one set of
// matrices, and compares those of head with those of base.
//
// Every string in a Digest is safe for a terminal.
package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/report/checkout"
	"github.com/afterclose/afterclose/tools/probe/internal/report/rate"
	"github.com/afterclose/afterclose/tools/probe/internal/report/saved"
)

// A Digest is what some reports come to.
type Digest struct {
	Problems []*Problem `json:"problems"` // the most pressing first
	Matrices []*Matrix  `json:"matrices"`
	Doubts   []string   `json:"doubts,omitempty"`  // what was not checked, or not read
	Notices  []string   `json:"notices,omitempty"` // what is worth knowing, and changes no verdict

	Reports     int `json:"-"`
	BaseReports int `json:"-"` // 0 if there is no comparison
}

// A Change is what a comparison says of a Problem.
type Change string

const (
	New   Change = "new"
	Known Change = "known"
	Gone  Change = "gone" // only base has it, which may be because head did not run its test
)

// A Problem is one cause, in however many reports.
type Problem struct {
	Title    string           `json:"title"`
	Name     string           `json:"name"` // unique in head, and the same in other runs and where lines have moved
	Rule     Rule             `json:"rule"`
	Severity finding.Severity `json:"severity"`
	Test     string           `json:"test,omitempty"`
	Tests    []string         `json:"tests,omitempty"` // all that it showed in, sorted
	File     string           `json:"file,omitempty"`  // of the line to change, in the checkout
	Line     int              `json:"line,omitempty"`
	Detail   string           `json:"detail"`  // of its worst showing
	Sources  []string         `json:"sources"` // the reports that have it
	Rate     *rate.Rate       `json:"rate,omitempty"`
	Change   Change           `json:"change,omitempty"`
	Shift    *rate.Shift      `json:"shift,omitempty"`

	Finding *finding.Finding `json:"-"` // if it is one, with only the first frame of each stack; not made safe
	Flake   *flake.Flake     `json:"-"` // if it has pauses, what a picture needs of it; not made safe
	Frames  []finding.Frame  `json:"-"` // those of its stacks that are in the checkout

	key    string          // equal for one cause, in one version of the code
	family string          // equal for it in other versions too, where its lines have moved
	counts map[stratum]int // of the runs that it showed in
	tests  map[string]bool

	incomparable bool // it gets no Change
}

// Make merges head, and compares it with base unless that is nil. The culprits'
// files are looked for in tree. If head is partial, it need not have all the shards of a shake.
func Make(head, base *saved.Set, tree *checkout.Tree, partial bool) (*Digest, error) {
	room := &budget{mostBytes}
	role := alone
	if base != nil {
		role = asHead
	}
	now, err := merge(head, role, tree, room)
	if err != nil {
		return nil, err
	}
	if !partial {
		now.doubtMissingShards()
	}
	d := &Digest{Problems: now.problems, Matrices: now.matrices, Notices: now.notices(), Reports: len(head.Reports)}
	if base != nil {
		before, err := merge(base, asBase, tree, room)
		if err != nil {
			return nil, err
		}
		before.doubtMissingShards()
		d.BaseReports = len(base.Reports)
		d.Problems = append(d.Problems, now.compare(before)...)
		for _, doubt := range before.doubts {
			now.doubt("in base, " + doubt)
		}
	}
	if room.left < 0 {
		return nil, errTooMuch
	}
	d.Doubts = now.doubts
	for _, m := range d.Matrices {
		m.finish()
	}
	slices.SortStableFunc(d.Problems, func(a, b *Problem) int { return cmp.Compare(a.rank(), b.rank()) })
	return d, nil
}

func (p *Problem) rank() int {
	rank := 2 * slices.Index([]Change{"", New, Known, Gone}, p.Change)
	if p.Severity != finding.Error {
		rank++
	}
	return rank
}

// Fails reports whether head has a problem of this severity or worse that base
// did not have, or had less often.
func (d *Digest) Fails(least finding.Severity) bool {
	higher := func(s *rate.Shift) bool { return s != nil && s.Trend == rate.Higher }
	fails := func(p *Problem) bool {
		severe := p.Severity == finding.Error || least == finding.Warning
		worse := p.Change == "" || p.Change == New || higher(p.Shift) // it has no Change if it was not compared
		return severe && worse
	}
	return slices.ContainsFunc(d.Problems, fails) ||
		slices.ContainsFunc(d.Matrices, func(m *Matrix) bool { return higher(m.Shift) })
}

// Count returns how many problems head has of a severity.
func (d *Digest) Count(severity finding.Severity) int {
	return d.count(func(p *Problem) bool { return p.Change != Gone && p.Severity == severity })
}

func (d *Digest) count(counts func(*Problem) bool) (n int) {
	for _, p := range d.Problems {
		if counts(p) {
			n++
		}
	}
	return n
}

// Summary is one line on the whole.
func (d *Digest) Summary() string {
	errors, warnings := d.Count(finding.Error), d.Count(finding.Warning)
	outcome := display.Plural(errors, "error", "errors") + ", " + display.Plural(warnings, "warning", "warnings")
	if errors+warnings == 0 && len(d.Doubts) > 0 {
		outcome = "inconclusive"
	} else if errors+warnings == 0 {
		outcome = "clean"
	}
	outcome += " in " + display.Plural(d.Reports, "report", "reports")
	if d.BaseReports == 0 {
		return outcome
	}
	var changes []string
	for _, change := range []Change{New, Known, Gone} {
		changes = append(changes, fmt.Sprint(d.count(func(p *Problem) bool { return p.Change == change }), " ", change))
	}
	if n := d.count(func(p *Problem) bool { return p.incomparable }); n > 0 {
		changes = append(changes, fmt.Sprint(n, " not compared"))
	}
	return fmt.Sprintf("%s; against %d of base: %s", outcome, d.BaseReports, strings.Join(changes, ", "))
}
