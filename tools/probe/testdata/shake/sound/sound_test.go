package sound

import (
	"sync"
	"testing"
	"time"
)

func TestDeadline(t *testing.T) {
	done := make(chan struct{})
	go func() { close(done) }()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Error("it is late")
	}
}

// TestStop ends only if its select takes the second arm at some time.
func TestStop(*testing.T) {
	always := make(chan struct{})
	close(always)
	for {
		select {
		case <-always:
		case <-always:
			return
		}
	}
}

func TestSum(t *testing.T) {
	var mu sync.Mutex
	var group sync.WaitGroup
	sum := 0
	for i := range 4 {
		group.Add(1)
		go func() {
			defer group.Done()
			mu.Lock()
			defer mu.Unlock()
			sum += i
		}()
	}
	group.Wait()
	if sum != 6 {
		t.Error("the sum is", sum)
	}
}

func wrap(n int) *int {
	mu.Lock()
	mu.Unlock()
	return &n
}

type noLock struct{}

func (noLock) Lock()   {}
func (noLock) Unlock() {}

var mu noLock

// TestInlined passes only while wrap is inlined, which its places prevent.
func TestInlined(t *testing.T) {
	if testing.AllocsPerRun(1, func() { *wrap(1)++ }) > 0 {
		t.Error("it allocates")
	}
}
