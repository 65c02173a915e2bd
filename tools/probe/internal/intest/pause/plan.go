// Package pause is the part of probe why and probe shake that runs inside a Go test. It pauses goroutines
// at the places that a [Plan] names, and saves a [Record] of what it saw.
//
// It is compiled into package testing, within the bounds that package inject describes.
package pause

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
)

// SeedVariable, where there is no plan, asks for one shaken run with that seed. It saves no record.
const SeedVariable = "AFTERCLOSE_SHAKE"

// Density returns in how many places one stands aside, in the so-manieth run.
// Many pauses can undo each other, and few can miss the place, so each density wins somewhere.
func Density(run uint64) (oneIn int) { return [Densities]int{8, 2, 32}[run%Densities] }

// Densities is how many there are.
const Densities = 3

// Variable names the folder that has the plan, and takes the records.
const Variable = "AFTERCLOSE_PAUSES"

// A site is a package's import path, a file and a line, such as "example.com/oven/oven.go:29".
// The second place on one line has "#2" after that. These prefixes make sites of other sorts.
const (
	GoPrefix    = "go:"    // the start of the goroutine that this go statement makes
	CasePrefix  = "case:"  // no pause: a select takes this arm, if several are ready
	StartPrefix = "start:" // with a program's name in place of the file: the start of that child
	ExitPrefix  = "exit:"  // likewise, its exit after a signal
)

// Split returns the prefix of a site, or "", and the rest.
func Split(site string) (prefix, rest string) {
	for _, prefix := range []string{GoPrefix, CasePrefix, StartPrefix, ExitPrefix} {
		if rest, ok := strings.CutPrefix(site, prefix); ok {
			return prefix, rest
		}
	}
	return "", site
}

// AnyTest, in a suite, is the sort of each test's own goroutine. No function has this name.
const AnyTest = "a test"

// A Rule asks for a pause.
type Rule struct {
	Site string
	In   string        // only in goroutines whose outermost function is this; "" for all
	Hit  int           // only the so-manieth time that one of those comes there; 0 for every time
	For  time.Duration // 0 stands aside: it waits only until every other goroutine is blocked
	Thin bool          // at the first few hits, and at ever fewer later ones, which the seed picks
}

// A Plan is what the probe asks of one run.
type Plan struct {
	Rules  []Rule
	Seed   uint64
	OneCPU bool
	Survey bool // note every place that is reached, and every select that has a choice

	// Suite says that the run is of many tests. A thin rule then counts the hits of each top-level test apart.
	Suite bool
	// Lonely lists the tests of a suite that have only one goroutine at work. Their places are left off.
	Lonely []string
	// OneIn, unless it is 0, gives one in so many places a thin rule, as the seed picks.
	OneIn     int
	Only      []string // unless it is empty, the top-level tests that may run
	Deadlocks bool     // end the run as soon as nothing can happen in it any more
	Census    census.Manner
}

const (
	planFile = "plan"
	// nestedSuffix is added to the Variable for a test's children. It names the same folder.
	nestedSuffix = "/."
)

// Write saves a plan in a folder.
func (p Plan) Write(dir string) error {
	return os.WriteFile(filepath.Join(dir, planFile), encode(&p), 0o644)
}

// A Session is one process's part in a run.
type Session struct {
	Plan    Plan
	Dir     string
	InChild bool // a test has started this process
}

// Enter reads the plan that the environment names, and tells this process's children that they are such.
func Enter() (s Session, ok bool) {
	s.Dir, s.InChild = strings.CutSuffix(os.Getenv(Variable), nestedSuffix)
	if s.Dir == "" {
		seed, err := strconv.ParseUint(os.Getenv(SeedVariable), 10, 64)
		s.Plan = Plan{Seed: seed, Suite: true, OneIn: Density(seed)}
		return s, err == nil
	}
	data, err := os.ReadFile(filepath.Join(s.Dir, planFile))
	if err != nil || decode(data, &s.Plan) != nil {
		return s, false // the probe has gone
	}
	if s.InChild { // a helper chooses its own tests, and may well idle
		s.Plan.Only = nil
		s.Plan.Deadlocks = false
		s.Plan.Census = census.Off
	}
	_ = os.Setenv(Variable, s.Dir+nestedSuffix) // the name and the value are valid
	return s, true
}
