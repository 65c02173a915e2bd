package shake

// This file says what each shaken run does. It goes by the seed and by the names of the
// places, and not by their order, which differs from one run to the next.

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
)

// A spot is a place, as one sort of goroutine comes to it.
type spot struct{ site, goroutine string }

// A survey is what the runs so far have come to.
type survey struct {
	tried   map[spot]bool       // all that were reached, and whether each has had a pause
	selects map[string][]string // the arms that were ready together, by the first of them
}

func newSurvey() survey { return survey{map[spot]bool{}, map[string][]string{}} }

func (s survey) learn(record pause.Record) {
	for _, v := range record.Visits {
		// To make a child process late takes time.
		if prefix, _ := pause.Split(v.Site); prefix != pause.StartPrefix && prefix != pause.ExitPrefix {
			at := spot{v.Site, v.Goroutine}
			if _, known := s.tried[at]; !known {
				s.tried[at] = false
			}
		}
	}
	for _, taken := range record.Taken {
		if prefix, _ := pause.Split(taken.Rule.Site); prefix != pause.CasePrefix {
			s.tried[spot{taken.Rule.Site, taken.Rule.In}] = true
		}
	}
	for _, choice := range record.Choices {
		arms := append([]string{choice.Taken}, choice.Others...)
		slices.Sort(arms)
		s.selects[arms[0]] = arms
	}
}

// places counts those that were reached, and those of them at which some goroutine has paused.
func (s survey) places() (reached, tried int) {
	sites := map[string]bool{}
	for at, wasTried := range s.tried {
		if wasTried && !sites[at.site] {
			tried++
		}
		sites[at.site] = sites[at.site] || wasTried
	}
	return len(sites), tried
}

// round is how many runs are planned at once, and so may go side by side. The first gives every place its turn.
const round = 7

// plan returns the so-manieth shaken run.
func (s survey) plan(seed uint64, run int) search.Trial {
	own := mix(seed, uint64(run))
	plan := pause.Plan{
		Seed: own, Suite: true,
		// On one processor the pauses are shortest, and the order is the same each time. Some faults need several.
		OneCPU: run%4 != 2,
		// Pauses open paths that a plain run does not take.
		Survey: run%round == 1,
	}
	for at, wasTried := range s.tried {
		isFavoured := run >= round && !wasTried && hash(own, at)%2 == 0
		if isFavoured || hasTurn(seed, run, at) {
			plan.Rules = append(plan.Rules, pause.Rule{Site: at.site, In: at.goroutine, Thin: true})
		}
	}
	slices.SortFunc(plan.Rules, func(a, b pause.Rule) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.In, b.In))
	})
	// Go picks an arm at random, and so seldom the same one many times in a row.
	for _, first := range slices.Sorted(maps.Keys(s.selects)) {
		arms := s.selects[first]
		if pick := hash(own, spot{site: first}) % uint64(2*len(arms)); pick < uint64(len(arms)) {
			plan.Rules = append(plan.Rules, pause.Rule{Site: arms[pick], Thin: true})
		}
	}
	t := search.Trial{Plan: plan}
	if run%2 == 1 {
		const mostSeeds = 1_000_000 // it goes in a replay
		t.Shuffle = strconv.FormatUint(own%mostSeeds, 10)
	}
	return t
}

// hasTurn deals the places out among the runs of one density, so that each has had a turn before any has two.
func hasTurn(seed uint64, run int, at spot) bool {
	oneIn := uint64(pause.Density(uint64(run)))
	turn := uint64(run / pause.Densities)
	deal := mix(mix(seed, oneIn), turn/oneIn)
	return hash(deal, at)%oneIn == turn%oneIn
}

func mix(a, b uint64) uint64 { return trace.Mix(trace.Mix(trace.Mix(1, a), b), 1) }

func hash(seed uint64, at spot) uint64 {
	return mix(trace.MixText(trace.MixText(seed, at.site), at.goroutine), seed)
}
