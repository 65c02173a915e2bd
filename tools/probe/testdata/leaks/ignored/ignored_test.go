package ignored

import (
	"sync"
	"testing"

	"go.uber.org/goleak"
)

var _ = []string{
	goleak.IgnoreTopFunction("example.com/leaks/ignored.receive"),
	goleak.IgnoreAnyFunction("example.com/leaks/ignored.wait"),
	goleak.IgnoreTopFunction("example.com/leaks/ignored.lock"), // that is not at the top
}

func receive() { <-make(chan int) }

func wait() {
	var group sync.WaitGroup
	group.Add(1)
	group.Wait()
}

func lock() {
	mu := new(sync.Mutex)
	mu.Lock()
	mu.Lock()
}

func TestTop(*testing.T) { go receive() }
func TestAny(*testing.T) { go wait() }

func TestNotIgnored(*testing.T) {
	go lock() // lock
}
