package barrier

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// files is the path of a barrier's files, without their extension.
type files string

func (f files) with(extension string) string { return string(f) + "." + extension }

func (f files) has(extension string) bool {
	_, err := os.Lstat(f.with(extension))
	return !errors.Is(err, fs.ErrNotExist)
}

func (f files) isReached() bool { return f.has("reached") }

func isFileName(name string) bool { return filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`) }

// ArmIn arms a point for the processes that have dir in [Variable]. A name can
// be used once in a directory, and must be a plain file name.
func ArmIn(dir, name string) (*Barrier, error) {
	f := files(filepath.Join(dir, name))
	switch {
	case !isFileName(name) || name == ".":
		return nil, fmt.Errorf("barrier: %q is not a plain file name", name)
	case f.has("armed") || f.has("reached") || f.has("release"):
		return nil, fmt.Errorf("barrier: %q has been used in %q: take a new directory", name, dir)
	}
	if err := os.WriteFile(f.with("armed"), nil, 0o666); err != nil {
		return nil, fmt.Errorf("barrier: %w", err)
	}
	return &Barrier{name: name, files: f}, nil
}

func reachIn(dir, name string) {
	// Of several arrivals, only one can rename the file.
	if f := files(filepath.Join(dir, name)); isFileName(name) && os.Rename(f.with("armed"), f.with("reached")) == nil {
		poll(context.Background(), func() bool { return f.has("release") || !f.isReached() })
	}
}

func (f files) release() error {
	_ = os.Remove(f.with("armed")) // if it stays, an arrival finds the release and goes on
	if err := os.WriteFile(f.with("release"), nil, 0o666); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("barrier: %w", err)
	}
	return nil
}

// poll reports whether done came true before ctx ended.
func poll(ctx context.Context, done func() bool) bool {
	for wait := 100 * time.Microsecond; !done(); wait = min(2*wait, 10*time.Millisecond) {
		if ctx.Err() != nil {
			return false
		}
		time.Sleep(wait)
	}
	return true
}
