package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

var errStopping = fmt.Errorf("quiesce: the server is stopping: %w", net.ErrClosed)

// A stoppable is a connection on which an input that we have ended does not pass for a complete one.
type stoppable struct {
	net.Conn
	ended atomic.Bool
}

// NetConn returns the connection that was accepted.
func (s *stoppable) NetConn() net.Conn { return s.Conn }

func (s *stoppable) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if s.ended.Load() && (errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded)) {
		err = errStopping
	}
	return n, err
}

// beneath returns the socket under a connection such as one of TLS.
func beneath(conn net.Conn) net.Conn {
	for {
		outer, wraps := conn.(interface{ NetConn() net.Conn })
		if !wraps {
			return conn
		}
		conn = outer.NetConn()
	}
}

// endInput makes each Read fail that would block, and leaves writing alone.
func endInput(conn net.Conn) {
	if s, ok := conn.(*stoppable); ok {
		s.ended.Store(true)
	}
	// A handler may set a new deadline, so this is the surer way. But Windows then resets a connection that gets data.
	half, ok := beneath(conn).(interface{ CloseRead() error })
	if !ok || runtime.GOOS == "windows" || half.CloseRead() != nil {
		_ = conn.SetReadDeadline(time.Now()) // it may be closed already
	}
}

// isClosed reports whether a socket is. Of another sort of connection that is not known.
func isClosed(conn net.Conn) (closed, known bool) {
	socket, ok := beneath(conn).(syscall.Conn)
	if !ok {
		return false, false
	}
	raw, err := socket.SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil, true
}
