package detached

import (
	"context"
	"os"
	"sync"
	"time"

	"example.com/background"
	"example.com/store"
)

func save() error { return os.WriteFile("state", nil, 0o600) }

type Index struct{ mu sync.Mutex }

func (x *Index) Add() {
	go save() // want `nothing can wait for this goroutine, which writes at detached.go:13`
}

func Sweep(stop <-chan int, swept func()) {
	go func() { // want `nothing can wait`
		for {
			select {
			case <-stop:
				return
			case <-time.After(time.Second):
				save()
				swept()
			}
		}
	}()
}

func ThroughWrappers() {
	store.Background(func() { store.Save("dir") }) // want `nothing can wait`
}

func WithTimeout(ctx context.Context) error {
	result := make(chan error, 1)
	go func() { result <- save() }() // want `once WithTimeout gives up at detached.go:45, nothing can wait`
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func WaitsAfterTimeout(ctx context.Context) error {
	result := make(chan error, 1)
	go func() { result <- save() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return <-result
	}
}

func ReturnsChannel() <-chan int {
	done := make(chan int)
	go func() { defer close(done); save() }()
	return done
}

func CallsBack(done func()) { go func() { save(); done() }() }

func Counted(wg *sync.WaitGroup) { go func() { defer wg.Done(); save() }() }

func (x *Index) HandsOverLock() {
	x.mu.Lock()
	go func() { defer x.mu.Unlock(); save() }()
}

func OnlyReads() { go os.ReadFile("state") }

func OnSignal(signals chan os.Signal) { go func() { <-signals; save() }() }

func saveCrash() {
	if recover() != nil {
		save()
	}
}

func OnPanic() { go func() { defer saveCrash() }() }

func inAnotherPackage() {
	go background.Save("state") // want `nothing can wait`
	go background.Send("")
}

type counter struct{ inMemory bool }

func newCounter(inMemory bool) *counter { return &counter{inMemory: inMemory} }

func (c *counter) add() {
	if !c.inMemory {
		save()
	}
}

func (c *counter) AddLater() {
	go c.add() // want `nothing can wait`
}

type batch struct{ full bool }

func (b *batch) fill() { b.full = true }

func (b *batch) flush() {
	if b.full {
		save()
	}
}

type Meter struct {
	hits    *counter
	pending *batch
}

func NewMeter() *Meter { return &Meter{newCounter(true), &batch{}} }

func (m *Meter) PartIsSetNotToWrite() { go func() { m.hits.add() }() }

func (m *Meter) PartMayComeToWrite() {
	go func() { m.pending.flush() }() // want `nothing can wait`
}
