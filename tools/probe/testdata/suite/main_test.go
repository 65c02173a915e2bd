// Package suite holds tests for the probe to be run on, one at a time. Those
// named Racy or Leaky have a fault, and those named Sound have none.
package suite

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"
)

// shared is a directory that TestMain makes and removes, if asked to.
var shared string

func TestMain(m *testing.M) {
	if dir := os.Getenv("SUITE_CHILD"); dir != "" {
		time.Sleep(20 * time.Millisecond)
		save(dir, "from-child")
		return
	}
	if os.Getenv("SUITE_SHARED") == "" {
		os.Exit(m.Run())
	}
	shared, _ = os.MkdirTemp("", "shared")
	save(shared, "fixture")
	status := m.Run()
	if os.RemoveAll(shared) != nil {
		status = 1
	}
	os.Exit(status)
}

func save(dir, name string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ownDir makes a temporary directory that holds a file, and leaves its removal to the test.
func ownDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "own")
	must(t, err)
	must(t, save(dir, "fixture"))
	return dir
}

// worker saves each name that it is sent, and answers.
func worker(dir string) (names chan<- string, results <-chan error) {
	in, out := make(chan string), make(chan error, 1)
	go func() {
		for name := range in {
			out <- save(dir, name)
		}
	}()
	return in, out
}

// untilAtRest spins until each goroutine that t has started is blocked or has ended.
func untilAtRest(t *testing.T) {
	active := regexp.MustCompile(`\[(runnable|running|preempted)\]:\n(.+\n)*created by \S*` + t.Name())
	for dump := make([]byte, 1<<16); active.Match(dump[:runtime.Stack(dump, true)]); {
		runtime.Gosched()
	}
}
