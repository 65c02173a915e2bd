package leak

import (
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/census"
)

type left = []finding.Leftover

func staying(test string, pass int) finding.Leftover {
	f := finding.Finding{Kind: finding.Leak, Op: finding.LeakedGoroutine, Test: test, Cause: "worker"}
	return finding.Leftover{Finding: f, Pass: pass, Stays: true, Origin: test, Took: time.Duration(len(test)) * time.Second}
}

func TestWhatIsALeak(t *testing.T) {
	first, second := staying("TestA", 1), staying("TestA", 2)
	unreachable, moving, movingAgain := first, first, second
	unreachable.Unreachable = true
	moving.Stays, movingAgain.Stays = false, false
	awaitsTimer := moving
	moving.NeedsPatience = true
	for name, tt := range map[string]struct {
		left, again left
		cannot      bool // run twice
		manner      census.Manner
		want        string
	}{
		"out of reach":             {left: left{unreachable}, want: "leak"},
		"left under -count=2":      {left: left{first, second}, cannot: true, manner: census.Quick, want: "leak"},
		"left anew":                {left: left{staying("TestLonger", 1), first}, again: left{first, second}, manner: census.Quick, want: "leak"},
		"started once":             {left: left{first}, again: left{first}, manner: census.Quick},
		"a pool that has grown":    {left: left{first, staying("TestLonger", 1)}, again: left{first, first}, manner: census.Quick},
		"started in its place":     {left: left{first}, again: left{second}, manner: census.Quick},
		"left only at times":       {left: left{first}, manner: census.Quick, want: "note"},
		"behind a deadline":        {left: left{awaitsTimer}, want: "note"},
		"left anew, beside timers": {left: left{first}, again: left{moving, movingAgain}, manner: census.Quick, want: "leak"},
		"on its way out":           {left: left{moving}, manner: census.Patient},
		"slow on its way out":      {left: left{moving}, again: left{moving, movingAgain}, manner: census.Patient, want: "note"},
		"a loop that goes on":      {left: left{moving}, again: left{first, second}, manner: census.Patient, want: "leak"},
		"no second run":            {left: left{first}, cannot: true, manner: census.Quick, want: "note"},
		"the same, but two tests":  {left: left{first, staying("TestLonger", 1)}, cannot: true, manner: census.Quick, want: "leak"},
	} {
		var asked census.Manner
		v := Judge{Repeat: func(r Repeat) (left, bool) {
			asked = r.Manner
			if !slices.Equal(r.Tests, []string{"TestA"}) {
				t.Errorf("%s: it runs %v again", name, r.Tests)
			}
			return tt.again, !tt.cannot
		}}.Decide(tt.left)
		if (len(v.Leaks) > 0) != (tt.want == "leak") || (len(v.Notes) > 0) != (tt.want == "note") || asked != tt.manner {
			t.Errorf("%s: got %+v, after a run of manner %d", name, v, asked)
		}
	}
}

func TestOneTestThatCannotRunTwiceHidesNoOther(t *testing.T) {
	once := staying("TestOnce", 1)
	once.Cause = "another"
	v := Judge{Repeat: func(r Repeat) (left, bool) {
		return left{staying("TestA", 1), staying("TestA", 2)}, !slices.Contains(r.Tests, "TestOnce")
	}}.Decide(left{staying("TestA", 1), once})
	if len(v.Leaks) != 1 || v.Leaks[0].Test != "TestA" || len(v.Notes) != 1 {
		t.Errorf("got %+v", v)
	}
}

func TestAKnownLeakNeedsNoSecondRun(t *testing.T) {
	if v := (Judge{Known: func(finding.Finding) bool { return true }}).Decide(left{staying("TestA", 1)}); len(v.Leaks) != 1 {
		t.Errorf("got %+v", v)
	}
}

func TestOneCauseIsOneFinding(t *testing.T) {
	leak := func(op, cause, test, line string) finding.Leftover {
		l := staying(test, 1)
		l.Op, l.Cause, l.Origin, l.Unreachable, l.AwaitsIO = op, cause, test+line, true, cause == "accept"
		l.StartedBy = []finding.Frame{{Function: cause}}
		return l
	}
	merged := Merge(Judge{}.Decide(left{
		leak("listener", "listen", "TestA", "1"), leak("goroutine", "accept", "TestA", "2"),
		leak("goroutine", "sweep", "TestA", "3"), leak("goroutine", "watch", "TestA", "3"),
		leak("listener", "listen", "TestB", "1"), leak("connection", "dial", "TestC", "1"),
	}).Leaks)
	var got []string
	for _, f := range merged {
		name := f.Test
		for _, start := range append(f.StartedBy, f.With...) {
			name += " " + start.Function
		}
		got = append(got, name)
	}
	if want := []string{"TestA accept listen", "TestA sweep watch", "TestB listen", "TestC dial"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
