package helped

import (
	"cmp"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/cause"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
)

// openFiles returns those that a program had open when it removed their directory.
func (s *story) openFiles() (findings []finding.Finding) {
	for _, rm := range slices.Concat(s.Removals, s.shellRemovals()) {
		for _, held := range rm.Held {
			if !held.Stack.ByRunner && s.tidiesUp(rm) && (rm.Recursive || !rm.Failed) {
				findings = append(findings, s.openFile(held, rm))
			}
		}
	}
	return findings
}

func (s *story) openFile(held *helpers.Opened, rm *helpers.Removal) finding.Finding {
	f := finding.Finding{
		Kind: finding.OpenFile, Severity: finding.Warning, Dir: rm.Path, Path: held.Path, Op: "open",
		Culprit: s.describe(rm.Process), Language: rm.Process.Language,
	}
	f.Stack = held.Stack.Frames
	test := cmp.Or(held.Test, rm.Test)
	if started, _ := s.startOf(&f.Culprit, rm.Pos); started.Act != nil {
		test = started.Test
	}
	setTest(&f, test)
	f.Tainted = test != nil && test.Failed
	f.Cause = cause.Key(f)
	return f
}

// shellRemovals returns those in which rm has removed a file that its shell had open. The shell
// lists its files after each exec, and again before each rm. Only the engine sees what that removes.
func (s *story) shellRemovals() (removals []*helpers.Removal) {
	for _, held := range s.Opens {
		if !held.Held || held.Process.Language != finding.Bats {
			continue
		}
		line := lastRun(held.Process, held.Pos)
		i := slices.IndexFunc(s.byShells, func(rm shellRemoval) bool {
			return rm.shell == held.Process && helpers.Inside(held.Path, rm.Path) && lastRun(rm.shell, rm.Pos) == line
		})
		if i >= 0 && line != nil {
			opened := s.opener(held.Process.PID, held.Path)
			removals = append(removals, &helpers.Removal{Act: *line, Path: s.byShells[i].Path, Held: []*helpers.Opened{opened}})
		}
	}
	return removals
}

// opener returns the first that is logged of a process's having a file open, or nil.
func (s *story) opener(pid int, path string) *helpers.Opened {
	i := slices.IndexFunc(s.Opens, func(o *helpers.Opened) bool { return o.Process.PID == pid && o.Path == path })
	if i < 0 {
		return nil
	}
	return s.Opens[i]
}
