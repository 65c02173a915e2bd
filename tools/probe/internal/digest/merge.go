package digest

import (
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/checkout"
	"github.com/afterclose/afterclose/tools/probe/internal/rate"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/saved"
)

// A side is the merged reports of base or of head.
type side struct {
	tree     *checkout.Tree
	problems []*Problem
	matrices []*Matrix
	doubts   []string

	byKey   map[string]*Problem
	byName  map[matrixID]*Matrix
	doubted map[string]bool
}

func merge(set *saved.Set, tree *checkout.Tree) *side {
	s := &side{
		tree: tree, problems: []*Problem{}, matrices: []*Matrix{},
		byKey: map[string]*Problem{}, byName: map[matrixID]*Matrix{}, doubted: map[string]bool{},
	}
	for _, err := range set.Unread {
		s.doubt("could not read " + err.Error())
	}
	for _, r := range set.Reports {
		switch source := report.Safe(r.Source); {
		case r.Probe != nil:
			s.addProbe(source, r.Probe)
		case r.Stress != nil:
			s.addStress(source, r.Stress)
		default:
			s.addRemoval(source, r.Removal)
		}
	}
	for _, p := range s.problems {
		for _, m := range p.matrices() {
			for _, c := range s.byName[m].Cells {
				if p.Rate == nil {
					p.Rate = new(rate.Rate)
				}
				*p.Rate = p.Rate.Plus(p.rateIn(m, c))
			}
		}
	}
	return s
}

func (s *side) doubt(text string) {
	if text = report.Safe(text); !s.doubted[text] {
		s.doubted[text], s.doubts = true, append(s.doubts, text)
	}
}

// add returns the problem that p is a showing of. The first line of p's Detail
// becomes its Title.
func (s *side) add(source string, p Problem) *Problem {
	p.Title, p.Detail, _ = strings.Cut(safeLines(p.Detail), "\n")
	p.Test, p.Sources, p.counts = report.Safe(p.Test), []string{source}, map[stratum]int{}
	known := s.byKey[p.key]
	if known == nil {
		s.byKey[p.key], s.problems = &p, append(s.problems, &p)
		return &p
	}
	if known.Sources[len(known.Sources)-1] != source {
		known.Sources = append(known.Sources, source)
	}
	if p.Severity == report.Error && known.Severity != report.Error {
		p.Sources, p.counts = known.Sources, known.counts
		*known = p
	}
	return known
}

func safeLines(text string) string {
	var safe strings.Builder
	for line := range strings.Lines(text) {
		safe.WriteString(report.Safe(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")) + "\n")
	}
	return safe.String()
}

// compare marks the problems and matrices of head, and returns the problems that only base has.
func (s *side) compare(base *side) (gone []*Problem) {
	// Those that have not moved are paired first, so that a second fault in the
	// same function counts as new.
	unpaired := map[string][]*Problem{}
	for _, p := range base.problems {
		if s.byKey[p.key] == nil {
			p.Change, unpaired[p.family] = Gone, append(unpaired[p.family], p)
		}
	}
	for _, p := range s.problems {
		was := base.byKey[p.key]
		if moved := unpaired[p.family]; was == nil && len(moved) > 0 {
			was, unpaired[p.family] = moved[0], moved[1:]
		}
		if p.Change = Known; was == nil {
			p.Change, was = New, new(Problem)
		} else if p.Severity == report.Error && was.Severity != report.Error {
			p.Change = New // base could not fail of it
		}
		was.Change, p.Shift = Known, s.shift(p, base, was)
	}
	for _, was := range base.problems {
		if was.Change == Gone {
			was.Shift, gone = s.shift(new(Problem), base, was), append(gone, was)
		}
	}
	for _, m := range base.matrices {
		if now := s.byName[m.id]; now != nil {
			now.compare(m)
		} else {
			s.doubt("only base has run " + m.Name + " on " + m.System)
		}
	}
	return gone
}

// shift compares a problem's rates in each cell of the matrices that it showed in.
func (s *side) shift(now *Problem, base *side, was *Problem) *rate.Shift {
	var pairs []rate.Pair
	for _, id := range sortedIDs(slices.Concat(now.matrices(), was.matrices())) {
		if head, before := s.byName[id], base.byName[id]; head != nil && before != nil {
			for _, c := range head.Cells {
				if b := before.byPlace[c.place()]; b != nil {
					pairs = append(pairs, rate.Pair{Base: was.rateIn(id, b), Head: now.rateIn(id, c)})
				}
			}
		}
	}
	return rate.Compare(pairs)
}
