package shapes

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func recordResult(dir, name string) {
	time.Sleep(12 * time.Millisecond)
	os.WriteFile(filepath.Join(dir, name+".result"), []byte("ok"), 0o600)
}

// One parallel case hands its result to a goroutine that outlives the parent.
func TestRacySharedResults(t *testing.T) {
	dir := t.TempDir()
	for name, async := range map[string]bool{"small": false, "large": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if async {
				t.Cleanup(func() {
					time.AfterFunc(40*time.Millisecond, func() { recordResult(dir, name) })
				})
				return
			}
			recordResult(dir, name)
		})
	}
}

// The goroutines outlive their subtests, but the directory's owner waits for them.
func TestSoundSharedResults(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	for _, name := range []string{"small", "medium", "large"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wg.Add(1)
			go func() {
				defer wg.Done()
				recordResult(dir, name)
			}()
		})
	}
}

type node struct{ wg sync.WaitGroup }

func (n *node) Start(ctx context.Context, dir string) {
	n.wg.Add(1)
	go func() {
		defer n.wg.Done()
		<-ctx.Done()
		time.Sleep(10 * time.Millisecond)
		n.checkpoint(dir)
	}()
}

func (n *node) checkpoint(dir string) {
	if f, err := os.Create(filepath.Join(dir, "checkpoint")); err == nil {
		f.Close()
	}
}

func newNode(t *testing.T) *node {
	n := new(node)
	t.Cleanup(n.wg.Wait)
	return n
}

// The wait is registered before TempDir, so it runs after the removal.
func TestRacyCleanupOrder(t *testing.T) {
	n := newNode(t)
	n.Start(t.Context(), t.TempDir())
}

// The first TempDir call registers the removal of both directories, ahead of the wait.
func TestSoundCleanupOrder(t *testing.T) {
	must(t, put(filepath.Join(t.TempDir(), "node.conf"), "id=1"))
	n := newNode(t)
	n.Start(t.Context(), t.TempDir())
}
