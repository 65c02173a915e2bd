package quiesce

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/afterclose/afterclose/quiesce/internal/caller"
)

// A Queue gives jobs to a fixed number of workers, in the order in which they came.
//
// It is a stage of its owner's closing: see [Owner.Drain]. In its turn it refuses new jobs, and
// finishes all that it has accepted. If the deadline passes first, the running ones are
// cancelled, the others are dropped, and the error of Close says so.
type Queue[T any] struct {
	owner  *Owner
	pc     uintptr // of the call that made it
	handle func(context.Context, T) error
	room   chan struct{} // has an element for each job that waits or runs
	jobs   chan *job[T]
	shut   chan struct{} // closed when it refuses jobs, but for those of its own jobs
	empty  chan struct{} // closed when it has then done them all

	mu      sync.Mutex
	waiting int       // the jobs that have not begun, dropped ones included
	running []*job[T] // those that have, and did not end in time
}

type job[T any] struct {
	value T
	site  *site // of its Submit
}

// NewQueue starts some workers that call handle, and has room for size jobs beside theirs.
// Make it after whatever handle uses, and before whatever submits to it.
//
// An error or a panic of handle's stops o and goes into the error of Close, but the other jobs
// are still done. To carry on after one, log it and return nil.
//
// If o refuses work already, so does the queue.
//
//go:noinline
func NewQueue[T any](o *Owner, workers, size int, handle func(ctx context.Context, job T) error) *Queue[T] {
	if workers < 1 || size < 0 {
		panic(fmt.Sprintf("quiesce: a queue cannot have %d workers and a size of %d", workers, size))
	}
	q := &Queue[T]{
		owner: o, pc: caller.PC(), handle: handle, shut: make(chan struct{}), empty: make(chan struct{}),
		room: make(chan struct{}, workers+size), jobs: make(chan *job[T], workers+size),
	}
	at := o.siteAt("part of a queue", q.pc)
	if o.addStage(at, q.drain) != nil {
		close(q.shut)
		return q
	}
	for range workers {
		// If this is refused, so is each job.
		if at.enter() {
			go at.run(q.work)
		}
	}
	return q
}

// Submit adds a job, and waits for room if there is none. If it returns nil, the job
// is done before Close returns, or else Close fails. It returns [ErrClosed] once the
// queue's stage has begun, and the cause of ctx if that ends first. The job does not get ctx.
//
// A job of the queue's own, which passes its context on, can still add others during the stage.
// There must be room for them, or it waits for itself.
//
// The error for a job that is cut short gives the line of its Submit, and its String if it has one.
func (q *Queue[T]) Submit(ctx context.Context, value T) error {
	if q.owner == nil {
		panic("quiesce: this Queue is zero; make one with quiesce.NewQueue")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	shut := q.shut
	if ctx.Value(q) != nil {
		shut = q.empty // which comes only after that job
	}
	select {
	case q.room <- struct{}{}:
	case <-shut:
		return q.refuse(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var pc [1]uintptr
	runtime.Callers(2, pc[:]) // unlike caller.PC, it sees through the wrapper of a generic method
	at := q.owner.siteAt("job", pc[0])
	q.mu.Lock()
	accepted := !isClosed(shut) && at != nil && at.enter()
	if accepted {
		q.waiting++
		q.jobs <- &job[T]{value, at}
	}
	q.mu.Unlock()
	if !accepted {
		<-q.room
		return q.refuse(ctx)
	}
	return nil
}

// refuse returns the error for a job that is not accepted. From work that has yet to be cancelled, such as a
// ticker's, that is an echo of closing. Work that submits after it has been is handing in the last of what it had.
func (q *Queue[T]) refuse(ctx context.Context) error {
	const format = "%w: a queue takes no more jobs%s"
	if q.owner.ctx.Err() == nil || ctx.Err() != nil {
		return fmt.Errorf(format, refusal{q.owner}, from(q.pc))
	}
	return failure{fmt.Errorf(format, ErrClosed, from(q.pc))}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (q *Queue[T]) work(context.Context) error {
	for j := range q.jobs {
		j.site.runApart(func(ctx context.Context) error { return q.do(ctx, j) })
		<-q.room
	}
	return nil
}

func (q *Queue[T]) do(ctx context.Context, j *job[T]) error {
	if ctx.Err() != nil {
		return nil // it stays among those that wait, for drain to report
	}
	q.mu.Lock()
	q.waiting--
	q.running = append(q.running, j)
	q.mu.Unlock()
	defer q.end(ctx, j)
	err := q.handle(context.WithValue(ctx, q, true), j.value)
	if ctx.Err() != nil {
		return err // an echo, perhaps, beside the error of drain
	}
	if errors.Is(err, ErrClosed) {
		err = fmt.Errorf("%w; make what a job uses before its queue, so that it closes later", err)
	}
	return asFailure(err) // even a refusal, since the job is then not done
}

func (q *Queue[T]) end(ctx context.Context, j *job[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	q.running = slices.DeleteFunc(q.running, func(other *job[T]) bool { return other == j })
	q.noteIfEmpty()
}

// noteIfEmpty needs q.mu.
func (q *Queue[T]) noteIfEmpty() {
	if isClosed(q.shut) && q.waiting+len(q.running) == 0 {
		close(q.empty)
	}
}

// drain is the queue's stage.
func (q *Queue[T]) drain(ctx context.Context) error {
	q.mu.Lock()
	close(q.shut)
	q.noteIfEmpty()
	q.mu.Unlock()
	select {
	case <-q.empty:
	case <-ctx.Done():
	}

	q.mu.Lock()
	close(q.jobs) // by now each job is refused: the queue is empty, or its owner has shut its gates
	waiting := q.waiting
	running := slices.Clone(q.running)
	q.mu.Unlock()
	if waiting+len(running) == 0 {
		return nil
	}
	var lines []string
	for _, j := range running {
		name := "a job"
		if named, ok := any(j.value).(fmt.Stringer); ok {
			name = "the job " + named.String()
		}
		lines = append(lines, name+from(j.site.pc))
	}
	const format = "quiesce: a queue has dropped %d of its jobs, and cut %d short%s"
	return fmt.Errorf(format, waiting, len(running), listed(lines))
}
