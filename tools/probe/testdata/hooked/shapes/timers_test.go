package shapes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// draft saves itself once edits have paused.
type draft struct {
	path    string
	timer   *time.Timer
	pending sync.WaitGroup
}

func (d *draft) Edit() {
	d.Cancel()
	d.pending.Add(1)
	d.timer = time.AfterFunc(25*time.Millisecond, d.autosave)
}

func (d *draft) autosave() {
	defer d.pending.Done()
	os.WriteFile(d.path, []byte("draft"), 0o600)
}

func (d *draft) Cancel() {
	if d.timer != nil && d.timer.Stop() {
		d.pending.Done()
	}
}

// The last edit leaves a timer armed that nothing stops.
func TestRacyDebounce(t *testing.T) {
	d := &draft{path: filepath.Join(t.TempDir(), "draft.txt")}
	for range 3 {
		d.Edit()
	}
}

// Every timer is either stopped in time or waited for.
func TestSoundDebounce(t *testing.T) {
	d := &draft{path: filepath.Join(t.TempDir(), "draft.txt")}
	defer d.pending.Wait()
	defer d.Cancel()
	for range 3 {
		d.Edit()
		time.Sleep(12 * time.Millisecond)
	}
}

type rotator struct {
	dir  string
	gen  atomic.Int32
	quit chan struct{}
}

func (r *rotator) loop() {
	tick := time.NewTicker(15 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			r.rotate()
		case <-r.quit:
			return
		}
	}
}

func (r *rotator) rotate() {
	live := filepath.Join(r.dir, "app.log")
	os.Rename(live, fmt.Sprintf("%s.%d", live, r.gen.Load()))
	os.WriteFile(live, nil, 0o600)
	r.gen.Add(1)
}

// Closing quit does not wait for a rotation that has already begun.
func TestRacyRotation(t *testing.T) {
	r := &rotator{dir: t.TempDir(), quit: make(chan struct{})}
	go r.loop()
	defer close(r.quit)
	eventually(t, func() bool { return r.gen.Load() >= 2 })
}

// An unbuffered send on quit completes only between rotations, and ends the loop.
func TestSoundRotation(t *testing.T) {
	r := &rotator{dir: t.TempDir(), quit: make(chan struct{})}
	go r.loop()
	defer func() { r.quit <- struct{}{} }()
	eventually(t, func() bool { return r.gen.Load() >= 2 })
}

type lease struct{ dir string }

func (l lease) markExpired() {
	time.Sleep(8 * time.Millisecond)
	os.Mkdir(filepath.Join(l.dir, "expired"), 0o700)
}

// The deferred cancel starts the AfterFunc just as the test returns.
func TestRacyLeaseExpiry(t *testing.T) {
	l := lease{t.TempDir()}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	context.AfterFunc(ctx, l.markExpired)
	must(t, put(filepath.Join(l.dir, "holder"), "me"))
}

// When stop comes too late, the cleanup waits for the AfterFunc to finish.
func TestSoundLeaseExpiry(t *testing.T) {
	l := lease{t.TempDir()}
	marked := make(chan struct{})
	stop := context.AfterFunc(t.Context(), func() {
		defer close(marked)
		l.markExpired()
	})
	t.Cleanup(func() {
		if !stop() {
			<-marked
		}
	})
	must(t, put(filepath.Join(l.dir, "holder"), "me"))
}
