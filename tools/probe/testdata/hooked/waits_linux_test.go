//go:build go1.25

package hooked

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// Each of these waits for its writer in a way that could be taken for work.

func TestAwaitsFIFO(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	started, done := make(chan bool), make(chan error)
	go func() {
		close(started)
		done <- os.WriteFile(pipe, []byte("x"), 0o600)
	}()
	<-started
	_, err := os.ReadFile(pipe)
	must(t, err)
	must(t, <-done)
}

func TestAwaitsInBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		go save(t.TempDir(), "file")
		time.Sleep(time.Second)
	})
}
