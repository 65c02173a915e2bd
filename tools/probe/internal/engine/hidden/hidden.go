// Package hidden keeps the probe from failing a correct test. The run that the user sees
// is gentle, and only names suspects. Those are then run again out of sight, where a
// delay can add a finding but never a failure:
//
//  1. With the delays of a mode, but sparing each removal. A test that passes has taken
//     none of its paths for failure, so what is found in it is true.
//  2. If something was found, once more to force it. The run before is the control.
//
// The late mode comes first. The early one follows for the tests that it may suit.
package hidden

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

// An Order describes one hidden run.
type Order struct {
	Args   []string
	Kept   *finding.Binary // the test binary in Args, unless they are the user's own command
	Limits policy.Limits
	Traps  bool          // it needs the syscall engine
	Limit  time.Duration // after which it is ended

	// As in engine.Config.
	Only     map[string][]string
	Picked   map[string][]string
	Patience time.Duration
	Journal  agent.Journal
	Census   census.Manner
}

// Engine runs a command gently, and then its suspects out of sight.
type Engine struct {
	First engine.Engine
	// Hidden carries out an order. Several calls may be under way at once.
	Hidden func(context.Context, Order) (*finding.Report, error)
	// Announce, if set, is told of each set of hidden runs. A whole command is 0 tests.
	Announce func(tests int, forcing bool)
	Known    func(finding.Finding) bool // such a finding is not forced
	Traps    bool                       // the syscall engine can be used
	Flags    []string                   // the probe's own, for a replay
}

// A search is the hidden runs that follow one first run.
type search struct {
	Engine
	ctx     context.Context // ends with a signal
	config  engine.Config
	report  *finding.Report // of the first run, which the others add to
	elapsed time.Duration   // in it
	// first says what became of each test in it. A command that cannot
	// be told to run single tests is whole, and has one test with no name.
	first map[finding.TestID]finding.Test
	whole bool

	journal agent.Journal
	ran     map[finding.TestID]bool // those that have had a turn
	faulty  map[site]bool           // the code of the tests that have shown a new fault
}

// Run implements [engine.Engine].
func (e Engine) Run(config engine.Config) (*finding.Report, error) {
	gentle := config
	gentle.Limits.Mode = policy.Gentle
	gentle.Limits.Spare = true
	if config.GoTest != nil {
		keep, err := scratch.New(os.TempDir())
		if err != nil {
			return nil, err
		}
		defer keep.Remove() //nolint:errcheck // the next run tries again
		gentle.Keep = keep.Path
	}
	start := time.Now()
	r, err := e.First.Run(gentle)
	if err != nil || r.Interrupted {
		return r, err
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	go cancelAtSignal(ctx, cancel, config.Signals)
	s := &search{
		Engine: e, ctx: ctx, config: config, report: r, elapsed: time.Since(start),
		ran: map[finding.TestID]bool{}, faulty: map[site]bool{},
	}
	err = s.run()
	if sig, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		r.Interrupted = true
		r.CutShortBy = sig.signal
		s.doubt("the hidden runs were cut short, so not every suspect was checked")
	}
	return r, err
}

type signalled struct{ signal os.Signal }

func (s signalled) Error() string { return fmt.Sprint(s.signal) }

func cancelAtSignal(ctx context.Context, cancel func(error), signals <-chan engine.Signal) {
	for {
		select {
		case sig := <-signals:
			if sig.Final {
				cancel(signalled{sig.Signal})
			}
		case <-ctx.Done():
			return
		}
	}
}

func (s *search) run() error {
	budget := max(s.elapsed/budgetShare, leastBudget)
	chosen, rest := choose(s.suspects(), budget)
	if len(chosen) > 0 && !s.whole && !s.canPickTests() {
		s.doubt("some tests need longer delays to be checked, and only the command knows how to run them\n" +
			"Give probe the go test itself, or run it with --force late.")
		return nil
	}
	if len(chosen)+len(s.report.Leftovers) > 0 {
		journal, err := s.beginJournal()
		if err != nil {
			return fmt.Errorf("cannot prepare the hidden runs: %w", err)
		}
		defer journal.Remove() //nolint:errcheck // the next run tries again
	}
	s.judgeLeaks()
	faulty, spoiled := s.check(chosen)
	// A finding lists all the tests that it shows in.
	more := alike(rest, faulty)
	_, alsoSpoiled := s.check(more)
	spoiled = s.widen(append(spoiled, alsoSpoiled...), budget*widenFactor)
	for _, t := range spoiled {
		s.noteSpoiled(t.TestID)
	}
	if left := len(rest) - len(more); left > 0 {
		s.note(display.Plural(left, "test was", "tests were") + " checked only with short delays, to save time\n" +
			"Each has no sign of a fault, or shares it with a test that was run again. " +
			"--force late delays all alike.")
	}
	return nil
}

func (s *search) canPickTests() bool {
	return s.config.GoTest != nil || s.config.TestBinary || s.report.Picks
}

// beginJournal takes the project to be the working directory and those of the packages.
func (s *search) beginJournal() (*scratch.Dir, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	project := []string{"."}
	for _, binary := range s.report.Binaries {
		project = append(project, binary.Dir)
	}
	project[0], _ = os.Getwd() // without it, less may be changed
	if s.report.Picks {
		project[0] = packageRoot(project[0])
	}
	s.journal = agent.Journal(dir.Path)
	return dir, s.journal.Begin(project)
}

// packageRoot returns the nearest folder around dir that has a package.json, or else dir.
// Runners keep their results there.
func packageRoot(dir string) string {
	home, _ := os.UserHomeDir() // which is no project, even with a stray package.json
	for root := dir; root != home && root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "package.json")); err == nil {
			return root
		}
	}
	return dir
}

// suspects returns the tests that have leads.
func (s *search) suspects() (tests []finding.Test) {
	r := s.report
	s.whole = len(r.Tests) == 0
	tests = r.Tests
	if s.whole {
		tests = []finding.Test{{Failed: r.Status != 0}}
		if r.Suspect {
			tests[0].Leads = []finding.Lead{{Unseen: true}}
		}
	}
	s.first = map[finding.TestID]finding.Test{}
	for _, t := range tests {
		s.first[t.TestID] = t
	}
	for i, t := range tests {
		tests[i].Leads = slices.DeleteFunc(slices.Clone(t.Leads), func(lead finding.Lead) bool {
			return (lead.Unseen && !s.Traps) || s.config.Ignore.CoversTest(t.Name)
		})
	}
	return tests
}

// testOf returns the Go test of a finding, whose own may go on to name a spec.
func (s *search) testOf(f finding.Finding) finding.TestID {
	if s.whole {
		return finding.TestID{}
	}
	id := finding.TestID{Package: f.Package, Name: f.Test}
	for {
		if _, known := s.first[id]; known || id.Name == "" {
			return id
		}
		id.Name = id.Name[:max(strings.LastIndexByte(id.Name, '/'), 0)]
	}
}

func (s *search) topOf(id finding.TestID) finding.TestID {
	if !s.report.Picks { // or else a slash is part of the name
		id.Name, _, _ = strings.Cut(id.Name, "/")
	}
	return id
}

// related reports whether two tests are the same, or one runs the other. TestMain runs them all.
func related(a, b finding.TestID) bool {
	nested := strings.HasPrefix(a.Name+"/", b.Name+"/") || strings.HasPrefix(b.Name+"/", a.Name+"/")
	return a.Package == b.Package && (nested || b.Name == "")
}
