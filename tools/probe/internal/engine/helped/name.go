package helped

import (
	"cmp"
	"slices"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/cause"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
)

// nameFindings gives the other engine's findings their tests and lines, and drops those that are no fault of the tests.
func (s *story) nameFindings(r *finding.Report) {
	named := r.Findings[:0]
	for _, f := range r.Findings {
		drop := false
		switch {
		case f.PID == 0, f.Goroutine != 0:
		case f.Kind == finding.Race:
			drop = s.nameRace(&f)
		case f.Kind == finding.OpenFile:
			drop = s.nameOpen(&f)
		case f.Kind == finding.Survivor:
			drop = s.nameSurvivor(&f)
		}
		if !drop {
			named = append(named, f)
		}
	}
	r.Findings = named
}

// A start is how a process came to be: the outermost call of the user's that has led to it.
type start struct {
	*helpers.Act
	child *helpers.Child // nil if the call waited for the process
}

// startOf looks for the start of c's process, and notes it in c. It stops at a process that runs tests.
func (s *story) startOf(c *finding.Culprit, pos helpers.Position) (found start, byRunner bool) {
	family := []*finding.Process{&c.Process}
	for i := range c.Ancestry {
		family = append(family, &c.Ancestry[i])
	}
	var started *finding.Process
	for i, p := range family {
		if own := s.ProcessAt(p.PID, pos); own != nil && len(own.Tests) > 0 {
			break
		}
		next := s.startedBy(p.PID, family[i+1:], pos)
		if next.Act != nil && next.Stack.ByRunner {
			byRunner = found.Act == nil
			break
		}
		if next.Act != nil && len(next.Stack.Frames) > 0 {
			found, started = next, p
		}
	}
	if started != nil {
		started.SpawnedAt = found.Stack.Frames
	}
	return found, byRunner
}

// startedBy returns the call that has started one process, if its parent has a helper.
func (s *story) startedBy(pid int, ancestry []*finding.Process, pos helpers.Position) start {
	if child := s.ChildAt(pid, pos); child != nil {
		return start{&child.Act, child}
	}
	began, seen := s.began[pid]
	if !seen || len(ancestry) == 0 {
		return start{}
	}
	return start{Act: lastRun(s.ProcessAt(ancestry[0].PID, began), began)}
}

// lastRun returns the line that a process was at, or nil.
func lastRun(p *helpers.Process, pos helpers.Position) *helpers.Act {
	if p == nil {
		return nil
	}
	i, _ := slices.BinarySearchFunc(p.Runs, pos+1, func(a *helpers.Act, pos helpers.Position) int {
		return cmp.Compare(a.Pos, pos)
	})
	if i == 0 {
		return nil
	}
	return p.Runs[i-1]
}

func setTest(f *finding.Finding, t *helpers.Test) {
	if t != nil {
		f.Test = t.Name
		f.Package = t.Package()
	}
}

// A writer is who has made a write.
type writer struct {
	finding.Culprit
	how      finding.Writer
	test     *helpers.Test
	language finding.Language
	start    start // its Act is nil unless the writer is a child
	byRunner bool
}

func (s *story) writerOf(w *write) writer {
	who := writer{Culprit: s.processOf(w), test: w.Test}
	who.start, who.byRunner = s.startOf(&who.Culprit, w.Pos)
	own := s.ProcessAt(who.PID, w.Pos)
	if own != nil {
		who.language = own.Language
	}
	who.how = w.how(who.language)
	var setOffBy []finding.Frame
	who.Stack, setOffBy = w.Split()
	if who.how == finding.Timer {
		who.ArmedAt = setOffBy
	} else {
		who.StartedBy = setOffBy
	}
	if at := lastRun(own, w.Pos); at != nil && own.Language == finding.Bats {
		who.Stack = at.Stack.Frames // the shell has made it, for a redirection
		who.test = at.Test
	}
	if w.Process != nil && len(w.Process.Tests) == 0 && !w.Stack.ByRunner && len(w.Stack.Frames) > 0 {
		// A runner's child may run the user's code, as a worker does before its first test.
		who.byRunner = who.byRunner && !slices.ContainsFunc(w.Stack.Frames, isUsers)
	}
	who.byRunner = who.byRunner || w.Stack.ByRunner
	if who.start.Act != nil {
		who.how = finding.Child
		who.test = who.start.Test
		who.language = who.start.Process.Language
	}
	return who
}

// how returns the sort of work that has made w, within its process.
func (w *write) how(language finding.Language) finding.Writer {
	if w.Process == nil && w.Background && language == finding.Python {
		return finding.Thread // its native code has made the call
	}
	return cmp.Or(w.Origin.How, finding.Task)
}

func isUsers(f finding.Frame) bool { return !f.InPackages() }

// nameRace reports whether the write is a runner's own, or the log shows that it was in good order.
func (s *story) nameRace(f *finding.Finding) (drop bool) {
	w := s.byCall[f.WriteAt]
	if w == nil {
		return false
	}
	who := s.writerOf(w)
	if who.language == "" {
		return who.byRunner
	}
	if f.Writer == finding.Child && w.Process == nil {
		who.how = finding.Child // even if no helper saw it start
	}
	rm, _ := s.removalBefore(f.Dir, w.landed.Pos+1)
	s.describeRace(f, who.within(w, rm), rm)
	if len(s.removals[f.Dir]) == 0 || f.Outcome == finding.Failed || (rm != nil && s.isLate(w, who, rm)) {
		return who.byRunner
	}
	// The engine cannot tell a timer from a test that has slept, or a removal from the unlink of a program that has the
	// directory open. What is left is a true overlap in the middle of a test, which counts if it can fail that.
	f.Tentative = true
	return who.byRunner || rm == nil || rm.Done < w.Pos
}

// within returns who as the process that makes a removal sees it. A race inside a child is not the child's being late.
func (who writer) within(w *write, rm *helpers.Removal) writer {
	if rm != nil && who.PID == rm.Process.PID {
		who.how = w.how(who.language)
	}
	return who
}

// describeRace fills in who has made a race, and grades it by what is known of its removal, which may be nil.
func (s *story) describeRace(f *finding.Finding, who writer, rm *helpers.Removal) {
	f.Culprit = who.Culprit
	f.Writer = who.how
	f.Language = who.language
	test := who.test
	if rm != nil && (test == nil || (who.how == finding.Thread && rm.Test != nil && s.isUnique(rm.Path))) {
		test = rm.Test // one thread may serve many tests, and each has a directory of its own
	}
	test = cmp.Or(test, s.keeper(f.Path))
	setTest(f, test)
	f.Cause = cause.Key(*f)

	// A worker's exit status says nothing of its tests.
	remover := test
	if rm != nil {
		remover = rm.Test
	}
	failed := s.status != 0 && (remover == nil || remover.Failed)
	if (rm != nil && rm.Failed && rm.Recursive) || f.Forced {
		f.Forced = true
		f.Outcome, f.Severity = finding.Dropped, finding.Warning
		if failed {
			f.Outcome, f.Severity = finding.Failed, finding.Error
		}
	}
	if test != nil {
		f.Tainted = test.Failed && !f.Forced
	}
}

// nameOpen reports whether a runner's own process or call holds the file.
func (s *story) nameOpen(f *finding.Finding) (byRunner bool) {
	own := s.ProcessAt(f.PID, helpers.Never)
	started, byRunner := s.startOf(&f.Culprit, helpers.Never)
	by := started.Act
	if opened := s.opener(f.PID, f.Path); opened != nil {
		by = &opened.Act
		f.Stack = by.Stack.Frames
	}
	if by == nil {
		// Its helper has looked too, and knows which calls are under way and will close their files.
		return byRunner || (own != nil && len(own.Removals) > 0)
	}
	f.Language = by.Process.Language
	setTest(f, by.Test)
	if started.Act != nil {
		setTest(f, started.Test)
	}
	f.Tainted = by.Test != nil && by.Test.Failed
	f.Cause = cause.Key(*f)
	return by.Stack.ByRunner
}

// nameSurvivor reports whether a runner has started the process for itself.
func (s *story) nameSurvivor(f *finding.Finding) (byRunner bool) {
	if child := s.ChildAt(f.PID, helpers.Never); child != nil && len(f.Ancestry) == 0 {
		parent := s.describe(child.Process)
		f.Ancestry = append([]finding.Process{parent.Process}, parent.Ancestry...)
	}
	started, byRunner := s.startOf(&f.Culprit, helpers.Never)
	if started.Act != nil {
		f.Language = started.Process.Language
		setTest(f, started.Test)
	}
	return byRunner
}
