package serve_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/serve"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return l
}

// request sends one, and returns what follows on its connection.
func request(t *testing.T, l net.Listener, path string) *bufio.Reader {
	conn, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path)
	must(t, err)
	return bufio.NewReader(conn)
}

func rest(r io.Reader) string {
	text, _ := io.ReadAll(r) // a reset ends it too
	return string(text)
}

func newServer(t *testing.T, srv *http.Server, handle http.HandlerFunc) (*quiesce.Owner, net.Listener) {
	o, l := quiesce.New(context.Background()), listen(t)
	srv.Handler = handle
	must(t, serve.HTTP(o, srv, l))
	return o, l
}

// expire has the deadline pass at once, and returns the error of Close.
func expire(t *testing.T, o *quiesce.Owner) error {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if err := o.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Shutdown gave %v", err)
	}
	return o.Close()
}

func wantText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func TestRequestInFlightIsAnswered(t *testing.T) {
	entered, stopping := make(chan struct{}), make(chan struct{})
	srv := new(http.Server)
	srv.RegisterOnShutdown(func() { close(stopping) })
	o, l := newServer(t, srv, func(w http.ResponseWriter, r *http.Request) {
		close(entered)
		<-stopping
		fmt.Fprint(w, "cancelled: ", r.Context().Err())
	})
	reply := request(t, l, "/")
	<-entered
	must(t, o.Close())
	if text := rest(reply); !strings.HasSuffix(text, "cancelled: <nil>") {
		t.Errorf("got %q", text)
	}
}

func TestHijackedConnectionsAreFinished(t *testing.T) {
	for _, handedOff := range []bool{false, true} {
		var hijacks atomic.Int32
		var finished atomic.Bool
		srv := &http.Server{ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateHijacked {
				hijacks.Add(1)
			}
		}}
		converse := func(conn net.Conn) {
			defer conn.Close() //nolint:errcheck // the client checks what it got
			fmt.Fprintln(conn, "hello")
			_, _ = io.Copy(io.Discard, conn)
			time.Sleep(20 * time.Millisecond) // a Close that does not wait is well ahead by now
			finished.Store(true)
			fmt.Fprint(conn, "goodbye")
		}
		o, l := newServer(t, srv, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack() // HTTP/1.1 can
			if handedOff {
				go converse(conn)
			} else {
				converse(conn)
			}
		})
		reply := request(t, l, "/")
		_, err := reply.ReadString('\n')
		must(t, errors.Join(err, o.Close()))
		if !finished.Load() || rest(reply) != "goodbye" || hijacks.Load() != 1 {
			t.Errorf("handed off: %v; it was not finished, or ConnState was not called", handedOff)
		}
	}
}

func TestStuckRequestsAreCancelledAndNamed(t *testing.T) {
	type key struct{}
	entered := make(chan string)
	srv := &http.Server{BaseContext: func(net.Listener) context.Context { return context.WithValue(t.Context(), key{}, "own") }}
	o, l := newServer(t, srv, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/socket" {
			_, _, _ = http.NewResponseController(w).Hijack() // and never closed
		}
		entered <- fmt.Sprint(r.Context().Value(key{}))
		<-r.Context().Done()
	})
	request(t, l, "/slow?token=hunter2")
	socket := request(t, l, "/socket")
	if got := <-entered + <-entered; got != "ownown" {
		t.Errorf("the values of BaseContext are %q", got)
	}
	err := expire(t, o)
	wantText(t, err, "GET /slow", "GET /socket", "the hijacked connection from 127.0.0.1")
	if rest(socket); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the query is in %q", err)
	}
}

func TestStuckConnectionIsClosedAndNamed(t *testing.T) {
	o, l := quiesce.New(context.Background()), listen(t)
	must(t, serve.Conns(o, l, func(_ context.Context, conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = conn.Write(make([]byte, 1<<16))
		}
	}))
	_, err := request(t, l, "/").ReadByte()
	must(t, err)
	wantText(t, expire(t, o), "the connection from 127.0.0.1")
}

func TestInputThatIsCutOffDoesNotLookComplete(t *testing.T) {
	o, l := quiesce.New(context.Background()), listen(t)
	must(t, serve.Conns(o, l, func(_ context.Context, conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		fmt.Fprintf(conn, "%T\n", conn.(interface{ NetConn() net.Conn }).NetConn())
		_, err := io.ReadAll(conn)
		fmt.Fprint(conn, errors.Is(err, net.ErrClosed))
	}))
	reply := request(t, l, "/")
	accepted, err := reply.ReadString('\n')
	must(t, errors.Join(err, o.Close()))
	if got := accepted + rest(reply); got != "*net.TCPConn\ntrue" {
		t.Errorf("got %q", got)
	}
}

// A pipes is a listener that works in a synctest bubble.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return new(net.TCPAddr) }

func TestConnectionWithNoRequestIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, l := quiesce.New(context.Background()), make(pipes)
		must(t, serve.HTTP(o, new(http.Server), l))
		_, silent := net.Pipe()
		l <- silent
		client, odd := net.Pipe()
		l <- struct {
			net.Conn
			notComparable func()
		}{Conn: odd}
		must(t, client.Close())
		synctest.Wait()
		o.Stop()
		must(t, o.Wait(time.Second))
	})
}

func TestHijackedHTTP2KeepsItsInput(t *testing.T) {
	o, l := newServer(t, new(http.Server), func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack() // HTTP/1.1 can
		defer conn.Close()                                   //nolint:errcheck // the client checks what it got
		fmt.Fprintln(conn, "hello")
		_, _ = io.Copy(conn, conn)
	})
	h2c, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	defer h2c.Close() //nolint:errcheck // the server has
	fmt.Fprint(h2c, "PRI * HTTP/2.0\r\n\r\n")
	echo := bufio.NewScanner(h2c)
	echo.Scan()
	other := request(t, l, "/")
	_, err = other.ReadByte()
	must(t, err)

	o.Stop()
	rest(other) // so the stage has come to the hijacked connections
	fmt.Fprintln(h2c, "more")
	if echo.Scan(); echo.Text() != "more" {
		t.Errorf("got %q", echo.Text())
	}
	wantText(t, expire(t, o), "Server.Protocols")
}

var servers = map[string]func(*quiesce.Owner, net.Listener) error{
	"HTTP": func(o *quiesce.Owner, l net.Listener) error { return serve.HTTP(o, new(http.Server), l) },
	"Conns": func(o *quiesce.Owner, l net.Listener) error {
		return serve.Conns(o, l, func(context.Context, net.Conn) {})
	},
}

func TestListenerIsClosedInEachCase(t *testing.T) {
	for name, start := range servers {
		for _, refused := range []bool{false, true} {
			o, l := quiesce.New(context.Background()), listen(t)
			if refused {
				must(t, o.Close())
			}
			if err := start(o, l); errors.Is(err, quiesce.ErrClosed) != refused {
				t.Errorf("%s gave %v", name, err)
			}
			must(t, o.Close())
			if err := l.Close(); !errors.Is(err, net.ErrClosed) {
				t.Errorf("%s has left its listener open", name)
			}
		}
	}
}

func TestFailedListenerStopsTheOwner(t *testing.T) {
	for _, start := range servers {
		o, l := quiesce.New(context.Background()), listen(t)
		must(t, errors.Join(start(o, l), l.Close()))
		wantText(t, o.Wait(time.Minute), "serving on 127.0.0.1")
	}
}
