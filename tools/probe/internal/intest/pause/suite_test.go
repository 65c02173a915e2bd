package pause

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

// runTest runs a test that comes to one place, while that is on, beside a goroutine that runs. It counts the hits and the pauses.
func (p *process) runTest(name string, place *hookapi.Place, times int) (hits, pauses int) {
	p.test++
	p.self = p.test
	p.active = []hookapi.Goroutine{{Addr: 999, State: hookapi.Running}}
	handle := unsafe.Pointer(new(int))
	p.Handle(hookapi.Event{Kind: hookapi.BeginTest, Path: name, Test: handle})
	for ; hits < times && !place.Off; hits++ {
		reply := p.Handle(hookapi.Event{Kind: hookapi.Reach, Place: place})
		place.Off = reply.Off
		if reply.Wait {
			pauses++
		}
	}
	p.Handle(hookapi.Event{Kind: hookapi.EndTest, Test: handle})
	return hits, pauses
}

func TestEachTestOfASuiteHasItsOwnPauses(t *testing.T) {
	p := start(t, Plan{Suite: true, Rules: []Rule{{Site: "a", In: AnyTest, Thin: true}}, Lonely: []string{"TestLonely"}})
	place := &hookapi.Place{Site: "a"}
	firstHits, first := p.runTest("TestFirst", place, 1000)
	lonelyHits, _ := p.runTest("TestLonely", place, 1000)
	_, second := p.runTest("TestSecond", place, 1000)
	if firstHits != turnHits || lonelyHits != 0 || first < thinFirst || second != first {
		t.Errorf("%d hits and %d pauses, then %d hits, then %d pauses", firstHits, first, lonelyHits, second)
	}
}

func TestASurveyFindsTheTestsWithSeveralGoroutines(t *testing.T) {
	p := start(t, Plan{Suite: true, Survey: true})
	p.runTest("TestBeside", &hookapi.Place{Site: "a"}, 1)
	p.runTest("TestLonely", &hookapi.Place{Site: "a"}, 0)
	p.active = nil
	p.at("a")
	p.runTest("TestParallel", &hookapi.Place{Site: "a"}, 0)
	p.Handle(hookapi.Event{Kind: hookapi.Parallel})
	if got := p.record.Crowded; !slices.Equal(got, []string{"TestBeside", "TestParallel"}) {
		t.Errorf("got %v", got)
	}
}

func TestNobodyStandsAsideForNobody(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "a", Thin: true}}})
	if reply := p.at("a"); reply.Wait || len(p.record.Taken) != 1 {
		t.Errorf("got %+v", reply)
	}
}

func TestTheSeedRanksThoseThatStandAside(t *testing.T) {
	orders := map[string]bool{}
	for seed := range uint64(20) {
		p := start(t, Plan{Seed: seed, Rules: []Rule{{Site: "go:a", Thin: true}, {Site: "go:b", Thin: true}}})
		for i, site := range []string{"go:a", "go:b"} {
			p.Handle(hookapi.Event{Kind: hookapi.Start, Place: &hookapi.Place{Site: site}, Handle: uintptr(10 + i)})
		}
		p.pass(ms)
		orders[fmt.Sprint(p.released)] = true
	}
	if !reflect.DeepEqual(orders, map[string]bool{"[10 11]": true, "[11 10]": true}) {
		t.Errorf("they went on in the orders %v", orders)
	}
}

func TestAThinRuleStarvesNoArm(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "case:b", Thin: true}}})
	taken := 0
	for range 100 {
		taken += p.Handle(hookapi.Event{Kind: hookapi.Contest, Place: &hookapi.Place{Arms: "case:a\ncase:b"}, Ready: 0b11}).Arm
	}
	if taken != thinContests {
		t.Errorf("it was taken %d times", taken)
	}
}

func TestASeedAlonePicksSomePlaces(t *testing.T) {
	t.Setenv(Variable, "")
	t.Setenv(SeedVariable, "3")
	session, ok := Enter()
	p := start(t, session.Plan)
	on := 0
	for i := range 800 {
		if !p.at(fmt.Sprint("a.go:", i)).Off {
			on++
		}
	}
	if !ok || on < 50 || on > 150 {
		t.Errorf("%d places of 800 are on", on)
	}
}

func TestADeadlockEndsTheRun(t *testing.T) {
	alarm := hookapi.Timer{Addr: 7, Callback: reflect.ValueOf((*testing.M).Run).Pointer()}
	for name, tt := range map[string]struct {
		timers []hookapi.Timer
		active []hookapi.Goroutine
		fired  uintptr
	}{
		"all are blocked":    {timers: []hookapi.Timer{alarm}, fired: 7},
		"one sleeps":         {timers: []hookapi.Timer{alarm, {Sleep: true}}},
		"one is in the call": {timers: []hookapi.Timer{alarm}, active: []hookapi.Goroutine{{State: hookapi.InSyscall}}},
	} {
		p := start(t, Plan{Deadlocks: true})
		p.timers, p.active = tt.timers, tt.active
		p.Handle(hookapi.Event{Kind: hookapi.Listed})
		p.pass(time.Second)
		if p.fired != tt.fired || p.record.Deadlocked != (tt.fired != 0) {
			t.Errorf("%s: it fired %d", name, p.fired)
		}
	}
}
