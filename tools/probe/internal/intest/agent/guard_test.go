package agent

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// newGuarded returns a Guard, and a directory that holds its temporary directory, its home and its project.
func newGuarded(t *testing.T) (*Guard, string) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	journal := Journal(t.TempDir())
	must(t, journal.Begin([]string{filepath.Join(top, "project")}))
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, filepath.Join(top, "tmp"))
	}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, filepath.Join(top, "home"))
	}
	return NewGuard(journal), filepath.ToSlash(top)
}

func put(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o640))
	must(t, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0))) // older than the journal
}

func TestWhichOldFilesTheGuardAllows(t *testing.T) {
	guard, top := newGuarded(t)
	put(t, top+"/work/target/CACHEDIR.TAG", "")
	for name, allowed := range map[string]bool{
		"/work/golden": false, "/tmp2/f": false, "/tmp/a/f": true, "/project/golden": true,
		"/work/target/a/f": true, "/work/__pycache__/f": true, "/work/node_modules/a/f": true,
	} {
		put(t, top+name, "")
		want(t, name, guard.Allows(trace.Create, top+name), allowed)
	}
	want(t, "a directory", guard.Allows(trace.Mkdir, top+"/work"), true)
	want(t, "a file in it after that", guard.Allows(trace.Unlink, top+"/work/golden"), false)
	put(t, top+"/project/data/f", "")
	want(t, "moving a directory of the project's", guard.AllowsMove(top+"/project/data"), false)
	must(t, os.Symlink(top+"/work/golden", top+"/project/link"))
	want(t, "a write through a link that leads out", guard.Allows(trace.Create, top+"/project/link"), false)

	cache, err := os.UserCacheDir()
	must(t, err)
	put(t, cache+"/f", "")
	want(t, "the user's cache", guard.Allows(trace.Create, filepath.ToSlash(cache)+"/f"), true)
}

func TestGuardAllowsWhatTheRunHasMade(t *testing.T) {
	guard, top := newGuarded(t)
	want(t, "a new file", guard.Allows(trace.Create, top+"/file"), true)
	want(t, "a new directory", guard.Allows(trace.Mkdir, top+"/dir"), true)
	for _, name := range []string{"/file", "/dir/a/f"} {
		put(t, top+name, "")
		want(t, name+" once it is there", guard.Allows(trace.Create, top+name), true)
	}
	must(t, guard.journal.Undo(os.RemoveAll))
	_, err := os.Stat(top + "/dir/a/f")
	must(t, err) // outside the project, nothing is removed
}

// describe lists all that is below dir, with what a user could tell of it.
func describe(t *testing.T, dir string) (text string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		target, _ := os.Readlink(path)
		text += path + " " + info.Mode().String() + " " + target
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			text += info.ModTime().String() + " " + string(data)
		}
		text += "\n"
		return err
	}))
	return text
}

func TestUndoPutsTheProjectBack(t *testing.T) {
	first, top := newGuarded(t)
	second := NewGuard(first.journal) // another process's
	dir := top + "/project"
	for _, name := range []string{"/changed", "/kept é", "/moved", "/out/deep/removed"} {
		put(t, dir+name, "the user's")
	}
	must(t, os.Symlink("changed", dir+"/link"))
	must(t, first.journal.Begin([]string{dir})) // after the link was made
	before := describe(t, dir)
	// What a child has made out of the guard's sight does not come back.
	put(t, dir+"/helper", "")
	must(t, os.Chtimes(dir+"/helper", time.Time{}, first.journal.began().Add(time.Microsecond)))

	do := func(g *Guard, op trace.Op, name string, change func(string) error) {
		want(t, name, g.Allows(op, dir+name), true)
		must(t, change(dir+name))
	}
	write := func(name string) error { return os.WriteFile(name, []byte("the hidden run's"), 0o600) }
	mkdir := func(name string) error { return os.Mkdir(name, 0o700) }
	do(first, trace.Unlink, "/helper", os.Remove)
	do(first, trace.Create, "/link", write)
	do(second, trace.Create, "/changed", write)
	do(first, trace.Create, "/kept é", func(string) error { return nil })
	do(first, trace.Unlink, "/link", os.Remove)
	for _, name := range []string{"/out/deep/removed", "/out/deep", "/out"} {
		do(first, trace.Unlink, name, os.Remove)
	}
	do(first, trace.Mkdir, "/work", mkdir)
	do(first, trace.Create, "/work/a", write)
	do(second, trace.Create, "/work/a", write)
	want(t, "moving a file", first.AllowsMove(dir+"/moved"), true)
	do(first, trace.Rename, "/work/moved", func(name string) error { return os.Rename(dir+"/moved", name) })
	want(t, "moving what another process has made", second.AllowsMove(dir+"/work"), true)

	must(t, first.journal.Undo(os.RemoveAll))
	want(t, "the project", describe(t, dir), before)
	put(t, dir+"/work/later", "the user's")
	must(t, first.journal.Undo(os.RemoveAll))
	_, err := os.Stat(dir + "/work/later")
	must(t, err)
}

func TestUndoKeepsAnEditToAFileThatTheRunOnlyTouched(t *testing.T) {
	guard, top := newGuarded(t)
	dir := top + "/project"
	touch := func(name string) {
		put(t, dir+name, "old")
		guard.Touch(dir + name)
		must(t, os.Chtimes(dir+name, time.Time{}, guard.journal.began().Add(time.Microsecond)))
		must(t, os.Chmod(dir+name, 0o600))
	}
	touch("/edited")
	must(t, os.WriteFile(dir+"/edited", []byte("the user's edit"), 0o600))
	touch("/deleted")
	must(t, os.Remove(dir+"/deleted"))
	touch("/written")
	want(t, "a write", guard.Allows(trace.Create, dir+"/written"), true)
	must(t, os.WriteFile(dir+"/written", []byte("the hidden run's"), 0o600))
	touch("/touched")

	must(t, guard.journal.Undo(os.RemoveAll))
	for name, text := range map[string]string{"/edited": "the user's edit", "/deleted": "", "/written": "old", "/touched": "old"} {
		data, _ := os.ReadFile(dir + name)
		want(t, name, string(data), text)
	}
	info, err := os.Stat(dir + "/touched")
	must(t, err)
	want(t, "its time", info.ModTime().Unix(), 1e9)
}
