package leaky

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0") // listen
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestClosed(*testing.T)    { NewCache().Close() }
func TestCache(*testing.T)     { NewCache() }
func TestCacheToo(*testing.T)  { NewCache() }
func TestPoll(*testing.T)      { Poll(new(atomic.Bool)) }
func TestServe(t *testing.T)   { Serve(listen(t)) }
func TestSubscribe(*testing.T) { Subscribe() }

func TestPacket(*testing.T) {
	net.ListenPacket("udp", "127.0.0.1:0") // packet
}

func TestDial(t *testing.T) {
	l := listen(t)
	defer l.Close()
	net.Dial("tcp", l.Addr().String()) // dial
}

func TestServer(*testing.T) {
	httptest.NewServer(http.NotFoundHandler()) // server
}

func TestTimer(*testing.T) {
	fired := make(chan struct{})
	time.AfterFunc(0, func() { // timer
		close(fired)
		select {}
	})
	<-fired
}

func TestFetch(*testing.T) { Fetch() }
