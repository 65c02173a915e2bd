package stress_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/afterclose/afterclose/stress"
)

func ExampleUnder() {
	test := func(t testing.TB) {
		watch := stress.Under(t, stress.Loaded)
		start, done := time.Now(), make(chan struct{})
		go close(done) // the work
		select {
		case <-done:
		case <-time.After(time.Minute):
			t.Fatalf("no answer in a minute; the machine's stalls: %v", watch.Since(start))
		}
	}
	// A real test has a t of its own.
	result := testing.Benchmark(func(b *testing.B) {
		for test(b); b.Loop(); {
		}
	})
	fmt.Println("passed:", result.N > 0)
	// Output: passed: true
}
