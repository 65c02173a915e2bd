package leaky

import (
	"context"
	"testing"
)

var jobs = make(chan func())

// TestInnocent starts the worker that TestGuilty uses.
func TestInnocent(t *testing.T) {
	t.Parallel()
	go func() { (<-jobs)() }()
	<-used
}

var used = make(chan struct{})

func TestGuilty(t *testing.T) {
	t.Parallel()
	jobs <- func() {
		go func() { select {} }() // shared
		used <- struct{}{}
	}
}

func TestContext(t *testing.T) {
	context.AfterFunc(t.Context(), func() { select {} }) // context
}
