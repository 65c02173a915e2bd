// Each test here passes nearly always. A comment marks each line that the probe has to name.
package flaky

import (
	"sync/atomic"
	"testing"
)

var isSetUp, isVerbose bool

func TestSetUp(*testing.T) { isSetUp = true }

func TestNeedsSetUp(t *testing.T) {
	if !isSetUp {
		t.Error("it is not set up")
	}
}

func TestQuiet(t *testing.T) {
	if isVerbose {
		t.Error("it is verbose")
	}
}

func TestVerbose(*testing.T) { isVerbose = true }

func TestMissingWait(t *testing.T) {
	var count atomic.Int32
	done := make(chan struct{})
	go func() {
		close(done)
		count.Add(1) // missing
	}()
	<-done
	if count.Load() != 1 {
		t.Error("it has not counted")
	}
}

func TestLostSignal(*testing.T) {
	ready, wake, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		close(ready)
		<-wake // hang
		close(done)
	}()
	<-ready
	select {
	case wake <- struct{}{}:
	default:
	}
	<-done
}

func TestStarves(t *testing.T) {
	always := make(chan struct{})
	close(always)
	starved := 0
	for range 8 {
		select {
		case <-always: // arm
			starved++
		case <-always:
		}
	}
	if starved == 8 {
		t.Error("one arm has had every turn")
	}
}
