package serve

import (
	"net"
	"runtime"
	"syscall"
	"time"
)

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
