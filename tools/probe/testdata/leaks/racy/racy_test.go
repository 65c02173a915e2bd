package racy

import "testing"

// TestNotify leaks only if its goroutine is not yet waiting when the signal is sent.
func TestNotify(*testing.T) {
	wake, ready := make(chan struct{}), make(chan struct{})
	go func() {
		close(ready)
		<-wake // late
	}()
	<-ready
	select {
	case wake <- struct{}{}:
	default:
	}
}
