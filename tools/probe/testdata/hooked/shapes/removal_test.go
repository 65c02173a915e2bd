package shapes

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func removeTree(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		remove := os.Remove
		if e.IsDir() {
			remove = removeTree
		}
		if err := remove(filepath.Join(path, e.Name())); err != nil {
			return err
		}
	}
	return os.Remove(path)
}

func indexStream(r *io.PipeReader, path string) {
	defer r.Close()
	text, _ := io.ReadAll(io.LimitReader(r, 64))
	time.Sleep(10 * time.Millisecond)
	os.WriteFile(path, text, 0o600)
}

// Closing the pipe only starts the indexing, which then races with removeTree.
func TestRacyHandRemoval(t *testing.T) {
	dir := scratch(t)
	defer func() { must(t, removeTree(dir)) }()
	must(t, os.Mkdir(filepath.Join(dir, "idx"), 0o700))
	r, w := io.Pipe()
	go indexStream(r, filepath.Join(dir, "idx", "terms"))
	io.WriteString(w, "some words")
	w.Close()
}

// The oversized write returns only when the indexer, having finished, closes its end.
func TestSoundHandRemoval(t *testing.T) {
	dir := scratch(t)
	defer func() { must(t, removeTree(dir)) }()
	must(t, os.Mkdir(filepath.Join(dir, "idx"), 0o700))
	r, w := io.Pipe()
	go indexStream(r, filepath.Join(dir, "idx", "terms"))
	if _, err := w.Write(make([]byte, 100)); err != io.ErrClosedPipe {
		t.Errorf("got %v", err)
	}
}

type workspace struct{ dir string }

func (w *workspace) compile() {
	time.Sleep(15 * time.Millisecond)
	os.WriteFile(filepath.Join(w.dir, "a.out"), nil, 0o600)
}

func (w *workspace) reap(after <-chan struct{}) <-chan error {
	result := make(chan error, 1)
	go func() {
		<-after
		result <- os.RemoveAll(w.dir)
	}()
	return result
}

// The reaper goroutine starts on cancellation, which the compiler does not heed.
func TestRacyReaper(t *testing.T) {
	w := &workspace{scratch(t)}
	ctx, cancel := context.WithCancel(t.Context())
	reaped := w.reap(ctx.Done())
	go w.compile()
	cancel()
	must(t, await(t, reaped))
}

// The compiler itself releases the reaper when it is done.
func TestSoundReaper(t *testing.T) {
	w := &workspace{scratch(t)}
	ctx, cancel := context.WithCancel(t.Context())
	reaped := w.reap(ctx.Done())
	go func() {
		defer cancel()
		w.compile()
	}()
	must(t, await(t, reaped))
}

func writeCoverage(rel string) {
	time.Sleep(20 * time.Millisecond)
	os.WriteFile(filepath.Join(rel, "cover.out"), []byte("mode: set\n"), 0o600)
}

// The relative directory is removed, its error ignored, before the writer is joined.
func TestRacyRelativeDir(t *testing.T) {
	t.Chdir(t.TempDir())
	done := make(chan struct{})
	rel, err := os.MkdirTemp(".", "run")
	must(t, err)
	defer func() { <-done }()
	defer os.RemoveAll(rel)
	go func() {
		defer close(done)
		writeCoverage(rel)
	}()
}

// The writer is joined first, and the removal is retried only for the file system's sake.
func TestSoundRelativeDir(t *testing.T) {
	t.Chdir(t.TempDir())
	done := make(chan struct{})
	rel, err := os.MkdirTemp(".", "run")
	must(t, err)
	defer eventually(t, func() bool { return os.RemoveAll(rel) == nil })
	defer func() { <-done }()
	go func() {
		defer close(done)
		writeCoverage(rel)
	}()
}
