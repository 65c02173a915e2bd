package pause

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const ms = time.Millisecond

// A process stands in for the runtime, with a clock that the test moves.
type process struct {
	*Engine
	clock    time.Duration
	self     uint64
	active   []hookapi.Goroutine
	released []uint64
	test     uint64 // that the goroutine in hand works for
	timers   []hookapi.Timer
	fired    uintptr
}

func start(t *testing.T, plan Plan) *process {
	p := &process{clock: time.Second, self: 1}
	p.Engine = New(Session{Plan: plan, Dir: t.TempDir()}, hookapi.Runtime{
		Now: func() int64 { return int64(p.clock) },
		Self: func() hookapi.Goroutine {
			return hookapi.Goroutine{ID: p.self, Addr: p.self, Foreground: p.self == p.test, Lineage: hookapi.Lineage{Test: p.test}}
		},
		Callers: func([]uintptr) int { return 0 },
		Goroutines: func(visit func(hookapi.Goroutine)) {
			for _, g := range p.active {
				visit(g)
			}
		},
		Timers:   func([]hookapi.Timer, int64) []hookapi.Timer { return p.timers },
		Fire:     func(timer uintptr) { p.fired = timer },
		SwitchOn: func(place *hookapi.Place) { place.Off = false },
		AwaitsIO: func() bool { return false },
		Firing:   func() bool { return false },
		Release:  func(addr uint64) { p.released = append(p.released, addr) },
	})
	return p
}

func (p *process) at(site string) hookapi.Reply {
	return p.Handle(hookapi.Event{Kind: hookapi.Reach, Place: &hookapi.Place{Site: site}})
}

// pass moves the clock on in steps, with a tick after each.
func (p *process) pass(d time.Duration) (reply hookapi.Reply) {
	const step = 50 * time.Microsecond
	for range d / step {
		p.clock += step
		reply = p.Handle(hookapi.Event{Kind: hookapi.Tick})
	}
	return reply
}

func (p *process) wantReleased(t *testing.T, want ...uint64) {
	t.Helper()
	if !slices.Equal(p.released, want) {
		t.Errorf("released %v, want %v", p.released, want)
	}
}

func TestWhichHitsPause(t *testing.T) {
	for _, tt := range []struct {
		rule   Rule
		paused []int
		off    int // the hit after which the place is switched off, or 0
	}{
		{Rule{Site: "a"}, []int{1, 2, 3, 4, 5}, 0},
		{Rule{Site: "a", Hit: 3}, []int{3}, 3},
		{Rule{Site: "a", In: "another"}, nil, 0},
		{Rule{Site: "b"}, nil, 1},
	} {
		p := start(t, Plan{Rules: []Rule{tt.rule}})
		var paused []int
		off := 0
		for hit := 1; hit <= 5 && off == 0; hit++ {
			reply := p.at("a")
			if reply.Wait {
				paused = append(paused, hit)
			}
			if reply.Off {
				off = hit
			}
		}
		if !slices.Equal(paused, tt.paused) || off != tt.off {
			t.Errorf("%+v paused at %v, and was off after %d", tt.rule, paused, off)
		}
	}
}

func TestThinRulePausesEverMoreSeldom(t *testing.T) {
	hitsOf := func(seed uint64) (hits []int) {
		s := ruleState{rule: Rule{Site: "a", Thin: true}}
		for !s.isSpent() {
			if s.fires(seed) {
				hits = append(hits, s.hits)
			}
		}
		return hits
	}
	hits := hitsOf(1)
	if !slices.Equal(hits[:3], []int{1, 2, 3}) || len(hits) < 8 || len(hits) > 40 || !slices.Equal(hits, hitsOf(1)) || slices.Equal(hits, hitsOf(2)) {
		t.Errorf("it paused at %v", hits)
	}
}

func TestStandingAsideEndsWhenAllElseIsBlocked(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "a"}}})
	p.active = []hookapi.Goroutine{{Addr: 9, State: hookapi.Running}}
	if reply := p.at("a"); !reply.Wait || !reply.Busy {
		t.Fatalf("got %+v", reply)
	}
	p.self = 2
	p.at("a")
	p.pass(5 * ms)
	p.wantReleased(t)

	p.active = nil
	p.pass(100 * time.Microsecond)
	p.wantReleased(t, 1) // the second waits for what the first does
	if reply := p.pass(100 * time.Microsecond); reply.Busy {
		t.Error("it still wants ticks")
	}
	p.wantReleased(t, 1, 2)
}

func TestStandingAsideOutlastsOnlyShortSystemCalls(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "a"}}})
	p.at("a")
	for call := range uint32(10) {
		p.active = []hookapi.Goroutine{{Addr: 9, State: hookapi.InSyscall, Calls: call}}
		p.pass(longSyscall / 2)
	}
	p.wantReleased(t)
	p.pass(longSyscall)
	p.wantReleased(t, 1)
}

func TestGoroutineThatSpinsCannotHoldAPause(t *testing.T) {
	for thin, limit := range map[bool]time.Duration{false: MaxAside, true: maxThinAside} {
		p := start(t, Plan{Rules: []Rule{{Site: "a", Thin: thin}}})
		p.active = []hookapi.Goroutine{{Addr: 9, State: hookapi.Running}}
		p.at("a")
		p.pass(limit - ms)
		p.wantReleased(t)
		p.pass(ms)
		p.wantReleased(t, 1)
		if !p.record.Overran {
			t.Error("the record does not say that the pause took time")
		}
	}
}

func TestThinRulesKeepToTheirShareOfTheRun(t *testing.T) {
	var plan Plan
	for i := range 200 {
		plan.Rules = append(plan.Rules, Rule{Site: string(rune('A' + i)), Thin: true})
	}
	p := start(t, plan)
	p.active = []hookapi.Goroutine{{Addr: 9, State: hookapi.Running}}
	for _, rule := range plan.Rules {
		if p.at(rule.Site).Wait {
			p.pass(maxThinAside)
		}
	}
	if took := p.clock - time.Second; took < thinAllowance || took > 2*thinAllowance {
		t.Errorf("the pauses took %v", took)
	}
}

func TestTimedPause(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "a", For: 20 * ms}}})
	if reply := p.at("a"); !reply.Wait || reply.Busy || reply.Due != int64(time.Second+20*ms) {
		t.Fatalf("got %+v", reply)
	}
	p.pass(19 * ms)
	p.wantReleased(t)
	if reply := p.pass(ms); reply.Due != 0 {
		t.Errorf("got %+v", reply)
	}
	p.wantReleased(t, 1)
}

func TestStartHoldsTheNewGoroutine(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "go:a", For: ms}}})
	reply := p.Handle(hookapi.Event{Kind: hookapi.Start, Place: &hookapi.Place{Site: "go:a"}, Handle: 7})
	if reply.Wait || !reply.Hold {
		t.Errorf("got %+v", reply)
	}
	p.pass(ms)
	p.wantReleased(t, 7)
}

func TestExitWaitsOnlyForWhatIsPaused(t *testing.T) {
	drain := hookapi.Event{Kind: hookapi.Drain}
	plan := Plan{Rules: []Rule{{Site: "a", For: time.Hour}}}
	if start(t, plan).Handle(drain).Wait {
		t.Error("the exit of a control waits")
	}
	for _, panics := range []bool{false, true} {
		p := start(t, plan)
		p.at("a")
		p.self = 2
		if !p.Handle(drain).Wait || p.at("a").Wait {
			t.Error("the exit does not wait, or a pause follows it")
		}
		if panics {
			p.Handle(hookapi.Event{Kind: hookapi.Crash})
		}
		p.pass(2 * MaxAside)
		p.wantReleased(t, map[bool][]uint64{false: {1, 2}, true: {1}}[panics]...)
	}
}

func TestStoppedChildIsNotLeftBehind(t *testing.T) {
	for _, end := range []hookapi.Kind{hookapi.Drain, hookapi.Crash} {
		p := start(t, Plan{Rules: []Rule{{Site: "exit:server", For: 30 * ms}}})
		p.Handle(hookapi.Event{Kind: hookapi.ChildBorn, Path: "/bin/server.exe", Handle: 5})
		stranger := p.Handle(hookapi.Event{Kind: hookapi.ChildSignal, Handle: 6})
		child := p.Handle(hookapi.Event{Kind: hookapi.ChildSignal, Handle: 5})
		if stranger.Delay != 0 || child.Delay != int64(30*ms) || !p.Handle(hookapi.Event{Kind: end}).Wait {
			t.Errorf("got %+v and %+v, or the end does not wait", stranger, child)
		}
		p.pass(30 * ms)
		p.wantReleased(t)
		p.pass(30 * ms)
		p.wantReleased(t, 1)
	}
}

func TestSelectTakesTheChosenArmOnlyIfItIsReady(t *testing.T) {
	place := &hookapi.Place{Arms: "case:x\ncase:y\ncase:z"}
	p := start(t, Plan{Rules: []Rule{{Site: "case:z"}}, Survey: true})
	for ready, want := range map[uint64]int{0b011: 1, 0b110: 2} {
		if got := p.Handle(hookapi.Event{Kind: hookapi.Contest, Place: place, Ready: ready, Arm: 1}).Arm; got != want {
			t.Errorf("with %03b ready it takes %d", ready, got)
		}
	}
	p.Handle(hookapi.Event{Kind: hookapi.Contest, Place: place, Ready: 0b101, Arm: 0})
	if want := []Choice{{Taken: "case:z", Others: []string{"case:x"}}}; !reflect.DeepEqual(p.record.Choices, want) {
		t.Errorf("got %+v", p.record.Choices)
	}
}

func TestSurveyIsSavedAtTheExit(t *testing.T) {
	p := start(t, Plan{Rules: []Rule{{Site: "a", For: time.Hour}}, Survey: true})
	p.at("before")
	p.clock += ms
	p.at("a")
	p.at("during")
	p.Handle(hookapi.Event{Kind: hookapi.Fail})
	p.at("after")
	hits := 1
	for !p.at("before").Off {
		hits++
	}
	p.Handle(hookapi.Event{Kind: hookapi.Quit})

	r, err := TakeRecords(p.session.Dir)
	want := []Visit{
		{Site: "before", Hits: SurveyedHits, Last: ms}, {Site: "a", Hits: 1, First: ms, Last: ms},
		{Site: "during", Hits: 1, First: ms, Last: ms, During: 1}, {Site: "after", Hits: 1, First: ms, Last: ms},
	}
	if err != nil || !r.Whole || !reflect.DeepEqual(r.Visits, want) || len(r.Taken) != 1 {
		t.Errorf("after %d hits: %+v, %v", hits, r, err)
	}
	if again, _ := TakeRecords(p.session.Dir); again.Whole {
		t.Error("the next run would get this record too")
	}
}

func TestWhichWritesAreShared(t *testing.T) {
	for path, want := range map[string]bool{filepath.Join(os.TempDir(), "x"): false, os.DevNull: false, os.TempDir() + "-other/x": true} {
		p := start(t, Plan{})
		p.Handle(hookapi.Event{Kind: hookapi.Create, Path: path})
		if p.record.UsesFiles != want {
			t.Errorf("%s is shared: %t", path, !want)
		}
	}
}

func TestPlanReachesTheTestAndItsChildren(t *testing.T) {
	dir := t.TempDir()
	plan := Plan{Rules: []Rule{{Site: "é \n\"\xff:1", In: "(*T).f", Hit: 2, For: ms, Thin: true}}, Seed: 1 << 63, OneCPU: true}
	if err := plan.Write(dir); err != nil {
		t.Fatal(err)
	}
	t.Setenv(Variable, dir)
	for _, inChild := range []bool{false, true} {
		if s, ok := Enter(); !ok || !reflect.DeepEqual(s, Session{plan, dir, inChild}) {
			t.Errorf("got %+v", s)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(&Record{Whole: true, Listed: []string{"a"}, Taken: []Taken{{Hits: []int{1}, Stack: []trace.Frame{{Line: 3}}}}}))
	f.Add([]byte("true\n99999999999\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Record
		if decode(data, &first) != nil {
			return
		}
		if err := decode(encode(&first), &second); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v: %v", first, second, err)
		}
	})
}
