package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"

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
// A request that has no end of its own, such as a stream of events, needs [http.Server.RegisterOnShutdown]
// to tell it. A goroutine that a handler starts, as [http.TimeoutHandler] does, is not owned:
// have it call [quiesce.Owner.Enter].
//
// HTTP takes srv and l over, and wraps the Handler, ConnState and BaseContext of srv. If
// serving fails, that stops o. If o refuses work, HTTP closes l and returns [quiesce.ErrClosed].
func HTTP(o *quiesce.Owner, srv *http.Server, l net.Listener) error {
	s := &server{owner: o, busy: newTally(o.Context()), silent: newSilent()}
	srv.Handler = s.counted(srv.Handler)
	srv.ConnState = s.noteStates(srv.ConnState)
	srv.BaseContext = endingWith(o.Context(), srv.BaseContext)
	srv.RegisterOnShutdown(s.silent.closeAll)
	loop := func() error { return srv.Serve(l) }
	return start(o, l, loop, func(ctx context.Context, _ <-chan struct{}) error {
		err := srv.Shutdown(ctx)
		if ctx.Err() != nil {
			err = srv.Close()
		}
		if errors.Is(err, net.ErrClosed) { // the loop has said so
			err = nil
		}
		return errors.Join(err, s.busy.finish(l.Addr()))
	})
}

// A server is what HTTP knows of the connections and requests.
type server struct {
	owner  *quiesce.Owner
	busy   *tally
	silent *silent
	h2c    sync.Map // has the address of each client whose request begins HTTP/2 with no TLS
}

func (s *server) counted(next http.Handler) http.Handler {
	if next == nil {
		next = http.DefaultServeMux
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The stage may give up on a handler, but the owner releases nothing under it.
		if s.owner.Enter() != nil {
			http.Error(w, "the server is closing", http.StatusServiceUnavailable)
			return
		}
		defer s.owner.Leave()
		work := &task{name: r.Method + " " + r.URL.EscapedPath()} // a query may hold a secret
		s.busy.add(work)
		defer s.busy.remove(work)
		// x/net's package h2c hijacks such a connection, and serves its requests out of our sight.
		if r.Method == "PRI" || strings.EqualFold(r.Header.Get("Upgrade"), "h2c") {
			s.h2c.Store(r.RemoteAddr, true)
			defer s.h2c.Delete(r.RemoteAddr)
		}
		next.ServeHTTP(w, r)
	})
}

func (s *server) noteStates(next func(net.Conn, http.ConnState)) func(net.Conn, http.ConnState) {
	return func(conn net.Conn, state http.ConnState) {
		s.silent.note(conn, state == http.StateNew)
		if state == http.StateHijacked {
			client := fmt.Sprint(conn.RemoteAddr())
			work := &task{name: "the hijacked connection from " + client, conn: conn, unwatched: true}
			_, work.keepsInput = s.h2c.Load(client)
			if work.keepsInput {
				work.name += ", whose HTTP/2 only Server.Protocols can drain"
			}
			s.busy.add(work)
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
