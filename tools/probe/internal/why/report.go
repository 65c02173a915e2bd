package why

import (
	"cmp"
	"fmt"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/explain"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
)

// report sets an answer beside the question's log.
func (q question) report(a search.Answer, project *trials.Project) *flake.Report {
	e := explain.Explainer{Test: q.test, Package: q.pkg.ImportPath, Project: project}
	a.OnlyTest = cmp.Or(q.failed, a.OnlyTest)
	a.Failure = cmp.Or(a.Failure, q.failure)
	r := &flake.Report{
		Schema: finding.Schema, Kind: flake.Kind, Flake: e.Flake(a), Command: q.test.Replace("count vet"), Log: q.log,
		Covered: a.Covered, Notes: q.notes,
	}
	if a.Cure {
		noteCure(r, a, e)
	}
	if a.Moved {
		file, line := search.Where(*q.failure)
		const format = "%s has that message at %s:%d. If the file has not changed since, this is another assertion."
		r.Notes = append(r.Notes, fmt.Sprintf(format, q.log, file, line))
	}
	if a.Reworded {
		r.Notes = append(r.Notes, "no cause gave the very words of "+q.log+", so this may be another failure of the same "+
			"assertion. The log has: "+q.failure.Summary())
	}
	for _, other := range a.Others {
		r.Notes = append(r.Notes, cmp.Or(other.Test, "a run")+" also failed in another way: "+other.Summary())
	}
	return r
}

// noteCure is for a test that always fails. The pause is no cause then, but shows that timing matters.
func noteCure(r *flake.Report, a search.Answer, e explain.Explainer) {
	r.With = flake.Tally{}
	r.Without.Failures = a.Without.Runs - a.Without.Failures
	r.Replay = e.Replay(search.Answer{Trial: search.Trial{Tests: a.Trial.Tests, Shuffle: a.Trial.Shuffle}})
	const format = "timing matters all the same, so look for a missing wait: it passed %d of %d runs of %s"
	r.Notes = append(r.Notes, fmt.Sprintf(format, a.With.Failures, a.With.Runs, e.Replay(a)))
}
