package shake

import (
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// A fakePackage runs tests that are named after what they do.
type fakePackage struct {
	search.Runner
	tests    []string
	shuffles []string
	shaken   map[string]int // how many shaken runs each has finished
}

func (*fakePackage) Left() time.Duration { return time.Hour }
func (*fakePackage) Announce(string)     {}

func (p *fakePackage) Run(trials []search.Trial, _ func(search.Outcome) bool) (outcomes []search.Outcome) {
	for _, t := range trials {
		p.shuffles = append(p.shuffles, t.Shuffle)
		outcomes = append(outcomes, p.run(t))
	}
	return outcomes
}

func (p *fakePackage) run(t search.Trial) search.Outcome {
	o := search.Outcome{Trial: t}
	isShaken := t.Plan.Seed != 0
	o.Record.Listed = slices.DeleteFunc(slices.Clone(p.tests), func(test string) bool { return t.Tests != nil && !slices.Contains(t.Tests, test) })
	for _, test := range o.Record.Listed {
		o.Record.Begun = append(o.Record.Begun, test)
		switch {
		case test == "Parallel":
			o.Record.Running = append(o.Record.Running, test) // it waits for all the others
		case test == "Fails", test == "FailsShaken" && isShaken:
			o.Failures = append(o.Failures, testlog.Failure{Kind: testlog.Error, Test: test + "/sub"})
		case test == "Panics", test == "PanicsShaken" && isShaken:
			o.Failures = append(o.Failures, testlog.Failure{Kind: testlog.Panic, Test: test})
			o.Record.Running = append(o.Record.Running, test)
			return o
		case isShaken:
			p.shaken[test]++
		}
	}
	if isShaken && slices.Contains(o.Record.Running, "Parallel") {
		p.shaken["Parallel"]++
	}
	o.Record.Running, o.Record.Ended, o.Record.Ran = nil, true, true
	return o
}

func TestOneTestHidesNoOther(t *testing.T) {
	p := &fakePackage{tests: []string{"Parallel", "Fails", "Panics", "PanicsShaken", "FailsShaken", "Passes"}, shaken: map[string]int{}}
	u := newSuite(p, setting{runs: 20, seed: 1})
	u.shake()
	var plain, shaken []string
	for _, l := range u.leads {
		if l.isPlain {
			plain = append(plain, l.failure.Test)
		} else {
			shaken = append(shaken, l.failure.Test)
		}
	}
	if !slices.Equal(plain, []string{"Fails/sub", "Panics"}) || !slices.Equal(shaken, []string{"PanicsShaken", "FailsShaken/sub"}) {
		t.Errorf("%v failed plainly, and %v when shaken", plain, shaken)
	}
	if p.shaken["Passes"] != 20 || p.shaken["Parallel"] != 20 || u.coverage().Tests != 6 {
		t.Errorf("the sound tests had %v runs, of %+v", p.shaken, u.coverage())
	}
}

func TestShuffleOffKeepsTheOrder(t *testing.T) {
	p := &fakePackage{tests: []string{"Passes"}, shaken: map[string]int{}}
	newSuite(p, setting{runs: 4, keepOrder: true}).shake()
	if !slices.Equal(p.shuffles, make([]string, 5)) {
		t.Errorf("got %q", p.shuffles)
	}
}
