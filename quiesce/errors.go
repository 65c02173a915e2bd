package quiesce

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"slices"
)

// ErrClosed is the error of work that was refused because closing has begun.
var ErrClosed = errors.New("quiesce: closed")

// ErrKilled is wrapped by the error of a process tree that did not exit within
// its grace period.
var ErrKilled = errors.New("quiesce: killed")

// A PanicError is a panic in owned work, or in the release of a resource.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // of the goroutine, where it panicked
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the panic's value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// panicError describes what recover has returned, which is nil after runtime.Goexit.
func panicError(value any) error {
	if value == nil {
		return nil
	}
	return &PanicError{value, debug.Stack()}
}

func protect(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError(value)
		}
	}()
	return f()
}

// isEcho reports whether err says no more than that ctx has been cancelled. An
// expired deadline may be the work's own, and a Dir never refuses its own
// owner's work, so those two are failures.
func isEcho(ctx context.Context, err error) bool {
	for e := err; e != nil; e = errors.Unwrap(e) {
		switch e := e.(type) { //nolint:errorlint // this is the walk
		case *PanicError, *fs.PathError:
			return false
		case interface{ Unwrap() []error }:
			return !slices.ContainsFunc(e.Unwrap(), func(part error) bool { return !isEcho(ctx, part) })
		}
	}
	return ctx.Err() != nil && !errors.Is(err, context.DeadlineExceeded) &&
		(errors.Is(err, context.Canceled) || errors.Is(err, ErrClosed) || errors.Is(err, context.Cause(ctx)))
}

// join is [errors.Join], except that it leaves a single error as it is.
func join(errs ...error) error {
	if errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil }); len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
