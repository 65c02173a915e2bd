package shapes

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

type exporter struct{ dir string }

func (e exporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "2")
	io.WriteString(w, "ok")
	http.NewResponseController(w).Flush()
	time.Sleep(40 * time.Millisecond)
	e.archive()
}

func (e exporter) archive() {
	os.WriteFile(filepath.Join(e.dir, "export.csv"), []byte("a,b\n"), 0o600)
}

func get(t *testing.T, srv *httptest.Server) {
	t.Helper()
	resp, err := srv.Client().Get(srv.URL)
	must(t, err)
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	must(t, err)
}

// TimeoutHandler runs the handler in a goroutine that Server.Close does not wait for.
func TestRacyTimeoutHandler(t *testing.T) {
	srv := httptest.NewServer(http.TimeoutHandler(exporter{t.TempDir()}, 5*time.Millisecond, "slow"))
	defer srv.Close()
	get(t, srv)
}

// The handler writes after it has answered, but Server.Close waits for it.
func TestSoundHandlerAfterReply(t *testing.T) {
	srv := httptest.NewServer(exporter{t.TempDir()})
	defer srv.Close()
	get(t, srv)
}

type agent struct{ dir string }

func (a *agent) listen() (net.Listener, error) {
	return net.Listen("unix", filepath.Join(a.dir, "ctl"))
}

func (a *agent) serve(stop <-chan struct{}) {
	l, err := a.listen()
	if err != nil {
		return
	}
	defer l.Close()
	<-stop
}

// Nothing makes sure that the socket is bound before the directory goes.
func TestRacyControlSocket(t *testing.T) {
	a := &agent{scratch(t)}
	defer discard(t, a.dir)
	stop := make(chan struct{})
	defer close(stop)
	go a.serve(stop)
	time.Sleep(20 * time.Millisecond)
}

// The reply on the socket is sent only after the snapshot is written and closed.
func TestSoundControlSocket(t *testing.T) {
	a := &agent{scratch(t)}
	defer discard(t, a.dir)
	l, err := a.listen()
	if err != nil {
		t.Skip(err)
	}
	defer l.Close()
	client, err := net.Dial("unix", l.Addr().String())
	must(t, err)
	defer client.Close()
	go func() {
		conn, err := l.Accept()
		if err != nil {
			client.Close()
			return
		}
		defer conn.Close()
		put(filepath.Join(a.dir, "snapshot"), "s")
		io.WriteString(conn, "k")
	}()
	_, err = io.ReadFull(client, make([]byte, 1))
	must(t, err)
}
