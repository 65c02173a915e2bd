package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// A shakeID is equal for the shards of one probe shake. It leaves out the seed, which each may choose for itself.
type shakeID struct {
	arguments string // a fingerprint
	shards    int    // 0 if it was not split
}

// A shake is what the reports of one probe shake have covered.
type shake struct {
	name    string
	shards  int
	have    map[int]bool // by shard
	reports int
	covered flake.Shaking
}

func (s *side) addShake(source string, r *flake.Shaken) {
	for _, flakes := range [][]flake.Flake{r.Failed, r.Flakes} {
		for _, f := range flakes {
			s.addFlake(source, f, (*flake.Flake).Text)
		}
	}
	s.addFindings(source, r.Findings)
	for _, note := range r.Notes {
		s.note("probe shake: " + note)
	}
	if r.Covered.Interrupted {
		s.doubt(source + ": probe shake was interrupted")
	}
	for _, pkg := range r.Unchecked {
		s.doubt(source + ": probe shake could not check " + pkg)
	}
	sh := s.shakeOf(r)
	s.room.spend(entryCost)
	sh.have[r.Shard] = true
	sh.reports++
	sh.covered.Add(r.Covered)
}

func (s *side) shakeOf(r *flake.Shaken) *shake {
	arguments := r.Command[min(len(r.Command), 1):] // the path of go differs between machines
	id := shakeID{fingerprint(fmt.Sprintf("%q", arguments)), r.Shards}
	if s.byShake[id] == nil {
		name := "probe shake " + display.Safe(clip(commandName(r.Command), longestLine))
		s.room.spend(problemCost + len(name))
		s.byShake[id] = &shake{name: name, shards: r.Shards, have: map[int]bool{}}
		s.shakes = append(s.shakes, s.byShake[id])
	}
	return s.byShake[id]
}

// note keeps a text once, though every shard may have it.
func (s *side) note(text string) {
	text = display.Safe(clip(text, longestLine))
	if !s.noted[text] && s.room.spend(len(text)+2*entryCost) {
		s.noted[text] = true
		s.notes = append(s.notes, text)
	}
}

// notice keeps a clean shake from passing for one that checked nothing, and the other way round.
func (sh *shake) notice() string {
	line := sh.name
	if sh.shards > 0 {
		line += ", " + sh.nameShards(sh.present())
	}
	line += ": " + sh.covered.String()
	// A report has only counts, so a package that two shards share cannot be told from two packages.
	if sh.reports > 1 && sh.covered.Tests > 0 {
		line += fmt.Sprintf("; that is the sum of %d reports, so what they share counts more than once", sh.reports)
	}
	return line
}

func (s *side) doubtMissingShards() {
	for _, sh := range s.shakes {
		if missing := sh.missing(); len(missing) > 0 {
			s.doubt(sh.name + ": there is no report of " + sh.nameShards(missing))
		}
	}
}

// A span is the shards from first to last. With these, the work does not grow with the number that a report claims.
type span struct{ first, last int }

func (sh *shake) present() (spans []span) {
	for _, shard := range slices.Sorted(maps.Keys(sh.have)) {
		if end := len(spans) - 1; end >= 0 && spans[end].last == shard-1 {
			spans[end].last = shard
		} else {
			spans = append(spans, span{shard, shard})
		}
	}
	return spans
}

func (sh *shake) missing() (spans []span) {
	last := 0
	for _, present := range sh.present() {
		if present.first-last > 1 {
			spans = append(spans, span{last + 1, present.first - 1})
		}
		last = present.last
	}
	if last < sh.shards {
		spans = append(spans, span{last + 1, sh.shards})
	}
	return spans
}

// nameShards returns words such as "shards 1, 3-5 of 7".
func (sh *shake) nameShards(spans []span) string {
	if len(spans) == 1 && spans[0].first == spans[0].last {
		return fmt.Sprintf("shard %d of %d", spans[0].first, sh.shards)
	}
	var parts []string
	for _, s := range spans {
		if s.first == s.last {
			parts = append(parts, fmt.Sprint(s.first))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", s.first, s.last))
		}
	}
	return fmt.Sprintf("shards %s of %d", clip(strings.Join(parts, ", "), longestLine), sh.shards)
}
