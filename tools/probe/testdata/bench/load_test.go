// Package bench holds the workloads of the probe's benchmarks. Its go.mod pins
// the other people's suites that they run too.
package bench

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strconv"
	"sync"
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

// The tests below own a directory, without which no goroutine is starved.

func TestSpawns(t *testing.T) {
	t.TempDir()
	for range 20_000 {
		var wg sync.WaitGroup
		for range 100 {
			wg.Add(1)
			go wg.Done()
		}
		wg.Wait()
	}
}

func TestPingPong(t *testing.T) {
	t.TempDir()
	ping, pong := make(chan int), make(chan int)
	defer close(ping)
	go func() {
		for n := range ping {
			pong <- n
		}
	}()
	for n := range 3_000_000 {
		ping <- n
		<-pong
	}
}

func TestPool(t *testing.T) {
	t.TempDir()
	jobs := make(chan int, 16)
	var wg sync.WaitGroup
	var mu sync.Mutex
	sum := 0
	for range 8 {
		wg.Go(func() {
			for n := range jobs {
				mu.Lock()
				sum += n
				mu.Unlock()
			}
		})
	}
	for n := range 5_000_000 {
		jobs <- n
	}
	close(jobs)
	wg.Wait()
}

func TestTimeouts(t *testing.T) {
	t.TempDir()
	for range 2_000_000 {
		_, cancel := context.WithTimeout(context.Background(), time.Hour)
		cancel()
	}
}

func TestDirectories(t *testing.T) {
	for range 1000 {
		t.Run("", func(t *testing.T) { t.TempDir() })
	}
}

func TestDirectoriesBesideTickers(t *testing.T) {
	go func() {
		for range time.Tick(20 * time.Millisecond) {
		}
	}()
	var rearm func()
	rearm = func() { time.AfterFunc(10*time.Millisecond, rearm) }
	rearm()
	TestDirectories(t)
}
