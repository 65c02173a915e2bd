package outlived

import (
	"os"
	"sync"
	"testing"
	"time"

	"example.com/background"
)

type journal struct {
	path    string
	enabled bool
	wg      sync.WaitGroup
}

func newJournal(t *testing.T) *journal { return &journal{path: t.TempDir() + "/log"} }

func (j *journal) add() {
	j.wg.Add(1)
	go func() { defer j.wg.Done(); os.WriteFile(j.path, nil, 0o600) }()
}

func (j *journal) addIfEnabled() {
	if !j.enabled {
		return
	}
	j.add()
}

func (j *journal) settle() { j.wg.Wait() }

func TestForgets(t *testing.T) {
	j := newJournal(t)
	j.add() // want `does not wait for the goroutine that j.add starts at outlived_test.go:22`
}

func TestOtherPackage(t *testing.T) {
	dir := t.TempDir()
	cache := background.Cache{Dir: dir}
	cache.Put() // want `starts at background.go:18, so .* directory from outlived_test.go:40`
}

func TestWaits(t *testing.T) {
	j := newJournal(t)
	j.add()
	j.settle()
}

func TestWaitsInCleanup(t *testing.T) {
	j := newJournal(t)
	t.Cleanup(j.settle)
	j.add()
}

func TestHelperWaits(t *testing.T) {
	j := newJournal(t)
	settleLater(t, j)
	j.add()
}

func settleLater(t *testing.T, j *journal) { t.Cleanup(j.settle) }

func TestPolls(t *testing.T) {
	j := newJournal(t)
	j.add()
	for _, err := os.Stat(j.path); err != nil; _, err = os.Stat(j.path) {
		time.Sleep(time.Millisecond)
	}
}

func TestMayStartNothing(t *testing.T) { newJournal(t).addIfEnabled() }

func TestNoDirectory(t *testing.T) { (&journal{path: os.DevNull}).add() }

func (j *journal) tidyElsewhere() { go os.Remove("elsewhere") }

func TestOtherDirectory(t *testing.T) { newJournal(t).tidyElsewhere() }
