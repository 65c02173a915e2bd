package quiescetest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

func TestSoundNetworkCode(t *testing.T) {
	shared := httptest.NewServer(http.NotFoundHandler())
	defer shared.Close()
	for range 100 {
		s := &spy{TB: t}
		quiescetest.New(s)
		response, err := shared.Client().Get(shared.URL)
		must(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		must(t, errors.Join(err, response.Body.Close()))
		shared.Client().CloseIdleConnections() // the server closes its end a moment later
		s.end().want()
	}

	// Copying between sockets takes a pipe from a pool of the runtime's.
	s := &spy{TB: t}
	quiescetest.New(s)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	client, err1 := net.Dial("tcp", listener.Addr().String())
	server, err2 := listener.Accept()
	must(t, errors.Join(err1, err2, client.Close()))
	_, err = io.Copy(server, server)
	must(t, errors.Join(err, server.Close(), listener.Close()))
	s.end().want()
}

func TestDetachedProcessIsPlacedByItsArguments(t *testing.T) {
	dir := t.TempDir()
	input, feed, err1 := os.Pipe()
	output, theirs, err2 := os.Pipe()
	must(t, errors.Join(err1, err2))
	cmd := exec.Command("sh", "-c", `setsid sh -c 'echo; read _' "$0" <&3 &`, "--dir="+dir+"/sub")
	cmd.ExtraFiles, cmd.Stdout = []*os.File{input}, theirs
	must(t, errors.Join(cmd.Run(), input.Close(), theirs.Close()))
	_, err := output.Read(make([]byte, 1))
	must(t, err)
	checked(t, dir, nothing).want(`ALIVE pid \d+: sh -c echo`)
	// It has nothing to do with a directory whose name is only part of that one's.
	checked(t, dir[:len(dir)-1], nothing).want()
	checked(t, "/"+filepath.Base(dir), nothing).want()
	must(t, feed.Close())
	_, _ = output.Read(make([]byte, 1)) // its end
	must(t, output.Close())
}

// soundServer uses all that could be mistaken for a leak.
func soundServer(t *testing.T, o *quiesce.Owner, dir string, round int) {
	d, err := o.OpenDir(dir)
	must(t, err)
	log, err := d.Create("log")
	must(t, err)
	_, err = o.Every(100*time.Microsecond, func(context.Context) error { return d.WriteFile("beat", nil, 0o600) })
	must(t, err)
	must(t, o.Go(func(ctx context.Context) error {
		<-ctx.Done()
		_, err := log.WriteString("goodbye")
		return err
	}))
	if round%10 == 0 {
		_, err := o.Start(&exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", "exec sleep 3600"}, Dir: dir}, time.Hour)
		must(t, err)
	}
}

func TestNoFalseAlarmInParallelAndUnderLoad(t *testing.T) {
	load := quiesce.New(context.Background())
	t.Cleanup(func() { must(t, load.Close()) })
	for range runtime.NumCPU() {
		_, err := load.Start(exec.Command("sh", "-c", `while kill -0 $PPID; do :; done`), time.Hour)
		must(t, err)
	}
	for lane := range 8 {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			t.Parallel()
			for round := range 250 {
				s := &spy{TB: t}
				o, dir := quiescetest.New(s)
				soundServer(t, o, dir, round)
				s.end().want()
			}
		})
	}
}

// BenchmarkCatch reports how many writes that come 50 µs after Close are caught.
func BenchmarkCatch(b *testing.B) {
	const delay = 50 * time.Microsecond
	for name, leave := range map[string]func(write func()) (closeFunc func()){
		"timer": func(write func()) func() { return func() { time.AfterFunc(delay, write) } },
		"sleep": func(write func()) func() { return func() { go func() { time.Sleep(delay); write() }() } },
		// A sleep overshoots, so this one is already running, and watches the clock.
		"spin": func(write func()) func() {
			var closed atomic.Pointer[time.Time]
			go func() {
				for closed.Load() == nil || time.Since(*closed.Load()) < delay {
				}
				write()
			}()
			return func() {
				now := time.Now()
				closed.Store(&now)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			caught := 0
			for b.Loop() {
				var wg sync.WaitGroup
				dir, s := b.TempDir(), &spy{TB: b}
				wg.Add(1)
				closeFunc := leave(func() { defer wg.Done(); _ = write(dir, "late") })
				quiescetest.Check(s, dir, func() error { closeFunc(); return nil })
				if wg.Wait(); strings.Contains(s.errors, "\nLATE ") {
					caught++
				}
			}
			b.ReportMetric(100*float64(caught)/float64(b.N), "caught-%")
			b.ReportMetric(0, "ns/op")
		})
	}
}
