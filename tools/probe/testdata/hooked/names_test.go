// Package hooked holds tests for the hooks engine to be run on, one at a time
// and on any system. Those named Racy have a fault, and those named Sound have none.
package hooked

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

// shared is a directory that TestMain makes and removes, if asked to.
var shared string

func TestMain(m *testing.M) {
	if os.Getenv("HOOKED_SHARED") != "" {
		shared, _ = os.MkdirTemp("", "shared")
		save(shared, "fixture")
	}
	status := m.Run()
	if os.RemoveAll(shared) != nil {
		status = 1
	}
	os.Exit(status)
}

func save(dir, name string) error { return os.WriteFile(filepath.Join(dir, name), nil, 0o600) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lateSave(dir string) { save(dir, "late") }

// openRoot leaves the Root open, since the late writer needs it.
func openRoot(t *testing.T, dir string) *os.Root {
	root, err := os.OpenRoot(dir)
	must(t, err)
	return root
}

// outer returns a Root that is in nobody's way, and the name in it of a
// t.TempDir that holds a file.
func outer(t *testing.T) (root *os.Root, dir string) {
	dir = t.TempDir()
	must(t, save(dir, "old"))
	top := filepath.Dir(filepath.Dir(dir))
	dir, err := filepath.Rel(top, dir)
	must(t, err)
	return openRoot(t, top), dir
}

func closed(f *os.File, _ error) { f.Close() }

func TestRacyCreate(t *testing.T) { go lateSave(t.TempDir()) }

func TestRacyShared(t *testing.T) { go lateSave(shared) }

func TestRacyCreateTemp(t *testing.T) {
	dir := t.TempDir()
	go func() { closed(os.CreateTemp(dir, "late")) }()
}

func TestRacyMkdirTemp(t *testing.T) { go os.MkdirTemp(t.TempDir(), "late") }

func TestRacyMkdirAll(t *testing.T) {
	go os.MkdirAll(filepath.Join(t.TempDir(), "late", "a", "b"), 0o700)
}

func TestRacyCopyFS(t *testing.T) {
	go os.CopyFS(filepath.Join(t.TempDir(), "late"), fstest.MapFS{"a": {}})
}

func TestRacyRename(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "old"))
	go os.Rename(filepath.Join(dir, "old"), filepath.Join(dir, "late"))
}

func TestRacyLink(t *testing.T) {
	dir := t.TempDir()
	must(t, save(dir, "old"))
	go os.Link(filepath.Join(dir, "old"), filepath.Join(dir, "late"))
}

func TestRacyRelative(t *testing.T) {
	dir := t.TempDir()
	top := filepath.Dir(filepath.Dir(dir))
	must(t, os.Chdir(top))
	go lateSave("." + dir[len(top):] + "/../001")
}

func TestRacyRootCreate(t *testing.T) {
	root, dir := outer(t)
	go func() { closed(root.Create(dir + "/late")) }()
}

func TestRacyRootMkdir(t *testing.T) {
	root, dir := outer(t)
	go root.Mkdir(dir+"/late", 0o700)
}

func TestRacyFixedName(t *testing.T) {
	dir := filepath.Join(os.TempDir(), "fixed")
	must(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	go lateSave(dir)
	must(t, os.RemoveAll(dir))
}

func TestRacyRemovedElsewhere(t *testing.T) {
	dir, err := os.MkdirTemp("", "own")
	must(t, err)
	must(t, save(dir, "old"))
	time.AfterFunc(time.Millisecond, func() {
		time.Sleep(300 * time.Millisecond)
		lateSave(dir)
	})
	removed := make(chan error)
	go func() { removed <- os.RemoveAll(dir) }()
	must(t, <-removed)
}

// leaked keeps files from being closed by the collector.
var leaked []*os.File

func leakOpen(t *testing.T, dir string) {
	f, err := os.Create(filepath.Join(dir, "data"))
	must(t, err)
	leaked = append(leaked, f)
}

func TestLeakyFile(t *testing.T) { leakOpen(t, t.TempDir()) }
