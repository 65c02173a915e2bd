package quiescetest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

// run stands in for go test.
func run(test func(t testing.TB)) {
	passed := true
	testing.Benchmark(func(b *testing.B) {
		b.Cleanup(func() { passed = !b.Failed() })
		test(b)
		b.SkipNow() // once is enough
	})
	fmt.Println("passed:", passed)
}

func ExampleNew() {
	run(func(t testing.TB) {
		owner, dir := quiescetest.New(t)
		err := owner.Go(func(ctx context.Context) error {
			<-ctx.Done()
			return os.WriteFile(filepath.Join(dir, "index"), nil, 0o600)
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	// Output: passed: true
}

func ExampleCheck() {
	run(func(t testing.TB) {
		dir := t.TempDir()
		file, err := os.Create(filepath.Join(dir, "log"))
		if err != nil {
			t.Fatal(err)
		}
		defer quiescetest.Check(t, dir, file.Close)
	})
	// Output: passed: true
}
