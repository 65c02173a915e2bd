package unclosed

import (
	"context"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"example.com/store"
	"example.com/storetest"
)

func TestNever(t *testing.T) {
	db, err := store.Open(t.TempDir()) // want `db is never closed \(https://.*/docs/closecheck/unclosed.md\)`
	if err != nil {
		t.Fatal(err)
	}
	db.Put("x")
}

func TestBorrowed(t *testing.T) {
	db := storetest.Bare(t) // want `db is never closed`
	storetest.Fill(t, db)
	t.Log(db)
	file, err := os.Open("x") // want `file is never closed`
	storetest.NoError(t, err)
	io.ReadAll(file)
}

func TestDropped(t *testing.T) {
	storetest.Bare(t)                          // want `the result of storetest.Bare is never closed`
	if _, err := store.Open("x"); err != nil { // want `never closed`
		t.Fatal(err)
	}
}

func TestFatalFirst(t *testing.T) {
	db := storetest.Bare(t) // want `db is not closed on the path that ends at faults_test.go:42`
	if db.Put("x") != nil {
		t.Fatal("put")
	}
	db.Close()
}

func TestSkipFirst(t *testing.T) {
	file, _ := os.Open("x") // want `file is not closed on the path`
	if testing.Short() {
		t.Skip()
	}
	defer file.Close()
}

func TestReopened(t *testing.T) {
	db := storetest.Bare(t) // want `db is not closed before it is overwritten`
	db.Put("x")
	db = storetest.Bare(t)
	defer db.Close()
	db = storetest.Bare(t) // want `db is not closed on the path`
	db.Put("x")
}

func TestStarted(t *testing.T) {
	s := store.NewServer()
	s.Start()                         // want `s is never closed`
	store.Running()                   // want `never closed`
	store.Watch(context.Background()) // want `never closed`
}

func TestTable(t *testing.T) {
	open := func() *store.DB { return storetest.Bare(t) }
	for _, name := range []string{"a", "b"} {
		t.Run(name, func(t *testing.T) {
			defer t.Log("done")
			db := open() // want `db is never closed`
			db.Put(name)
		})
	}
}

type rig struct{ db, spare *store.DB }

func newRig(t *testing.T) *rig {
	r := &rig{db: storetest.Bare(t)} // want `db is never closed`
	r.spare = storetest.Bare(t)
	t.Cleanup(func() { r.spare.Close() })
	r.db.Put("x")
	return r
}

func filled() (*store.DB, error) {
	db, err := store.Open("x") // want `db is not closed on the path`
	if err != nil {
		return nil, err
	}
	if err := db.Put("x"); err != nil {
		return nil, err
	}
	return db, nil
}

func TestOwnErrorFirst(t *testing.T) {
	db := storetest.Bare(t) // want `db is not closed on the path`
	if err := db.Put("x"); err != nil {
		t.Fatal(err)
	}
	db.Close()
}

type crew struct{ jobs chan int }

func newCrew(size int) *crew {
	c := &crew{make(chan int)}
	for range size {
		go func() { <-c.jobs }()
	}
	return c
}

func (c *crew) Close() { close(c.jobs) }

func TestGivenAJob(t *testing.T) {
	c := newCrew(2) // want `c is never closed`
	c.jobs <- 1
}

func TestNobodyListensForTheEnd(t *testing.T) {
	j := &job{make(chan int)}
	j.Start() // want `j is never closed`
}

type ticker struct {
	running bool
	name    string
	quit    chan int
}

func (k *ticker) Start() error {
	if k.running {
		return nil
	}
	if k.name == "" {
		return os.ErrInvalid
	}
	k.running = true
	go func() { <-k.quit }()
	return nil
}

func (k *ticker) Stop() { close(k.quit) }

func TestGuardsAreNoSettings(t *testing.T) {
	k := &ticker{name: "k"}
	k.Start() // want `k is never closed`
}

type alarm struct{ timer *time.Timer }

func (a *alarm) Stop() { a.timer.Stop() }

func newAlarm() *alarm { return &alarm{time.AfterFunc(time.Hour, func() {})} }

type busyLoop struct {
	started atomic.Bool
	starts  int
	state   int32
	stopped atomic.Bool
}

func (s *busyLoop) Stop() { s.stopped.Store(true) }

func (s *busyLoop) Start() {
	if s.started.Swap(true) || s.starts > 0 || atomic.SwapInt32(&s.state, 1) == 1 {
		return
	}
	s.starts++
	go func() {
		for !s.stopped.Load() {
		}
	}()
}

func TestLastsWithNoChannel(t *testing.T) {
	newAlarm() // want `never closed`
	s := &busyLoop{}
	s.Start() // want `s is never closed`
}
