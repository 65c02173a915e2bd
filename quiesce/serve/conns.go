package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

// acceptPause follows an error that may pass, such as a lack of descriptors.
const acceptPause = 100 * time.Millisecond

// Conns calls handle for each connection to l, in a goroutine of o's, and then closes the connection.
//
// Its stage closes l and ends the input of each connection. What has arrived can still be read, and a
// reply can be written, but a Read that would wait fails with [net.ErrClosed], and never with io.EOF. It then
// waits for the handlers. If the deadline passes first, their context ends, their connections are closed,
// and the error of Close names them.
//
// handle gets a wrapper, whose method NetConn() net.Conn returns the connection that l gave. One client's
// trouble must not stop the server, so handle returns no error. A panic does stop o, as in any of its work.
//
// Conns takes l over in any case. If o refuses work, it closes l and returns [quiesce.ErrClosed].
func Conns(o *quiesce.Owner, l net.Listener, handle func(ctx context.Context, conn net.Conn)) error {
	busy := newTally(o.Context())
	serveOne := func(conn net.Conn) {
		work := &task{name: fmt.Sprint("the connection from ", conn.RemoteAddr()), conn: conn}
		busy.add(work)
		err := o.Go(func(ctx context.Context) error {
			defer busy.remove(work)
			defer conn.Close() //nolint:errcheck // the handler may have closed it
			handle(ctx, conn)
			return nil
		})
		if err != nil { // the deadline has passed, and the stage names it
			_ = conn.Close()
		}
	}
	accept := func() error {
		for {
			conn, err := l.Accept()
			var passing interface{ Temporary() bool }
			switch {
			case err == nil:
				serveOne(&stoppable{Conn: conn})
			case errors.As(err, &passing) && passing.Temporary():
				time.Sleep(acceptPause)
			default:
				return err
			}
		}
	}
	return start(o, l, accept, func(ctx context.Context, accepting <-chan struct{}) error {
		_ = l.Close() // the caller may have closed it
		select {
		case <-accepting:
		case <-ctx.Done():
		}
		return busy.finish(l.Addr())
	})
}

// start runs a loop that accepts from l, and adds the stage that ends it. That gets a channel which is closed
// when the loop has returned. Any error of the loop's before then is a failure, and none afterwards.
func start(
	o *quiesce.Owner, l net.Listener, loop func() error, stage func(context.Context, <-chan struct{}) error,
) error {
	accepting, stopping := make(chan struct{}), make(chan struct{})
	err := o.Drain(func(ctx context.Context) error {
		close(stopping)
		return stage(ctx, accepting)
	})
	if err == nil {
		err = o.Go(func(context.Context) error {
			defer close(accepting)
			err := loop()
			select {
			case <-stopping:
				return nil
			default:
				return fmt.Errorf("serving on %v: %w", l.Addr(), err)
			}
		})
	}
	if err != nil {
		close(accepting)
		_ = l.Close() // the refusal says more
	}
	return err
}
