package unjoined

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

type joined struct {
	quit chan int
	wg   sync.WaitGroup
}

func (j *joined) Start() { j.wg.Go(func() { <-j.quit; save() }) }
func (j *joined) Close() { close(j.quit); j.wg.Wait() }

type awaitable struct{ quit, done chan int }

func (a *awaitable) Start() { go func() { defer close(a.done); <-a.quit; save() }() }
func (a *awaitable) Stop()  { close(a.quit) }
func (a *awaitable) Wait()  { <-a.done }

type printer struct{ quit chan int }

func (p *printer) Start() { go func() { <-p.quit; fmt.Fprintln(os.Stderr, "bye") }() }
func (p *printer) Close() { close(p.quit) }

type callersGoroutine struct{ quit chan int }

func (c *callersGoroutine) Run()   { <-c.quit; save() }
func (c *callersGoroutine) Close() { close(c.quit) }

func run(c *callersGoroutine, wg *sync.WaitGroup) { wg.Go(c.Run) }

type answering struct{ requests chan chan int }

func (a *answering) Start() {
	go func() {
		for reply := range a.requests {
			save()
			reply <- 0
		}
	}()
}

func (a *answering) Close() { close(a.requests) }

type handshake struct{ quit chan int }

func (h *handshake) Start() {
	go func() {
		for {
			select {
			case <-h.quit:
				return
			case <-time.After(time.Second):
				save()
			}
		}
	}()
}

func (h *handshake) Stop() { h.quit <- 0 }

type locked struct {
	sync.Mutex
	closed bool
	timer  *time.Timer
}

func (l *locked) Touch() { l.timer = time.AfterFunc(time.Second, l.flush) }

func (l *locked) flush() {
	l.Lock()
	defer l.Unlock()
	if !l.closed {
		save()
	}
}

func (l *locked) Close() { l.Lock(); defer l.Unlock(); l.closed = true; l.timer.Stop() }

type timerNotStopped struct{ closed bool }

func (n *timerNotStopped) Touch() {
	time.AfterFunc(time.Second, func() {
		if !n.closed {
			save()
		}
	})
}

func (n *timerNotStopped) Close() { n.closed = true }

type transacting struct {
	mu     sync.Mutex
	closed bool
}

func (x *transacting) begin() bool { x.mu.Lock(); return !x.closed }

func (x *transacting) Start() {
	go func() {
		if x.begin() {
			save()
		}
		x.mu.Unlock()
	}()
}

func (x *transacting) Close() { x.mu.Lock(); defer x.mu.Unlock(); x.close() }
func (x *transacting) close() { x.closed = true }

type appends struct{ log *os.File }

func (a *appends) Note()  { go a.log.WriteString("note") }
func (a *appends) Close() { a.log.Close() }

type syncs struct {
	log  *os.File
	quit chan int
}

func (s *syncs) Start() { go func() { <-s.quit; s.log.Sync() }() }
func (s *syncs) Close() { close(s.quit) }

type inMemory struct{ closed bool }
type onDisk struct{}

func (m *inMemory) Stop() { m.closed = true }

func either(memory bool) interface{} {
	if memory {
		return &inMemory{}
	}
	go save() // want `nothing can wait`
	return &onDisk{}
}

type crashing struct{ closed bool }

func (c *crashing) Stop() { c.closed = true }

func (c *crashing) Start(serve func() error) {
	go func() {
		if err := serve(); err != nil {
			os.Remove("pid")
			fmt.Println("giving up")
			panic(err)
		}
	}()
}

type buffered struct {
	mu     sync.Mutex
	quit   chan int
	file   *os.File
	writer *bufio.Writer
}

func (b *buffered) Start() {
	b.writer = bufio.NewWriter(b.file)
	go func() {
		for {
			select {
			case <-b.quit:
				return
			case <-time.After(time.Second):
				b.mu.Lock()
				b.writer.Flush()
				b.mu.Unlock()
			}
		}
	}()
}

func (b *buffered) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.quit)
	b.file.Close()
}

type primed struct {
	quit  chan int
	files map[string]*os.File
}

func (p *primed) file(name string) *os.File {
	file := p.files[name]
	if file != nil {
		return file
	}
	file, _ = os.Create(name)
	p.files[name] = file
	return file
}

func (p *primed) Follow(name string) {
	p.file(name)
	go func() { <-p.quit; p.file(name).Stat() }()
}

func (p *primed) Close() { close(p.quit) }

type abstract struct {
	mu     sync.Mutex
	file   io.WriteCloser
	writer *bufio.Writer
}

func (a *abstract) Start(name string) {
	file, _ := os.Create(name)
	a.file, a.writer = file, bufio.NewWriter(file)
	go func() {
		for range time.Tick(time.Second) {
			a.mu.Lock()
			a.writer.Flush()
			a.file.Write(nil)
			a.mu.Unlock()
		}
	}()
}

func (a *abstract) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.file.Close()
}

type gated struct {
	gate interface {
		Enter() bool
		Leave()
		Stop()
	}
}

func (g *gated) Start() {
	go func() {
		for g.gate.Enter() {
			save()
			g.gate.Leave()
		}
	}()
}

func (g *gated) Stop() { g.gate.Stop() }

type rotating struct {
	mu   sync.Mutex
	file *os.File
}

func (r *rotating) rotate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.file.Close()
	if err != nil {
		return
	}
	r.file, _ = os.Create("next")
}

func (r *rotating) Start() { go r.rotate() }

func (r *rotating) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.file.Close()
}
