package shapes

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// cache keeps values in memory and writes them behind the caller's back.
type cache struct {
	dir   string
	mem   map[string]string
	dirty chan [2]string
	idle  chan struct{}
}

func openCache(dir string) *cache {
	c := &cache{dir, map[string]string{}, make(chan [2]string, 8), make(chan struct{})}
	go func() {
		defer close(c.idle)
		for kv := range c.dirty {
			time.Sleep(15 * time.Millisecond)
			c.flush(kv[0], kv[1])
		}
	}()
	return c
}

func (c *cache) flush(key, value string) {
	os.WriteFile(filepath.Join(c.dir, key), []byte(value), 0o600)
}

func (c *cache) Set(key, value string) {
	c.mem[key] = value
	c.dirty <- [2]string{key, value}
}

func (c *cache) Close() <-chan struct{} {
	close(c.dirty)
	return c.idle
}

// The channel that Close returns is dropped, so a flush is still to come.
func TestRacyWriteBehind(t *testing.T) {
	c := openCache(t.TempDir())
	defer c.Close()
	c.Set("colour", "teal")
	if c.mem["colour"] != "teal" {
		t.Error("value lost")
	}
}

// The deferred call receives from the channel that Close returns.
func TestSoundWriteBehind(t *testing.T) {
	c := openCache(t.TempDir())
	defer func() { <-c.Close() }()
	c.Set("colour", "teal")
	c.Set("shape", "round")
}

type session struct {
	dir     string
	closing atomic.Bool
	once    sync.Once
}

func (s *session) saveState() {
	os.WriteFile(filepath.Join(s.dir, "state"), []byte("closed"), 0o600)
}

func (s *session) Hangup() {
	if s.closing.CompareAndSwap(false, true) {
		s.saveState()
	}
}

func (s *session) Close() { s.once.Do(s.saveState) }

// The Hangup that loses the swap returns while the winner is still saving.
func TestRacySecondCloser(t *testing.T) {
	s := &session{dir: t.TempDir()}
	go s.Hangup()
	time.Sleep(10 * time.Millisecond)
	s.Hangup()
}

// Once.Do holds the second closer until the first has saved.
func TestSoundSecondCloser(t *testing.T) {
	s := &session{dir: t.TempDir()}
	go s.Close()
	time.Sleep(time.Millisecond)
	s.Close()
	if !exists(filepath.Join(s.dir, "state")) {
		t.Error("state not saved")
	}
}

type blobStore struct {
	mu     sync.RWMutex
	dir    string
	closed bool
}

func (b *blobStore) isClosed() bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.closed
}

func (b *blobStore) Warm(name string) {
	if !b.isClosed() {
		os.WriteFile(filepath.Join(b.dir, name), nil, 0o600)
	}
}

func (b *blobStore) Put(name string) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if !b.closed {
		os.WriteFile(filepath.Join(b.dir, name), nil, 0o600)
	}
}

func (b *blobStore) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

// Warm lets go of the lock between checking the flag and writing.
func TestRacyCheckThenWrite(t *testing.T) {
	b := &blobStore{dir: t.TempDir()}
	t.Cleanup(b.Close)
	for _, name := range []string{"a", "b", "c"} {
		go b.Warm(name)
	}
	time.Sleep(20 * time.Millisecond)
}

// Put is never joined, but it checks and writes under a lock that Close excludes.
func TestSoundCheckUnderLock(t *testing.T) {
	b := &blobStore{dir: t.TempDir()}
	t.Cleanup(b.Close)
	for _, name := range []string{"a", "b", "c"} {
		go b.Put(name)
	}
	time.Sleep(2 * time.Millisecond)
}
