package finding

// This file leaves one finding for each cause.

import (
	"cmp"
	"fmt"
	"slices"
)

// DropOpenByLateWrites drops each open file that a late write accounts for. Such a write
// has its file open for a moment, and one run can meet that moment where another holds the write.
func (r *Report) DropOpenByLateWrites() {
	type write struct{ test, path, stack string }
	late := map[write]bool{}
	for _, f := range r.Findings {
		if f.Kind == Race && !f.Tentative {
			late[write{test: f.Test, path: below(f.Dir, f.Path)}] = true
			late[write{test: f.Test, stack: fmt.Sprint(f.Stack)}] = true
		}
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		switch {
		case f.Kind != OpenFile, f.Forced:
			return false
		case len(f.Stack) == 0: // the opener is not known
			return late[write{test: f.Test, path: below(f.Dir, f.Path)}]
		}
		return late[write{test: f.Test, stack: fmt.Sprint(f.Stack)}]
	})
}

// Finish merges findings by cause, drops those that ignore covers, puts errors
// first and sets the verdict.
func (r *Report) Finish(ignore Ignore) {
	type cause struct {
		kind Kind
		key  string
	}
	index := map[cause]int{}
	merged := []Finding{}
	for _, f := range r.Findings {
		if ignore.Covers(f.Path, f.Culprit) {
			continue
		}
		f.Count = max(f.Count, 1)
		f.Tests = []string{f.Test}
		i, seen := index[cause{f.Kind, f.Cause}]
		if !seen {
			index[cause{f.Kind, f.Cause}] = len(merged)
			merged = append(merged, f)
			continue
		}
		merged[i].Count += f.Count
		merged[i].noteOtherLeak(f)
		merged[i].Tests = append(merged[i].Tests, f.Test)
		if f.Outweighs(merged[i]) {
			f.Count = merged[i].Count
			f.Tests = merged[i].Tests
			merged[i] = f
		}
	}
	for i := range merged {
		merged[i].Tests = severalTests(merged[i].Tests)
	}
	slices.SortStableFunc(merged, func(a, b Finding) int { return cmp.Compare(b.weight(), a.weight()) })
	r.Schema = Schema
	r.Findings = merged
	switch {
	case len(r.Findings) > 0:
		r.Verdict = Findings
	case len(r.Doubts) > 0:
		r.Verdict = Inconclusive
	default:
		r.Verdict = Clean
	}
}

// noteOtherLeak names the line that has started another leak of f's cause.
func (f *Finding) noteOtherLeak(other Finding) {
	if f.Kind != Leak {
		return
	}
	start := cmp.Or(other.FramesToChange()...)
	if start != cmp.Or(f.FramesToChange()...) && !slices.Contains(f.With, start) {
		f.With = append(f.With, start)
	}
}

// severalTests sorts names and drops repeats. It returns nil if fewer than two are left.
func severalTests(names []string) []string {
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	if len(names) < 2 {
		return nil
	}
	return names
}

// Outweighs reports whether f is graver than other.
func (f *Finding) Outweighs(other Finding) bool { return f.weight() > other.weight() }

func (f *Finding) weight() (w int) {
	for _, counts := range []bool{f.Severity == Error, f.Forced, f.Kind == Race} {
		w *= 2
		if counts {
			w++
		}
	}
	return w
}
