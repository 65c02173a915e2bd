// Package barrier turns a race into a deterministic test.
//
// Product code marks a point with [Reach], which costs one load unless a barrier
// is armed. A test arms the point, waits until the product stands there, does
// whatever could race with it, and releases it. A barrier holds the first
// arrival only.
//
// # Across processes
//
// A process whose environment names a directory in [Variable] looks there for
// barriers. Each is three files, so either side can be a shell script:
//
//	NAME.armed     the test makes it
//	NAME.reached   the product renames NAME.armed to this, and waits
//	NAME.release   the test makes it, and the product goes on
//
// The product also goes on if NAME.reached disappears, as when the test's
// directory is removed. As the test:
//
//	touch "$dir/flush.armed"
//	AFTERCLOSE_BARRIERS=$dir ./server &
//	until [ -e "$dir/flush.reached" ]; do sleep 0.01; done
//	touch "$dir/flush.release"
//
// And as the product:
//
//	b=$AFTERCLOSE_BARRIERS/flush
//	if mv "$b.armed" "$b.reached" 2>/dev/null; then
//		until [ -e "$b.release" ] || [ ! -e "$b.reached" ]; do sleep 0.01; done
//	fi
package barrier

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
)

// Variable is the environment variable that names a process's directory of
// barriers. It is read once, at start-up.
const Variable = "AFTERCLOSE_BARRIERS"

// A point's name is process-wide, and so this state is.
var (
	directory = os.Getenv(Variable)
	active    atomic.Bool // whether Reach has anything to look at

	mu    sync.Mutex
	armed = map[string]*Barrier{}
)

func init() { update() }

// update needs mu.
func update() { active.Store(directory != "" || len(armed) > 0) }

// Reach marks a point in product code. If a barrier of that name is armed, it
// waits there until that is released. No context ends the wait, since a test
// often holds work precisely while it cancels it.
func Reach(name string) {
	if active.Load() {
		reach(name)
	}
}

func reach(name string) {
	mu.Lock()
	b := armed[name]
	delete(armed, name)
	update()
	mu.Unlock()
	if b != nil {
		close(b.reached)
		<-b.released
	} else if directory != "" {
		reachIn(directory, name)
	}
}

// A Barrier is an armed point.
type Barrier struct {
	name string
	once sync.Once

	reached, released chan struct{} // for one in this process
	files             files         // for one in a directory
}

// Arm arms a point in this process. Names are shared by all its goroutines, so
// the test must not run in parallel with another that passes the same point.
// Arm panics if the point is armed already.
func Arm(name string) *Barrier {
	mu.Lock()
	defer mu.Unlock()
	if armed[name] != nil {
		panic(fmt.Sprintf("barrier: %q is armed already", name))
	}
	b := &Barrier{name: name, reached: make(chan struct{}), released: make(chan struct{})}
	armed[name] = b
	update()
	return b
}

// Wait returns nil once the point has been reached, or an error if ctx ends first.
func (b *Barrier) Wait(ctx context.Context) error {
	if b.files != "" {
		if poll(ctx, b.files.isReached) {
			return nil
		}
	} else {
		select {
		case <-b.reached:
		case <-ctx.Done():
		}
		select {
		case <-b.reached:
			return nil
		default:
		}
	}
	return fmt.Errorf("barrier %q was not reached: %w", b.name, context.Cause(ctx))
}

// Release lets the held work go on, or disarms a point that has not been reached.
// It can be called again, so defer it as well. It fails only if a file cannot be
// written.
func (b *Barrier) Release() error {
	if b.files != "" {
		return b.files.release()
	}
	b.once.Do(func() {
		mu.Lock()
		defer mu.Unlock()
		if armed[b.name] == b {
			delete(armed, b.name)
			update()
		}
		close(b.released)
	})
	return nil
}
