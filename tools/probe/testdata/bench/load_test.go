// Package bench holds the workloads of the probe's benchmarks. Its go.mod pins
// the other people's suites that they run too.
package bench

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

func TestNothing(*testing.T) {}

func TestCompute(*testing.T) {
	var sum [sha256.Size]byte
	for range 10_000_000 {
		sum = sha256.Sum256(sum[:])
	}
}

func create(t *testing.T, path string) {
	if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
		t.Error(err)
	}
}

func TestCreates(t *testing.T) {
	dir := t.TempDir()
	for i := range 10_000 {
		create(t, filepath.Join(dir, strconv.Itoa(i)))
	}
}

// TestMillion makes over a million calls that name a file, with a new name in each
// round, from a goroutine other than the test's.
func TestMillion(t *testing.T) {
	dir, done := t.TempDir(), make(chan struct{})
	go func() {
		defer close(done)
		for i := range 250_000 {
			name := filepath.Join(dir, strconv.Itoa(i))
			f, err := os.Create(name)
			if err != nil {
				t.Error(err)
				return
			}
			f.Close()
			os.Stat(name)
			os.Link(name, name+"~")
			os.Remove(name)
			os.Remove(name + "~")
		}
	}()
	<-done
}

// TestRare leaves a write to a goroutine, and then does other work that nearly
// always takes longer.
func TestRare(t *testing.T) {
	dir := t.TempDir()
	go os.WriteFile(filepath.Join(dir, "status"), nil, 0o600)
	time.Sleep(5 * time.Millisecond)
}
