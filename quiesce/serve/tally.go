package serve

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// A task is a request that is being answered, or a connection.
type task struct {
	name       string
	conn       net.Conn // nil for a request
	keepsInput bool     // it carries requests that we cannot see, which an end of input would kill
	unwatched  bool     // nothing says when it ends, so it has once conn is closed
}

const (
	// closedPoll is the time between looks at the unwatched tasks, during a stage.
	closedPoll = 10 * time.Millisecond
	// Before that, they are looked at whenever their number has grown by so many, and doubled.
	spareTasks = 64
)

// A tally is the tasks of one server that have not ended.
type tally struct {
	ctx   context.Context // the owner's
	ended chan struct{}   // has an element once a task has

	mu       sync.Mutex
	tasks    map[*task]bool
	sweepAt  int
	draining bool
}

func newTally(ctx context.Context) *tally {
	return &tally{ctx: ctx, ended: make(chan struct{}, 1), tasks: map[*task]bool{}}
}

func (t *tally) add(work *task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.tasks) >= t.sweepAt {
		t.sweep()
		t.sweepAt = 2*len(t.tasks) + spareTasks
	}
	t.tasks[work] = true
	switch {
	case work.conn == nil:
	case t.ctx.Err() != nil:
		_ = work.conn.Close() // the stage has given up
	case t.draining && !work.keepsInput:
		endInput(work.conn)
	}
}

// remove keeps a task that has only ended because it was cancelled, so that finish names it.
func (t *tally) remove(work *task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() == nil {
		delete(t.tasks, work)
	}
	select {
	case t.ended <- struct{}{}:
	default:
	}
}

// sweep needs t.mu. It reports whether there is anything left to wait for.
func (t *tally) sweep() (busy bool) {
	for work := range t.tasks {
		closed, known := false, true
		if work.unwatched {
			closed, known = isClosed(work.conn)
		}
		if closed {
			delete(t.tasks, work)
		}
		busy = busy || (known && !closed)
	}
	return busy
}

// finish ends the input of each connection, and waits for all tasks. It closes the connections that are left.
func (t *tally) finish(address net.Addr) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.draining = true
	for work := range t.tasks {
		if work.conn != nil && !work.keepsInput {
			endInput(work.conn)
		}
	}
	for t.ctx.Err() == nil && t.sweep() {
		count := len(t.tasks)
		t.mu.Unlock()
		t.pause(count)
		t.mu.Lock()
	}
	var names []string
	for work := range t.tasks {
		if work.conn != nil {
			_ = work.conn.Close() // it may be closed already
		}
		names = append(names, work.name)
	}
	if t.ctx.Err() == nil || len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	const most = 20
	list := strings.Join(names[:min(len(names), most)], "\n\t")
	return fmt.Errorf("quiesce: the server on %v has cut %d of its tasks short:\n\t%s", address, len(names), list)
}

// pause lets tasks end. Each sweep goes through them all, so with many, it does not wake for each.
func (t *tally) pause(count int) {
	ended := t.ended
	if count > spareTasks {
		ended = nil
	}
	select {
	case <-ended:
	case <-t.ctx.Done():
	case <-time.After(closedPoll):
	}
}
