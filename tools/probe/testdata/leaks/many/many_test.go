// One of fifty parallel tests leaks: the one that LEAKER names.
package many

import (
	"os"
	"runtime"
	"strconv"
	"testing"
)

func start() (stop func()) {
	done := make(chan struct{})
	go func() {
		runtime.Gosched()
		go func() { <-done }()
	}()
	return func() { close(done) }
}

func TestMany(t *testing.T) {
	for i := range 50 {
		name := strconv.Itoa(i)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stop := start()
			runtime.Gosched()
			if name != os.Getenv("LEAKER") {
				stop()
			}
		})
	}
}
