// Package journal has the fault that the probe finds: Close tells a goroutine to
// stop, and does not wait for it.
package journal

import (
	"os"
	"path/filepath"
	"strconv"
)

// A Journal counts entries, and leaves the count in its directory when closed.
type Journal struct {
	dir     string
	entries chan string
}

// Open starts a journal in dir.
func Open(dir string) *Journal {
	j := &Journal{dir: dir, entries: make(chan string)}
	go j.run()
	return j
}

// Add records an entry.
func (j *Journal) Add(entry string) { j.entries <- entry }

// Close stops the journal.
func (j *Journal) Close() { close(j.entries) }

func (j *Journal) run() {
	count := 0
	for range j.entries {
		count++
	}
	j.saveIndex(count)
}

func (j *Journal) saveIndex(count int) {
	_ = os.WriteFile(filepath.Join(j.dir, "index"), []byte(strconv.Itoa(count)), 0o600)
}
