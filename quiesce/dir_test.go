package quiesce_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

func openDir(t testing.TB, o *quiesce.Owner, path string) *quiesce.Dir {
	t.Helper()
	d, err := o.OpenDir(path)
	must(t, err)
	return d
}

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func wantContents(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func only[T any](_ T, err error) error { return err }

// everyOperation returns the result of each method. On an open Dir, all succeed.
func everyOperation(d *quiesce.Dir, f *quiesce.File) []error {
	return []error{
		d.Mkdir("a é", 0o700), d.MkdirAll("a é/b/c", 0o700), d.WriteFile("a é/x", nil, 0o600), d.Replace("a é/x", nil, 0o600),
		d.Rename("a é/x", "y"), only(d.Stat("y")), only(d.ReadFile("y")), only(d.ReadDir("./a é")), d.Remove("y"), d.RemoveAll("a é"),
		only(d.Create("z")), only(d.Open("z")),
		only(f.Write([]byte("abc"))), only(f.WriteString("def")), only(f.WriteAt([]byte("X"), 1)), f.Truncate(4), f.Sync(), only(f.Stat()),
		only(f.Seek(0, io.SeekStart)), only(f.Read(make([]byte, 1))), only(f.ReadAt(make([]byte, 1), 0)),
	}
}

func TestDirRefusesEverythingAfterClose(t *testing.T) {
	path, o := t.TempDir(), quiesce.New(t.Context())
	d := openDir(t, o, path)
	f, err := d.Create("log")
	must(t, err)
	must(t, errors.Join(everyOperation(d, f)...))
	quiescetest.Check(t, path, o.Close) // three files were left for it to close

	for _, err := range append(everyOperation(d, f), f.Close()) {
		wantIs(t, err, quiesce.ErrClosed)
	}
	wantContents(t, filepath.Join(path, "log"), "aXcd")
	if got := names(t, path); !slices.Equal(got, []string{"log", "z"}) {
		t.Errorf("the directory holds %q", got)
	}
	must(t, os.RemoveAll(path))
	wantIs(t, d.MkdirAll(".", 0o700), quiesce.ErrClosed)
	wantIs(t, only(os.Stat(path)), fs.ErrNotExist)
}

func TestDrainingWorkCanFlush(t *testing.T) {
	path := t.TempDir()
	inBubble(t, func(t *testing.T, o *quiesce.Owner) {
		d := openDir(t, o, path)
		save, err := o.Debounce(time.Hour, func() error { return d.Replace("index", []byte("flushed"), 0o600) })
		must(t, err)
		must(t, o.Go(func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Minute)
			return errors.Join(d.WriteFile("last", []byte("words"), 0o600), save())
		}))
		must(t, o.Close())
	})
	wantContents(t, filepath.Join(path, "last"), "words")
	wantContents(t, filepath.Join(path, "index"), "flushed")
}

func TestFailedReplaceLeavesNothing(t *testing.T) {
	o, path := quiescetest.New(t)
	d := openDir(t, o, path)
	must(t, d.MkdirAll("full/sub", 0o700))
	for _, name := range []string{"full", "", "missing/file", "../outside", filepath.Join(path, "absolute")} {
		if d.Replace(name, nil, 0o600) == nil {
			t.Errorf("replaced %q", name)
		}
	}
	if got := slices.Concat(names(t, path), names(t, filepath.Dir(path))); !slices.Equal(got, []string{"full", filepath.Base(path)}) {
		t.Errorf("found %q", got)
	}
}

func TestFileClosedByItsUser(t *testing.T) {
	o, path := quiescetest.New(t)
	f, err := openDir(t, o, path).Create("file")
	must(t, err)
	must(t, f.Close())
	wantIs(t, only(f.WriteString("x")), os.ErrClosed)
	wantIs(t, only(o.OpenDir(filepath.Join(path, "missing"))), fs.ErrNotExist)
}

// The writers are not the owner's, so only the Dir stands between them and the disk.
func TestCloseUnderStrayWriters(t *testing.T) {
	for range 30 {
		path, o := t.TempDir(), quiesce.New(t.Context())
		d := openDir(t, o, path)
		f, err := d.Create("log")
		must(t, err)
		var started, writers sync.WaitGroup
		block := make([]byte, 1<<18)
		for _, write := range []func() error{
			func() error { return d.Replace("state", block, 0o600) },
			func() error { return only(f.WriteAt(block, 0)) },
			func() error { return only(d.Create("opened")) },
		} {
			started.Add(1)
			writers.Go(func() {
				err := write()
				started.Done()
				for i := 0; err == nil && i < 200; i++ {
					err = write()
				}
				if err != nil {
					wantIs(t, err, quiesce.ErrClosed)
				}
			})
		}
		started.Wait()
		var atClose []string
		quiescetest.Check(t, path, func() error {
			defer func() { atClose = names(t, path) }()
			return o.Close()
		})
		if writers.Wait(); !slices.Equal(atClose, []string{"log", "opened", "state"}) {
			t.Fatalf("when Close returned, the directory held %q", atClose)
		}
	}
}
