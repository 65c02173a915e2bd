package serve

import (
	"net"
	"reflect"
	"sync"
)

// silent holds the connections that have yet to make a request, as a browser's spare ones.
// Shutdown would wait five seconds for each, though it serves no request that comes meanwhile.
type silent struct {
	mu    sync.Mutex
	conns map[net.Conn]bool // nil once Shutdown has begun
}

func newSilent() *silent { return &silent{conns: map[net.Conn]bool{}} }

func (s *silent) note(conn net.Conn, isSilent bool) {
	// A listener may return a struct with a function in it, which cannot be a key.
	if !reflect.ValueOf(conn).Comparable() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !isSilent:
		delete(s.conns, conn)
	case s.conns == nil:
		_ = beneath(conn).Close() // nothing was written
	default:
		s.conns[conn] = true
	}
}

func (s *silent) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		_ = beneath(conn).Close() // nothing was written
	}
	s.conns = nil
}
