package grade

import (
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// brokenRace returns a race that broke a test's own cleanup, after which the test failed.
func brokenRace() *policy.Race {
	p := new(trace.Process)
	test := trace.Actor{Process: p, Goroutine: trace.Goroutine{ID: 1}, Test: &trace.Test{Name: "TestA", Failed: true}}
	test.Stack = &trace.Stack{Context: trace.Cleanup}
	writer := trace.Actor{Process: p, Goroutine: trace.Goroutine{ID: 2}}
	return &policy.Race{
		Removal: &policy.Removal{Dir: "/d", Temp: trace.UniqueTemp, Maker: test, Owner: test, By: trace.Call{Actor: test}},
		Write:   trace.Call{Actor: writer, Path: "/d/f"}, Head: p, Broke: &trace.Call{Actor: test},
	}
}

func TestEvidenceOfARace(t *testing.T) {
	type evidence struct {
		outcome                      finding.Outcome
		tainted, tentative, leftover bool
	}
	ordinary := func(r *policy.Race) { r.Removal.Temp, r.Broke = trace.NotTemp, nil }
	for _, tt := range []struct {
		name   string
		change func(*policy.Race)
		want   evidence
	}{
		{"forced", func(*policy.Race) {}, evidence{outcome: finding.Failed, leftover: true}},
		{"an older directory", func(r *policy.Race) { r.Removal.Adopted = true }, evidence{outcome: finding.Failed}},
		{"after a failure", func(r *policy.Race) { r.Removal.Failed = true },
			evidence{outcome: finding.Dropped, tainted: true, leftover: true}},
		{"in a TestMain that failed", func(r *policy.Race) { r.Removal.Owner.Test, r.Broke = nil, nil },
			evidence{outcome: finding.Succeeded, tainted: true}},
		{"an ordinary directory", ordinary, evidence{outcome: finding.Succeeded}},
		{"one removed half-way", func(r *policy.Race) { ordinary(r); r.Removal.By.Stack = nil },
			evidence{outcome: finding.Succeeded, tentative: true}},
		{"one made again", func(r *policy.Race) { ordinary(r); r.Write.Path = "/d" },
			evidence{outcome: finding.Succeeded, tentative: true}},
	} {
		race := brokenRace()
		tt.change(race)
		f := Race(race, false)
		if got := (evidence{f.Outcome, f.Tainted, f.Tentative, f.Leftover != ""}); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}

func TestWhichTestAnActorBelongsTo(t *testing.T) {
	p, a, b := new(trace.Process), &trace.Test{Name: "TestA"}, &trace.Test{Name: "TestB"}
	for want, actor := range map[string]trace.Actor{
		"":           {Process: p},
		"TestA":      {Process: p, Test: a, For: b},
		"TestA/spec": {Process: p, For: a, Spec: "spec"},
		"TestB":      {Process: &trace.Process{StartedBy: trace.Actor{Process: p, For: b}}},
	} {
		if got := TestOf(actor); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWriteBehindAMutexIsNotedOnceForEachPlace(t *testing.T) {
	var notes []finding.Doubt
	note := func(path, functions string) {
		writer := trace.Actor{Process: new(trace.Process), Stack: &trace.Stack{Frames: framesOf(functions)}}
		finding.AddOnce(&notes, Hidden(trace.Call{Actor: writer, Path: path}))
	}
	note("/first-run/file", "hub.save hub.flush")
	note("/second-run/file", "hub.save hub.flush")
	note("/second-run/other", "hub.save hub.rotate")
	if len(notes) != 2 || notes[1].Stack[1].Function != "hub.rotate" {
		t.Errorf("the notes are %+v", notes)
	}
}
