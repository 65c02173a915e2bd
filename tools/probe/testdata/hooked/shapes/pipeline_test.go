package shapes

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// chunker unpacks one chunk ahead of its reader.
type chunker struct {
	dir   string
	ahead sync.WaitGroup
}

func (c *chunker) unpack(n int, out chan<- string) {
	defer c.ahead.Done()
	time.Sleep(10 * time.Millisecond)
	path := filepath.Join(c.dir, fmt.Sprint("chunk", n))
	os.WriteFile(path, []byte("data"), 0o600)
	out <- path
}

func (c *chunker) Chunks(count int) iter.Seq[string] {
	return func(yield func(string) bool) {
		next := make(chan string, 1)
		c.ahead.Add(1)
		go c.unpack(0, next)
		for n := 1; n <= count; n++ {
			path := <-next
			if n < count {
				c.ahead.Add(1)
				go c.unpack(n, next)
			}
			if !yield(path) {
				return
			}
		}
	}
}

// Breaking out of the loop leaves the read-ahead running.
func TestRacyReadAhead(t *testing.T) {
	c := &chunker{dir: t.TempDir()}
	for path := range c.Chunks(5) {
		if filepath.Base(path) == "chunk1" {
			break
		}
	}
}

// The sequence is pulled to its end, and nothing is read ahead of the last chunk.
func TestSoundReadAhead(t *testing.T) {
	c := &chunker{dir: t.TempDir()}
	next, stop := iter.Pull(c.Chunks(3))
	defer stop()
	for path, ok := next(); ok; path, ok = next() {
		if !exists(path) {
			t.Errorf("%s missing", path)
		}
	}
}

type outbox struct {
	dir          string
	cond         *sync.Cond
	queue        []string
	busy, closed bool
}

func openOutbox(dir string, mail ...string) *outbox {
	o := &outbox{dir: dir, cond: sync.NewCond(new(sync.Mutex)), queue: mail}
	go o.run()
	return o
}

func (o *outbox) run() {
	o.cond.L.Lock()
	defer o.cond.L.Unlock()
	for !o.closed {
		if len(o.queue) == 0 {
			o.cond.Wait()
			continue
		}
		id := o.queue[0]
		o.queue, o.busy = o.queue[1:], true
		o.cond.Broadcast()
		o.cond.L.Unlock()
		o.deliver(id)
		o.cond.L.Lock()
		o.busy = false
		o.cond.Broadcast()
	}
}

func (o *outbox) deliver(id string) {
	time.Sleep(10 * time.Millisecond)
	f, err := os.CreateTemp(o.dir, "mail-*")
	if err != nil {
		return
	}
	f.Close()
	os.Rename(f.Name(), filepath.Join(o.dir, id+".eml"))
}

func (o *outbox) CloseWhen(ready func() bool) {
	o.cond.L.Lock()
	defer o.cond.L.Unlock()
	for !ready() {
		o.cond.Wait()
	}
	o.closed = true
	o.cond.Broadcast()
}

// The queue is empty as soon as the last message is taken, before it is delivered.
func TestRacyQueueEmpty(t *testing.T) {
	o := openOutbox(t.TempDir(), "m1", "m2")
	o.CloseWhen(func() bool { return len(o.queue) == 0 })
}

// The condition also covers the message in flight.
func TestSoundQueueIdle(t *testing.T) {
	o := openOutbox(t.TempDir(), "m1", "m2")
	o.CloseWhen(func() bool { return len(o.queue) == 0 && !o.busy })
}
