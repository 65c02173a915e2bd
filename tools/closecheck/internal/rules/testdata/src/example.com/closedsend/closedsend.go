package closedsend

import (
	"sync"

	"example.com/background"
)

func pump(events, quit chan int) {
	for {
		select {
		case events <- 0:
		case <-quit:
			return
		}
	}
}

type racy struct{ events, quit chan int }

func (r *racy) Start() { go pump(r.events, r.quit) }

func (r *racy) Close() {
	close(r.quit)
	close(r.events) // want `r.events is closed without waiting for the goroutine started at closedsend.go:21, whose send at closedsend.go:12`
}

type waitsLate struct {
	events chan int
	wg     sync.WaitGroup
}

func (w *waitsLate) Start() { w.wg.Go(func() { w.events <- 0; w.events <- 1 }) }

func (w *waitsLate) Close() {
	close(w.events) // want `w.events is closed without waiting`
	w.wg.Wait()
}

type joined struct {
	events chan int
	wg     sync.WaitGroup
}

func (j *joined) Start() {
	j.wg.Go(func() {
		for {
			j.events <- 0
		}
	})
}

func (j *joined) Close() { j.wg.Wait(); close(j.events) }

type locked struct {
	mu     sync.Mutex
	closed bool
	events chan int
}

func (l *locked) Start() {
	go func() {
		for {
			l.mu.Lock()
			if !l.closed {
				l.events <- 0
			}
			l.mu.Unlock()
		}
	}()
}

func (l *locked) Close() { l.mu.Lock(); defer l.mu.Unlock(); l.closed = true; close(l.events) }

type recovers struct{ events chan int }

func (r *recovers) Start() {
	go func() {
		defer func() { recover() }()
		for {
			r.events <- 0
		}
	}()
}

func (r *recovers) Close() { close(r.events) }

type catching struct{ out chan int }

func (c *catching) Start() {
	go func() {
		for {
			background.Catch(func() { c.out <- 0 })
		}
	}()
}

func (c *catching) Close() { close(c.out) }
