package shapes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

type renderPool struct {
	dir           string
	pages         chan string
	jobs, workers sync.WaitGroup
}

func newRenderPool(dir string, size int) *renderPool {
	p := &renderPool{dir: dir, pages: make(chan string)}
	p.workers.Add(size)
	for id := range size {
		go p.work(id)
	}
	return p
}

func (p *renderPool) work(id int) {
	defer p.workers.Done()
	n := 0
	for page := range p.pages {
		put(filepath.Join(p.dir, page+".html"), page)
		n++
		p.jobs.Done()
	}
	time.Sleep(10 * time.Millisecond)
	p.writeStats(id, n)
}

func (p *renderPool) writeStats(id, n int) {
	os.WriteFile(filepath.Join(p.dir, fmt.Sprint("stats-", id)), fmt.Append(nil, n), 0o600)
}

func (p *renderPool) Render(pages ...string) {
	p.jobs.Add(len(pages))
	for _, page := range pages {
		p.pages <- page
	}
	close(p.pages)
	p.jobs.Wait()
}

// Render waits for the jobs, but the workers write statistics on their way out.
func TestRacyPoolStats(t *testing.T) {
	p := newRenderPool(t.TempDir(), 2)
	p.Render("home", "about", "news")
	if !exists(filepath.Join(p.dir, "news.html")) {
		t.Error("page missing")
	}
}

// The workers themselves are waited for.
func TestSoundPoolStats(t *testing.T) {
	p := newRenderPool(t.TempDir(), 2)
	t.Cleanup(p.workers.Wait)
	p.Render("home", "about", "news")
}

type group struct {
	results chan error
	running int
}

func (g *group) Go(f func() error) {
	g.running++
	go func() { g.results <- f() }()
}

// Wait returns at the first error, or when every task has succeeded.
func (g *group) Wait() error {
	for g.running > 0 {
		g.running--
		if err := <-g.results; err != nil {
			return err
		}
	}
	return nil
}

var errNoPart = errors.New("no such part")

func fetchPart(dir string, n int) error {
	if n < 0 {
		return errNoPart
	}
	time.Sleep(20 * time.Millisecond)
	return os.WriteFile(filepath.Join(dir, fmt.Sprint("part", n)), nil, 0o600)
}

func fetchAll(dir string, parts ...int) *group {
	g := &group{results: make(chan error, len(parts))}
	for _, n := range parts {
		g.Go(func() error { return fetchPart(dir, n) })
	}
	return g
}

// Wait returns at the first error and abandons the other downloads.
func TestRacyFirstError(t *testing.T) {
	if err := fetchAll(t.TempDir(), 1, -1, 2).Wait(); !errors.Is(err, errNoPart) {
		t.Errorf("got %v", err)
	}
}

// Wait is called again until no task is left.
func TestSoundFirstError(t *testing.T) {
	g := fetchAll(t.TempDir(), 1, -1, 2)
	var err error
	for g.running > 0 {
		err = errors.Join(err, g.Wait())
	}
	if !errors.Is(err, errNoPart) {
		t.Errorf("got %v", err)
	}
}

type sharder struct {
	dir   string
	slots chan struct{}
}

func (s *sharder) build(n int) {
	os.MkdirAll(filepath.Join(s.dir, fmt.Sprint("shard", n), "data"), 0o700)
}

// The slot is taken inside the goroutine, so the drain can get there first.
func TestRacySemaphore(t *testing.T) {
	s := &sharder{t.TempDir(), make(chan struct{}, 2)}
	for n := range 4 {
		go func() {
			s.slots <- struct{}{}
			defer func() { <-s.slots }()
			s.build(n)
		}()
	}
	time.Sleep(25 * time.Millisecond)
	for range cap(s.slots) {
		s.slots <- struct{}{}
	}
	for range cap(s.slots) {
		<-s.slots
	}
}

// Each slot is taken before its goroutine starts, so holding all of them is a join.
func TestSoundSemaphore(t *testing.T) {
	s := &sharder{t.TempDir(), make(chan struct{}, 2)}
	for n := range 4 {
		s.slots <- struct{}{}
		go func() {
			defer func() { <-s.slots }()
			s.build(n)
		}()
	}
	for range cap(s.slots) {
		s.slots <- struct{}{}
	}
}
