package order

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/store"
	"example.com/storetest"
)

func TestCleanupFirst(t *testing.T) {
	var db *store.DB
	t.Cleanup(func() { db.Close() }) // want `the cleanup of db runs after its directory is removed.*order_test.go:15`
	path := filepath.Join(t.TempDir(), "sub")
	db, _ = store.Open(path)
}

func TestHelpers(t *testing.T) {
	db := storetest.Managed(t) // want `the cleanup of db`
	db.Attach(storetest.Dir(t))
}

func TestMethodValue(t *testing.T) {
	t.Run("sub", func(t *testing.T) {
		db := new(store.DB)
		t.Cleanup(db.Seal) // want `the cleanup of db`
		db.Attach(t.TempDir())
	})
}

func TestWrite(t *testing.T) {
	var dir string
	t.Cleanup(func() { os.WriteFile(filepath.Join(dir, "state"), nil, 0o600) }) // want `the cleanup of dir`
	dir = t.TempDir()
}

func attached(t *testing.T) {
	db := storetest.Bare(t)
	storetest.CloseLater(t, db)
	db.Attach(t.TempDir())
}

func TestAllInHelper(t *testing.T) {
	attached(t) // want `attached registers a cleanup before`
}

func TestDirectoryFirst(t *testing.T) {
	storetest.Dir(t)
	attached(t)
	db := storetest.Managed(t)
	db.Attach(t.TempDir())
}

func TestDirectoryOnlyLent(t *testing.T) {
	db := storetest.Managed(t)
	db.Export(t.TempDir())
}

func TestCleanupOnlyBackstop(t *testing.T) {
	db := storetest.Managed(t)
	db.Attach(t.TempDir())
	db.Close()
}

func TestOwnRemoval(t *testing.T) {
	dir, _ := os.MkdirTemp("", "")
	before, _ := store.Open(dir)
	defer before.Close() // want `before is closed after its directory is removed`
	defer os.RemoveAll(dir)
	after, _ := store.Open(dir)
	defer after.Close()
	cleaned, _ := store.Open(dir)
	t.Cleanup(cleaned.Seal) // want `cleaned is closed after`
}

func TestParallel(t *testing.T) {
	dir, _ := os.MkdirTemp("", "")
	defer os.RemoveAll(dir) // want `this defer runs before the parallel subtest that needs dir`
	db := storetest.Bare(t)
	defer func() { db.Close() }() // want `needs db`
	other, cleanup := storetest.WithCleanup(t)
	defer cleanup() // want `needs other`
	path := filepath.Join(dir, "x")
	for _, name := range []string{"a", "b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db.Put(path)
			other.Put(name)
		})
	}
}

func TestParallelButSafe(t *testing.T) {
	db := storetest.Bare(t)
	defer db.Close()
	t.Run("serial", func(t *testing.T) { db.Put("x") })
	t.Run("before the pause", func(t *testing.T) { db.Put("x"); t.Parallel() })
	t.Run("group", func(t *testing.T) {
		t.Run("a", func(t *testing.T) { t.Parallel(); db.Put("x") })
	})
}

func TestDirectoryIsTheParents(t *testing.T) {
	dir := t.TempDir()
	var check func(*testing.T)
	t.Run("", func(t *testing.T) {
		f, _ := os.Create(dir + "/file")
		t.Cleanup(func() { f.Close() })
		check(t)
	})
}
