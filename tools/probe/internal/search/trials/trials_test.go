package trials

import (
	"strings"
	"testing"
	"time"

	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
)

func TestSelects(t *testing.T) {
	for pattern, want := range map[string]bool{"": true, "Sav": true, "^Load$": false, "TestSave/big": true, "TestLoad/x|Save": true, "Load/Save": false} {
		if got := Selects(pattern, "TestSave"); got != want {
			t.Errorf("%q selects it: %t", pattern, got)
		}
	}
}

func TestFailuresOfARun(t *testing.T) {
	record := pause.Record{Whole: true, FailedAt: []string{"a_test.go:7", "a_test.go:9"}, Running: []string{"TestLast"}}
	for output, want := range map[string]string{
		"--- FAIL: TestA (0.00s)\n    a_test.go:7: first\nrefused":                                                     "TestA a_test.go:7: first;TestLast refused;",
		"--- FAIL: TestA (0.00s)\n    a_test.go:5: log\n    a_test.go:7: first\n    a_test.go:9: second":               "TestA a_test.go:7: first;",
		"--- FAIL: TestA (0.00s)\n    a_test.go:4: log\n    a_test.go:5: then t.Fail":                                  "TestA a_test.go:5: then t.Fail;",
		"--- FAIL: TestA (0.00s)\n    a_test.go:5: log\n    --- FAIL: TestA/b (0.00s)\n        a_test.go:7: the child": "TestA/b a_test.go:7: the child;",
		"--- FAIL: TestA (0.00s)\n    a_test.go:7: first\npanic: nil [recovered]\n\ngoroutine 7 [running]:":            "TestA a_test.go:7: first;TestA panic: nil;",
		"2026/01/02 03:04:05 refused": "TestLast 2026/01/02 03:04:05 refused;",
	} {
		record.Ended = !strings.HasSuffix(output, "refused")
		run := &trial.Run{Failures: []trial.Failure{{Status: "exit status 1", Output: []byte(output)}}}
		o, err := outcomeOf(search.Trial{}, run, record)
		got := ""
		for _, f := range o.Failures {
			got += f.Test + " " + f.Summary() + ";"
		}
		if got != want || err != nil {
			t.Errorf("%q\n got %s, %v\nwant %s", output, got, err, want)
		}
	}
}

func TestWhoMayRunBesideWhom(t *testing.T) {
	sleepy := pace{cores: 2, most: 24, cpu: 10 * time.Millisecond, took: time.Second}
	hungry := pace{cores: 2, most: 24, cpu: time.Second, took: time.Second}
	for name, tt := range map[string]struct {
		pace     pace
		crowding crowding
		trial    search.Trial
		want     int
	}{
		"tests that sleep":         {pace: sleepy, want: 24},
		"tests that compute":       {pace: hungry, want: 3},
		"with long pauses":         {pace: hungry, trial: search.Trial{Plan: pause.Plan{Rules: []pause.Rule{{For: 4 * time.Second}}}}, want: 11},
		"alone":                    {pace: sleepy, trial: search.Trial{Alone: true}, want: 1},
		"shared files":             {pace: sleepy, crowding: crowding{files: true}, want: 1},
		"a port, and no namespace": {pace: sleepy, crowding: crowding{ports: true, tried: true}, want: 1},
		"a port in a namespace":    {pace: sleepy, crowding: crowding{ports: true, tried: true, isolates: true}, want: 24},
	} {
		r := &Runner{pace: tt.pace, crowding: tt.crowding}
		flights := map[int]flight{}
		for len(flights) < 100 && r.wait(tt.trial, flights) == 0 {
			flights[len(flights)] = flight{alone: tt.trial.Alone, busy: time.Now().Add(time.Hour)}
		}
		if len(flights) != tt.want {
			t.Errorf("%s: %d at once, want %d", name, len(flights), tt.want)
		}
	}
}

func TestTimeout(t *testing.T) {
	for flag, want := range map[string]time.Duration{"": 10 * time.Minute, "30s": 30 * time.Second, "0s": time.Hour} {
		r := Runner{Config: Config{Budget: time.Hour}, flags: map[string]string{"timeout": flag}}
		if got := r.Timeout(); got != want {
			t.Errorf("with %q it is %v", flag, got)
		}
	}
}
