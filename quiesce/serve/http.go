package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/afterclose/afterclose/quiesce"
)

// HTTP serves srv on l, as work of o's. For TLS, wrap l with [crypto/tls.NewListener].
//
// Its stage calls Shutdown, which waits for the requests in flight. It then sees to the hijacked
// connections, such as WebSockets, which Shutdown forgets. It ends their input, so that
// a Read fails while a reply can still be written, and waits until their handlers have
// returned and they have been closed. If the deadline passes first, each request's context ends,
// all connections are closed, and the error of Close names what was cut short.
//
// HTTP takes srv and l over, and wraps the Handler, ConnState and BaseContext of srv. If
// serving fails, that stops o. If o refuses work, HTTP closes l and returns [quiesce.ErrClosed].
func HTTP(o *quiesce.Owner, srv *http.Server, l net.Listener) error {
	busy := newTally(o.Context())
	srv.Handler = counted(o, busy, srv.Handler)
	srv.ConnState = noteHijacks(busy, srv.ConnState)
	srv.BaseContext = endingWith(o.Context(), srv.BaseContext)
	loop := func() error { return srv.Serve(l) }
	return start(o, l, loop, func(ctx context.Context, _ <-chan struct{}) error {
		err := srv.Shutdown(ctx)
		if ctx.Err() != nil {
			err = srv.Close()
		}
		if errors.Is(err, net.ErrClosed) { // the loop has said so
			err = nil
		}
		return errors.Join(err, busy.finish(l.Addr()))
	})
}

func counted(o *quiesce.Owner, busy *tally, next http.Handler) http.Handler {
	if next == nil {
		next = http.DefaultServeMux
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The stage may give up on a handler, but o releases nothing under it.
		if o.Enter() != nil {
			http.Error(w, "the server is closing", http.StatusServiceUnavailable)
			return
		}
		defer o.Leave()
		work := &task{name: r.Method + " " + r.URL.EscapedPath()} // a query may hold a secret
		busy.add(work)
		defer busy.remove(work)
		next.ServeHTTP(w, r)
	})
}

func noteHijacks(busy *tally, next func(net.Conn, http.ConnState)) func(net.Conn, http.ConnState) {
	return func(conn net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			busy.add(&task{name: fmt.Sprint("the hijacked connection from ", conn.RemoteAddr()), conn: conn, unwatched: true})
		}
		if next != nil {
			next(conn, state)
		}
	}
}

// endingWith returns a BaseContext that has the values of the user's own, and ends with owners too.
func endingWith(owners context.Context, own func(net.Listener) context.Context) func(net.Listener) context.Context {
	return func(l net.Listener) context.Context {
		if own == nil {
			return owners
		}
		ctx, cancel := context.WithCancel(own(l))
		context.AfterFunc(owners, cancel)
		return ctx
	}
}
