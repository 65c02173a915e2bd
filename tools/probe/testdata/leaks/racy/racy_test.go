package racy

import (
	"testing"
	"time"
)

// TestNotify leaks only if its goroutine is not yet waiting when the signal is sent.
func TestNotify(*testing.T) {
	wake, ready := make(chan struct{}), make(chan struct{})
	go func() { // go
		close(ready)
		<-wake // late
	}()
	<-ready
	settle()
	select {
	case wake <- struct{}{}:
	default:
	}
}

// settle gives the goroutine time, but not by sleeping, during which nothing would stand aside.
func settle() {
	for start := time.Now(); time.Since(start) < 200*time.Microsecond; {
	}
}
