//go:build go1.25

package hooked

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRacyRootWriteFile(t *testing.T) {
	root, dir := outer(t)
	go root.WriteFile(dir+"/late", nil, 0o600)
}

func TestRacyRootMkdirAll(t *testing.T) {
	root, dir := outer(t)
	go root.MkdirAll(dir+"/late/a/b", 0o700)
}

func TestRacyRootRemoveAll(t *testing.T) {
	dir, err := os.MkdirTemp("", "own")
	must(t, err)
	must(t, save(dir, "old"))
	go lateSave(dir)
	must(t, openRoot(t, filepath.Dir(dir)).RemoveAll(filepath.Base(dir)))
}

func TestRacyGroup(t *testing.T) {
	dir := t.TempDir()
	new(sync.WaitGroup).Go(func() { lateSave(dir) })
}

func TestSoundBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		go func() {
			time.Sleep(time.Hour)
			t.Log(save(dir, "file"))
		}()
		time.Sleep(time.Hour)
		synctest.Wait()
		_, err := os.Stat(filepath.Join(dir, "file"))
		must(t, err)
	})
}
