package shapes

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var errBadMagic = errors.New("bad magic")

func checkMagic(r io.Reader) error {
	if line, _ := bufio.NewReader(r).ReadString('\n'); line != "TBL1\n" {
		return errBadMagic
	}
	return nil
}

func openTable(path string) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := checkMagic(f); err != nil {
		return nil, err
	}
	return f, nil
}

// openTable forgets to close the file when it rejects the header.
func TestRacyRejectedHeader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table")
	must(t, put(path, "junk\n"))
	if _, err := openTable(path); !errors.Is(err, errBadMagic) {
		t.Errorf("got %v", err)
	}
}

// The header is good, and a cleanup closes the file ahead of the removal.
func TestSoundAcceptedHeader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table")
	must(t, put(path, "TBL1\n"))
	f, err := openTable(path)
	must(t, err)
	t.Cleanup(func() { f.Close() })
}

type wal struct {
	dir      string
	segments []*os.File
}

func (w *wal) nextSegment() error {
	name := filepath.Join(w.dir, fmt.Sprintf("%04d.wal", len(w.segments)))
	f, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err == nil {
		w.segments = append(w.segments, f)
	}
	return err
}

func (w *wal) Seal() error { return w.segments[len(w.segments)-1].Close() }

// Only the last of two segments is sealed.
func TestRacyOldSegment(t *testing.T) {
	w := &wal{dir: t.TempDir()}
	must(t, w.nextSegment())
	must(t, w.nextSegment())
	must(t, w.Seal())
}

// Each segment is sealed before the next is opened.
func TestSoundOldSegment(t *testing.T) {
	w := &wal{dir: t.TempDir()}
	for range 3 {
		must(t, w.nextSegment())
		must(t, w.Seal())
	}
}

type tailer struct{ stop, released chan struct{} }

func startTailer(path string) (*tailer, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	tl := &tailer{make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(tl.released)
		defer f.Close()
		<-tl.stop
		io.Copy(io.Discard, f)
	}()
	return tl, nil
}

// A sleep stands in for waiting until the tailer has closed its file.
func TestRacyTailerClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.log")
	must(t, put(path, "line\n"))
	tl, err := startTailer(path)
	must(t, err)
	close(tl.stop)
	time.Sleep(10 * time.Millisecond)
}

// The tailer announces that its file is closed, and the test waits for that.
func TestSoundTailerClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.log")
	must(t, put(path, "line\n"))
	tl, err := startTailer(path)
	must(t, err)
	close(tl.stop)
	await(t, tl.released)
}
