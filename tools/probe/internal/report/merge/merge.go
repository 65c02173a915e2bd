package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/report/checkout"
	"github.com/afterclose/afterclose/tools/probe/internal/report/rate"
	"github.com/afterclose/afterclose/tools/probe/internal/report/saved"
)

// A role is the part that some reports have in a comparison.
type role int

const (
	alone role = iota // there is no base
	asHead
	asBase
)

// A side is the merged reports of base or of head.
type side struct {
	role     role
	tree     *checkout.Tree
	room     *budget
	problems []*Problem
	matrices []*Matrix
	doubts   []string
	searches []string // a notice for each one of probe why that found nothing
	shakes   []*shake
	notes    []string // of probe shake

	idleCount int    // of the probe's runs that watched nothing
	firstIdle string // the command of one

	byKey   map[string]*Problem
	byName  map[matrixID]*Matrix
	byShake map[shakeID]*shake
	doubted map[string]bool
	noted   map[string]bool
}

func merge(set *saved.Set, role role, tree *checkout.Tree, room *budget) (*side, error) {
	s := &side{
		role: role, tree: tree, room: room,
		byKey: map[string]*Problem{}, byName: map[matrixID]*Matrix{}, byShake: map[shakeID]*shake{},
		doubted: map[string]bool{}, noted: map[string]bool{},
	}
	for _, err := range slices.Concat(set.Unread, set.Doubtful) {
		s.doubt(saved.UnreadMark + display.Safe(err.Error()))
	}
	for _, r := range set.Reports {
		if err := s.addReport(r); err != nil {
			return nil, err
		}
	}
	for _, m := range s.matrices {
		if !s.room.spend(m.gridSize() * cellCost) {
			return nil, errTooMuch
		}
		if !slices.ContainsFunc(m.Cells, func(c *Cell) bool { return c.Runs > 0 }) {
			s.doubt("no run counts of " + m.Name + " on " + m.System)
		}
	}
	numberNames(s.problems)
	for _, p := range s.problems {
		p.Tests = slices.Sorted(maps.Keys(p.tests))
		for _, m := range p.matrices() {
			// This takes no memory, but the time would grow by the square of a report's size.
			if !s.room.spend(len(s.byName[m].Cells)) {
				return nil, errTooMuch
			}
			for _, c := range s.byName[m].Cells {
				if p.Rate == nil {
					p.Rate = new(rate.Rate)
				}
				*p.Rate = p.Rate.Plus(p.rateIn(m, c))
			}
		}
	}
	return s, nil
}

func (s *side) addReport(r saved.Report) error {
	content, err := r.Decode()
	switch source := display.Safe(r.Source); {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", source, err)
	case content.Probe != nil:
		s.addProbe(source, content.Probe)
	case content.Stress != nil:
		s.addStress(source, content.Stress)
	case content.Why != nil:
		s.addWhy(source, content.Why)
	case content.Shake != nil:
		s.addShake(source, content.Shake)
	default:
		s.addRemoval(source, content.Removal)
	}
	if s.room.left < 0 {
		return errTooMuch
	}
	return nil
}

func (s *side) doubt(text string) {
	text = display.Safe(clip(text, longestLine))
	if !s.doubted[text] && s.room.spend(len(text)+2*entryCost) {
		s.doubted[text] = true
		s.doubts = append(s.doubts, text)
	}
}

// add returns the problem that p is a showing of. The first line of p's Detail
// becomes its Title.
func (s *side) add(source string, p Problem) *Problem {
	p.key = fingerprint(p.key)
	p.family = fingerprint(p.family)
	tests := append([]string{p.Test}, p.Tests...)
	p.Tests = nil
	known := s.byKey[p.key]
	switch {
	case known == nil:
		p.counts = map[stratum]int{}
		p.tests = map[string]bool{}
		known = &p
		if s.room.spend(problemCost + p.keepOnlyWhatIsShown()) {
			s.byKey[p.key] = known
			s.problems = append(s.problems, known)
		}
	case p.isWorseThan(known):
		p.Sources = known.Sources
		p.counts = known.counts
		p.tests = known.tests
		if s.room.spend(p.keepOnlyWhatIsShown()) {
			*known = p
		}
	}
	isNew := len(known.Sources) == 0 || known.Sources[len(known.Sources)-1] != source
	if isNew && s.room.spend(len(source)+entryCost) {
		known.Sources = append(known.Sources, source)
	}
	for _, test := range tests {
		test = display.Safe(clip(test, longestLine))
		if test != "" && !known.tests[test] && s.room.spend(len(test)+2*entryCost) {
			known.tests[test] = true
		}
	}
	return known
}

// isWorseThan compares two showings of one problem.
func (p *Problem) isWorseThan(other *Problem) bool {
	if p.Flake != nil && other.Flake != nil {
		return p.Flake.MarginMS() < other.Flake.MarginMS()
	}
	return p.Severity == finding.Error && other.Severity != finding.Error
}

// keepOnlyWhatIsShown gives p its Title, lets go of the rest of its report, and returns its size.
func (p *Problem) keepOnlyWhatIsShown() (size int) {
	title, detail, _ := strings.Cut(p.Detail, "\n")
	p.Title = strings.TrimSuffix(safeLines(clip(title, longestLine)), "\n")
	p.Detail = safeLines(clip(detail, longestDetail))
	p.Test = display.Safe(clip(p.Test, longestLine))
	p.Name = display.Safe(clip(p.Name, longestLine))
	if f := p.Finding; f != nil {
		for _, stack := range []*[]finding.Frame{&f.Stack, &f.ArmedAt, &f.StartedBy, &f.SpawnedAt} {
			*stack = slices.Clone((*stack)[:min(len(*stack), 1)])
		}
		f.Ancestry = nil
		f.Children = nil
		f.With = nil
		size = len(fmt.Sprint(*f)) + len(f.Command)*entryCost
	}
	if p.Flake != nil {
		size += keepOnlyThePicture(p.Flake)
	}
	for _, frame := range p.Frames {
		size += len(frame.Function) + len(frame.File) + entryCost
	}
	return size + len(p.Title) + len(p.Name) + len(p.Detail) + len(p.Test)
}

// notices has the notes last, since GitHub keeps only the first ten.
func (s *side) notices() []string {
	var covered []string
	for _, sh := range s.shakes {
		covered = append(covered, sh.notice())
	}
	return slices.Concat(covered, s.searches, s.idleNotice(), s.notes)
}

// idleNotice has one line for all the runs that watched nothing, since under Bazel each test is a run.
func (s *side) idleNotice() []string {
	if s.idleCount == 0 {
		return nil
	}
	runs := clip(s.firstIdle, longestLine)
	if s.idleCount > 1 {
		runs += " and " + display.Plural(s.idleCount-1, "other run", "other runs")
	}
	return []string{runs + " watched nothing: the probe saw no removal of a temporary directory"}
}

// safeLines leaves no tab, since each format would show it differently.
func safeLines(text string) string { return display.Lines(strings.ReplaceAll(text, "\t", "    ")) }

// compare marks the problems and matrices of head, and returns the problems that only base has.
func (s *side) compare(base *side) (gone []*Problem) {
	// Those that have not moved are paired first, so that a second fault in the
	// same function counts as new.
	unpaired := map[string][]*Problem{}
	for _, p := range base.problems {
		if s.byKey[p.key] == nil {
			p.Change = Gone // unless it is paired below
			unpaired[p.family] = append(unpaired[p.family], p)
		}
	}
	for _, p := range s.problems {
		if p.incomparable {
			continue
		}
		was := base.byKey[p.key]
		if moved := unpaired[p.family]; was == nil && len(moved) > 0 {
			was = moved[0]
			unpaired[p.family] = moved[1:]
		}
		switch {
		case was == nil:
			p.Change = New
			was = new(Problem) // it showed in no run of base
		case p.Severity == finding.Error && was.Severity != finding.Error:
			p.Change = New // it could not make base fail
		default:
			p.Change = Known
		}
		was.Change = Known
		s.compareMargins(p, was)
		p.Shift = s.shift(p, base, was)
	}
	for _, was := range base.problems {
		if was.Change == Gone {
			was.Shift = s.shift(new(Problem), base, was)
			gone = append(gone, was)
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
