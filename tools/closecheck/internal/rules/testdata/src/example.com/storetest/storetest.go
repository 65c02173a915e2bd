// Package storetest has helpers in a package of their own.
package storetest

import (
	"io"
	"testing"

	"example.com/store"
)

func Bare(t testing.TB) *store.DB {
	db, err := store.Open("dir")
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func Managed(t testing.TB) *store.DB {
	db := Bare(t)
	t.Cleanup(func() { db.Close() })
	return db
}

func WithCleanup(t testing.TB) (*store.DB, func()) {
	db := Bare(t)
	return db, func() { db.Close() }
}

func CloseLater(t testing.TB, c io.Closer) { t.Cleanup(func() { c.Close() }) }
func Fill(t testing.TB, db *store.DB)      { db.Put("x") }
func Dir(t testing.TB) string              { return t.TempDir() }

func NoError(t testing.TB, err error) {
	if err != nil {
		t.Fatal(err)
	}
}
