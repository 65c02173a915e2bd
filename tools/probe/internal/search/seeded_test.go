//go:build !race

package search

// These try many seeds on one goroutine, where the race detector would only make them eight times as slow.

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
	"github.com/afterclose/afterclose/tools/probe/internal/search/testlog"
)

// Whatever the size of the program and however often it fails by itself, no other line is blamed.
func TestNoWrongLineIsBlamed(t *testing.T) {
	found := 0
	const worlds = 60
	for seed := range uint64(worlds) {
		w := newWorld(20+int(seed*7%300), seed)
		culprit := 1 + w.random.IntN(len(w.visits))
		margin := time.Duration(w.random.IntN(3)) * 3 * ms
		natural := []float64{0, 0.02, 0.2, 0.5}[seed%4]
		w.behave = func(r simulated) *testlog.Failure {
			return when((r.isPaused(culprit) && r.lateBy(culprit) >= margin) || r.chance(natural))
		}
		log := map[bool]*testlog.Failure{true: wanted()}[seed%3 > 0]
		got := strings.TrimSuffix(summary(w.ask(log)), "+time")
		switch {
		case got == fmt.Sprint("pause ", culprit):
			found++
		case got != "unconfirmed":
			t.Errorf("seed %d: got %q, and the culprit is %d", seed, got, culprit)
		}
	}
	if found < worlds*95/100 {
		t.Errorf("found %d of %d", found, worlds)
	}
}

// The search tries hundreds of pauses, and some of them will fail many times in a row by luck.
func TestLuckIsNoCause(t *testing.T) {
	for seed := range uint64(12) {
		w := newWorld(20, seed)
		w.behave = func(r simulated) *testlog.Failure { return when(r.chance(0.85)) }
		if a := w.ask(wanted()); a.Cause == flake.Paused || a.Cause == flake.Order {
			t.Errorf("seed %d: got %q, with %v against %v", seed, summary(a), a.With, a.Without)
		}
	}
}
