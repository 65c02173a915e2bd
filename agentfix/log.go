package main

import (
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
)

const logDelay = 20 * time.Millisecond

// A logBuffer gathers a burst of lines and writes them in the background, so
// that logging never waits for the disk.
type logBuffer struct {
	dir       *quiesce.Dir
	wantFlush func() error

	mu      sync.Mutex
	pending []byte
}

// newLog returns a logger whose every line is in the file once owner has closed.
func newLog(owner *quiesce.Owner, dir *quiesce.Dir) (_ *slog.Logger, err error) {
	b := &logBuffer{dir: dir}
	b.wantFlush, err = owner.Debounce(logDelay, b.flush)
	return slog.New(slog.NewTextHandler(b, nil)), err
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	b.pending = append(b.pending, line...)
	b.mu.Unlock()
	return len(line), b.wantFlush()
}

// flush opens the file each time, so that it can be rotated.
func (b *logBuffer) flush() error {
	b.mu.Lock()
	lines := b.pending
	b.pending = nil
	b.mu.Unlock()

	barrier.Reach("log")
	f, err := b.dir.OpenFile(logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Close())
}
