package shapes

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

var theme = fstest.MapFS{
	"css/site.css": {Data: []byte("body{}")},
	"index.html":   {Data: []byte("<p>")},
	"js/site.js":   {Data: []byte(";")},
}

func installTheme(dir string, src fs.FS) error {
	return os.CopyFS(filepath.Join(dir, "theme"), src)
}

// The poll watches a file that is not the last one copied.
func TestRacyPollMiddleFile(t *testing.T) {
	dir := t.TempDir()
	go installTheme(dir, theme)
	time.Sleep(15 * time.Millisecond)
	eventually(t, func() bool { return exists(filepath.Join(dir, "theme", "index.html")) })
}

// The poll watches the rename that ends the installation.
func TestSoundPollFinalRename(t *testing.T) {
	dir := t.TempDir()
	live := filepath.Join(dir, "live")
	go func() {
		if installTheme(dir, theme) == nil {
			os.Rename(filepath.Join(dir, "theme"), live)
		}
	}()
	eventually(t, func() bool { return exists(live) })
}

type release struct{ dir, name string }

func (r release) stage() error { return put(filepath.Join(r.dir, r.name), "binary") }

func (r release) promote() error {
	time.Sleep(10 * time.Millisecond)
	return os.Symlink(r.name, filepath.Join(r.dir, "current"))
}

func (r release) deploy() <-chan error {
	steps := make(chan error, 2)
	go func() {
		defer close(steps)
		steps <- r.stage()
		steps <- r.promote()
	}()
	return steps
}

// Only the first of two steps is awaited; the symlink comes afterwards.
func TestRacyPromoteLink(t *testing.T) {
	must(t, await(t, release{t.TempDir(), "v2"}.deploy()))
}

// The steps are read until their channel is closed.
func TestSoundPromoteLink(t *testing.T) {
	for err := range (release{t.TempDir(), "v2"}).deploy() {
		if err != nil {
			t.Log(err)
		}
	}
}

type backup[T any] struct {
	label T
	done  chan error
}

func (b *backup[T]) link(from, to string) { b.done <- os.Link(from, to) }

// The select gives up after a short while and leaves the hard link pending.
func TestRacyImpatientBackup(t *testing.T) {
	src, dst := filepath.Join(t.TempDir(), "db"), filepath.Join(t.TempDir(), "db.bak")
	must(t, put(src, "rows"))
	b := &backup[string]{"nightly", make(chan error, 1)}
	go b.link(src, dst)
	select {
	case <-b.done:
	case <-time.After(50 * time.Millisecond):
		t.Logf("%s backup is slow, moving on", b.label)
	}
}

// The short timeout only reports progress; the loop ends with the link.
func TestSoundPatientBackup(t *testing.T) {
	src, dst := filepath.Join(t.TempDir(), "db"), filepath.Join(t.TempDir(), "db.bak")
	must(t, put(src, "rows"))
	b := &backup[int]{7, make(chan error, 1)}
	go b.link(src, dst)
	progress := time.NewTicker(5 * time.Millisecond)
	defer progress.Stop()
	for {
		select {
		case <-b.done:
			return
		case <-progress.C:
			t.Logf("backup %d still running", b.label)
		}
	}
}

type jail struct{ dir string }

func (j jail) provision(user string) error {
	root, err := os.OpenRoot(j.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Mkdir(user, 0o700)
}

func (j jail) serve(users <-chan string) {
	for user := range users {
		time.Sleep(8 * time.Millisecond)
		j.provision(user)
	}
}

// An unbuffered send shows that the request was taken, not that it was carried out.
func TestRacyRootHandoff(t *testing.T) {
	users := make(chan string)
	defer close(users)
	go jail{t.TempDir()}.serve(users)
	users <- "ann"
	users <- "bob"
}

// Serving happens in the test's own goroutine; only the producer is in the background.
func TestSoundRootHandoff(t *testing.T) {
	users := make(chan string)
	go func() {
		defer close(users)
		users <- "ann"
		users <- "bob"
	}()
	jail{t.TempDir()}.serve(users)
}
