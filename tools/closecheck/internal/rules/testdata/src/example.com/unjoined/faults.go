package unjoined

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"example.com/store"
)

func save() { os.WriteFile("state", nil, 0o600) }

type channel struct{ quit chan int }

func newChannel() *channel {
	quit := make(chan int)
	go func() { <-quit; save() }()
	return &channel{quit}
}

func (c *channel) Close() { close(c.quit) } // want `Close signals the goroutine started at faults.go:20 .* write at faults.go:14`

type cancelled struct{ cancel func() }

func (c *cancelled) Start(ctx context.Context) {
	ctx, c.cancel = context.WithCancel(ctx)
	go c.run(ctx)
}

func (c *cancelled) run(ctx context.Context) {
	for ctx.Err() == nil {
		store.Save("dir")
	}
}

func (c *cancelled) Stop() { c.cancel() } // want `Stop signals`

type flagged struct {
	stopped atomic.Bool
	wg      sync.WaitGroup
	log     *os.File
}

func (f *flagged) Start() {
	f.wg.Go(func() {
		for !f.stopped.Load() {
			fmt.Fprintln(f.log, "tick")
		}
	})
}

func (f *flagged) Shutdown() { f.stopped.Store(true) } // want `Shutdown signals`

type unlocksFirst struct {
	mu     sync.Mutex
	closed bool
}

func (u *unlocksFirst) Start() { store.Background(u.run) }

func (u *unlocksFirst) run() {
	for {
		u.mu.Lock()
		if u.closed {
			u.mu.Unlock()
			return
		}
		u.mu.Unlock()
		save()
	}
}

func (u *unlocksFirst) Close() { u.mu.Lock(); u.closed = true; u.mu.Unlock() } // want `Close signals`

type queue struct {
	jobs, done chan int
	once       sync.Once
}

func (q *queue) Start() {
	go func() {
		defer close(q.done)
		for range q.jobs {
			save()
		}
	}()
}

func (q *queue) Close() { q.once.Do(func() { close(q.jobs) }) } // want `Close signals`

type half struct {
	quit chan int
	wg   sync.WaitGroup
}

func (h *half) Start() {
	h.wg.Go(func() { <-h.quit })
	go func() { <-h.quit; save() }()
}

func (h *half) Close() { close(h.quit); h.wg.Wait() } // want `Close signals`

type lastWord struct{ quit chan int }

func (l *lastWord) Start() { go func() { defer save(); <-l.quit }() }
func (l *lastWord) Stop()  { l.quit <- 0 } // want `Stop signals`

type debounce struct{ timer *time.Timer }

func (d *debounce) Touch() { d.timer = time.AfterFunc(time.Second, save) }
func (d *debounce) Close() { d.timer.Stop() } // want `Close stops the timer`

func open() func() {
	ctx, cancel := context.WithCancel(context.Background())
	go func() { <-ctx.Done(); save() }()
	return func() { cancel() } // want `this function signals`
}

type neverSignals struct{ requests chan int }

func (n *neverSignals) Rotate() {
	go func() {
		for range n.requests {
			save()
		}
	}()
}

func (n *neverSignals) Close() {} // want `Close does not wait for the goroutine started at faults.go:125`

type keyed struct{ quits map[string]chan int }

func (k *keyed) Start(key string) {
	quit := make(chan int)
	k.quits[key] = quit
	go func() { <-quit; save() }()
}

func (k *keyed) Stop(key string) { // want `Stop signals`
	if quit, ok := k.quits[key]; ok {
		close(quit)
	}
}

type counted struct {
	quit chan int
	wg   sync.WaitGroup
}

func (c *counted) spawn(f func()) {
	c.wg.Add(1)
	go func() {
		defer c.wg.Done()
		f()
	}()
}

func (c *counted) Start() { c.spawn(func() { <-c.quit; save() }) }
func (c *counted) Stop()  { close(c.quit) } // want `Stop signals the goroutine`

type unprimed struct {
	quit chan int
	log  *os.File
}

func (u *unprimed) file() *os.File {
	if u.log != nil {
		return u.log
	}
	u.log, _ = os.Create("log")
	return u.log
}

func (u *unprimed) Start(eager bool) {
	if eager {
		u.file()
	}
	go func() { <-u.quit; u.file() }()
}

func (u *unprimed) Close() { close(u.quit) } // want `Close signals`

type resaved struct {
	quit  chan int
	saves int
}

func (r *resaved) save() int {
	save()
	r.saves = r.saves + 1
	return r.saves
}

func (r *resaved) Start() {
	r.save()
	go func() { <-r.quit; r.save() }()
}

func (r *resaved) Close() { close(r.quit) } // want `Close signals`

type ungated struct{ other interface{ Stop() } }

func (u *ungated) Start() { go save() }

func (u *ungated) Stop() { u.other.Stop() } // want `Stop does not wait`
