package census

import (
	"testing"
	"time"
	"unsafe"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/hookapi"
)

const ms = time.Millisecond

// A process stands in for the runtime. Its one test, on goroutine 1, ends at one second.
type process struct {
	taker   *Taker
	handle  func(hookapi.Event) hookapi.Reply
	clock   time.Duration
	left    func(since time.Duration) (*hookapi.Remnant, *hookapi.Timer)
	collect int
}

func start(t *testing.T, manner Manner, during ...hookapi.Event) *process {
	p := &process{clock: time.Second, left: func(time.Duration) (*hookapi.Remnant, *hookapi.Timer) { return nil, nil }}
	p.taker = New(manner, t.TempDir(), hookapi.Runtime{
		Now:        func() int64 { return int64(p.clock) },
		Self:       func() hookapi.Goroutine { return hookapi.Goroutine{ID: 1, Lineage: hookapi.Lineage{Test: 1}} },
		Callers:    func([]uintptr) int { return 0 },
		Firing:     func() bool { return false },
		Goroutines: func(func(hookapi.Goroutine)) {},
		Remnants: func(int, bool) []hookapi.Remnant {
			if r, _ := p.left(p.clock - time.Second); r != nil {
				return []hookapi.Remnant{*r}
			}
			return nil
		},
		Timers: func(_ []hookapi.Timer, until int64) []hookapi.Timer {
			if _, timer := p.left(p.clock - time.Second); timer != nil && timer.When <= until {
				return []hookapi.Timer{*timer}
			}
			return nil
		},
	})
	p.handle = p.taker.Beside(func(hookapi.Event) hookapi.Reply { return hookapi.Reply{} })
	test := unsafe.Pointer(new(int))
	events := append([]hookapi.Event{{Kind: hookapi.BeginTest, Path: "TestA"}}, during...)
	for _, event := range append(events, hookapi.Event{Kind: hookapi.EndTest}, hookapi.Event{Kind: hookapi.EndRun}) {
		event.Test = test
		p.handle(event)
	}
	return p
}

// exit returns how long the census has held it.
func (p *process) exit() time.Duration {
	for {
		reply := p.handle(hookapi.Event{Kind: hookapi.Count})
		if reply.Collect {
			p.collect++
		}
		if reply.Delay == 0 {
			return p.clock - time.Second
		}
		p.clock += time.Duration(reply.Delay)
	}
}

func remnant(state hookapi.State, rounds int) *hookapi.Remnant {
	return &hookapi.Remnant{Goroutine: hookapi.Goroutine{ID: 2, State: state}, Starter: 1, Rounds: rounds}
}

func wakes(at time.Duration) *hookapi.Timer {
	return &hookapi.Timer{When: int64(time.Second + at), Waiter: hookapi.Goroutine{ID: 2}}
}

func TestHowLongTheExitWaits(t *testing.T) {
	type program = func(since time.Duration) (*hookapi.Remnant, *hookapi.Timer)
	until := func(end time.Duration, state hookapi.State, timer *hookapi.Timer) program {
		return func(since time.Duration) (*hookapi.Remnant, *hookapi.Timer) {
			if since >= end {
				return nil, nil
			}
			return remnant(state, 0), timer
		}
	}
	loops := func(since time.Duration) (*hookapi.Remnant, *hookapi.Timer) {
		rounds := since / (10 * ms)
		return remnant(hookapi.Sleeping, int(rounds)), wakes((rounds + 1) * 10 * ms)
	}
	callback := &hookapi.Timer{When: int64(time.Second + 50*ms), Callback: 1, Lineage: hookapi.Lineage{Test: 1}}
	for name, tt := range map[string]struct {
		manner      Manner
		left        program
		least, most time.Duration
		isLeft      bool
	}{
		"nothing":                 {Quick, until(0, 0, nil), 0, 0, false},
		"blocked":                 {Quick, until(time.Hour, hookapi.Receiving, nil), 0, ms, true},
		"a read that ends":        {Quick, until(ms, hookapi.AwaitingIO, nil), ms, 3 * ms, false},
		"work":                    {Quick, until(50*ms, hookapi.Running, nil), 50 * ms, 51 * ms, false},
		"a spin":                  {Quick, until(time.Hour, hookapi.Running, nil), quickWork, 3 * quickWork, true},
		"a short sleep":           {Quick, until(300*ms, hookapi.Sleeping, wakes(300*ms)), 300 * ms, 301 * ms, false},
		"a long sleep":            {Quick, until(time.Hour, hookapi.Sleeping, wakes(900*ms)), 0, ms, true},
		"the same, with patience": {Patient, until(900*ms, hookapi.Sleeping, wakes(900*ms)), 900 * ms, 901 * ms, false},
		"a loop":                  {Quick, loops, 30 * ms, 40 * ms, true},
		"a loop, with patience":   {Patient, loops, 990 * ms, 1010 * ms, true},
		"a callback":              {Quick, until(50*ms, hookapi.Receiving, callback), 0, ms, true},
		"a callback, patiently":   {Patient, until(50*ms, hookapi.Receiving, callback), 0, ms, true},
	} {
		p := start(t, tt.manner)
		p.left = tt.left
		waited := p.exit()
		if waited < tt.least || waited > tt.most || (len(p.taker.census.Left) > 0) != tt.isLeft || (p.collect == 1) != tt.isLeft {
			t.Errorf("%s: it waited %v, collected %d times, and counts %d", name, waited, p.collect, len(p.taker.census.Left))
		}
	}
}

func TestABubbleIsNoFurtherRun(t *testing.T) {
	p := start(t, Quick)
	outer, inner := unsafe.Pointer(new(int)), unsafe.Pointer(new(int))
	p.handle(hookapi.Event{Kind: hookapi.BeginTest, Path: "TestA", Test: outer})
	p.handle(hookapi.Event{Kind: hookapi.BeginTest, Path: "TestA", Test: inner, Parent: outer})
	if got := len(p.taker.runs["TestA"]); got != 2 {
		t.Errorf("it counts %d runs", got)
	}
}

func TestWhichSocketsAreLeft(t *testing.T) {
	opened := hookapi.Event{Kind: hookapi.Listening, Handle: 5, Path: "tcp"}
	for name, tt := range map[string]struct {
		events              []hookapi.Event
		isLeft, unreachable bool
	}{
		"open":             {events: []hookapi.Event{opened}, isLeft: true},
		"closed":           {events: []hookapi.Event{opened, {Kind: hookapi.Disconnected, Handle: 5}}},
		"collected":        {events: []hookapi.Event{opened, {Kind: hookapi.Disconnected, Handle: 5, Failed: true}}, isLeft: true, unreachable: true},
		"of a failed test": {events: []hookapi.Event{opened, {Kind: hookapi.Fail}}},
	} {
		p := start(t, Quick, tt.events...)
		p.exit()
		left := p.taker.census.Left
		if (len(left) == 1) != tt.isLeft || (tt.isLeft && (left[0].Unreachable != tt.unreachable || left[0].Sort != Listener || left[0].Test != "TestA")) {
			t.Errorf("%s: got %+v", name, left)
		}
	}
}
