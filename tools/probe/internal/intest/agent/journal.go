package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Journal is a folder in which hidden runs note how each path was before the first of
// them changed it. All their processes write to it, and the probe undoes the changes.
type Journal string

const (
	projectFile = "project"
	entrySuffix = ".entry"
	copySuffix  = ".copy"
	// changeSuffix marks a path that a run may have written, moved or removed, and not only touched.
	changeSuffix = ".change"
	entryFormat  = "%q %t %d %d %q"
	// maxCopy is the size of the largest file that is saved. A run may change no larger one.
	maxCopy = 256 << 20
)

// An entry is how a path was.
type entry struct {
	path     string
	existed  bool
	mode     os.FileMode
	modified int64  // in nanoseconds
	target   string // of a link
}

// Begin says within which directories changes are to be undone.
func (j Journal) Begin(project []string) error {
	return os.WriteFile(filepath.Join(string(j), projectFile), []byte(strings.Join(project, "\x00")), 0o600)
}

func (j Journal) project() []string {
	text, _ := os.ReadFile(filepath.Join(string(j), projectFile)) // without it, no file may be changed
	return strings.Split(string(text), "\x00")
}

func (j Journal) began() time.Time {
	info, err := os.Stat(filepath.Join(string(j), projectFile))
	if err != nil {
		return time.Now()
	}
	return info.ModTime()
}

func (j Journal) name(path string) string {
	return filepath.Join(string(j), fmt.Sprintf("%x-%x", trace.MixText(1, path), len(path)))
}

// note saves how a path is, unless that has been done. Info is nil if nothing is there.
func (j Journal) note(path string, info os.FileInfo) (saved bool) {
	name := j.name(path)
	if _, err := os.Lstat(name + entrySuffix); err == nil {
		return true
	}
	e := entry{path: path, existed: info != nil}
	if info != nil {
		e.mode = info.Mode()
		e.modified = info.ModTime().UnixNano()
		e.target, _ = os.Readlink(path) // most are no link
	}
	// The entry comes last, so that a process which is killed on the way leaves none.
	if e.existed && e.mode.IsRegular() {
		if info.Size() > maxCopy || !j.publish(name+copySuffix, func(w io.Writer) error { return copyTo(w, path) }) {
			return false
		}
	}
	return j.publish(name+entrySuffix, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, entryFormat, e.path, e.existed, uint32(e.mode), e.modified, e.target)
		return err
	})
}

func (j Journal) noteChange(path string) (saved bool) {
	return os.WriteFile(j.name(path)+changeSuffix, nil, 0o600) == nil
}

// publish makes a whole file appear at once. Of two processes that try, the first wins.
func (j Journal) publish(name string, write func(io.Writer) error) bool {
	file, err := os.CreateTemp(string(j), "")
	if err != nil {
		return false
	}
	defer os.Remove(file.Name()) //nolint:errcheck // the probe removes the folder in any case
	if errors.Join(write(file), file.Close()) != nil {
		return false
	}
	err = os.Link(file.Name(), name)
	return err == nil || errors.Is(err, os.ErrExist)
}

func copyTo(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

func readEntry(name string) (e entry, err error) {
	text, err := os.ReadFile(name)
	if err == nil {
		_, err = fmt.Sscanf(string(text), entryFormat, &e.path, &e.existed, (*uint32)(&e.mode), &e.modified, &e.target)
	}
	return e, err
}

// madeAround reports whether a hidden run has made path, or a directory above it.
func (j Journal) madeAround(path string) bool {
	for name, last := path, "?"; last != ""; name, last = split(name) {
		if e, err := readEntry(j.name(name) + entrySuffix); err == nil && !e.existed {
			return true
		}
	}
	return false
}

// Undo puts each noted path back as it was, and empties the journal. No hidden run may be
// under way. Remove removes a whole tree, and is given only those that a hidden run has made.
func (j Journal) Undo(remove func(path string) error) error {
	files, err := os.ReadDir(string(j))
	failures := []error{err}
	var entries []entry
	for _, file := range files {
		if strings.HasSuffix(file.Name(), entrySuffix) {
			e, err := readEntry(filepath.Join(string(j), file.Name()))
			failures = append(failures, err)
			if err == nil {
				entries = append(entries, e)
			}
		}
	}
	// A directory comes back before what was in it.
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	for _, e := range entries {
		switch {
		case !e.existed:
			failures = append(failures, remove(filepath.FromSlash(e.path)))
		case !j.madeAround(e.path):
			failures = append(failures, j.restore(e))
		}
	}
	for _, file := range files {
		if file.Name() != projectFile {
			failures = append(failures, os.Remove(filepath.Join(string(j), file.Name())))
		}
	}
	// What has just been put back is older than the next run.
	return errors.Join(append(failures, j.Begin(j.project()))...)
}

func (j Journal) restore(e entry) error {
	if _, err := os.Lstat(j.name(e.path) + changeSuffix); err != nil && e.mode.IsRegular() {
		return j.untouch(e)
	}
	now, err := os.Lstat(e.path)
	switch {
	case err == nil && now.Mode() == e.mode && (now.IsDir() || j.isAsItWas(e, now)):
		return nil
	case err == nil && (now.Mode().Type() != e.mode.Type() || e.target != ""):
		if err := os.Remove(e.path); err != nil {
			return err
		}
	}
	switch {
	case e.mode.IsDir():
		return errors.Join(os.MkdirAll(e.path, e.mode.Perm()), os.Chmod(e.path, e.mode))
	case e.target != "":
		return os.Symlink(e.target, e.path)
	case !e.mode.IsRegular():
		return nil // a socket or a pipe holds nothing
	}
	// Writing in place keeps the file's owner and its other names.
	_ = os.Chmod(e.path, 0o600) // it may be read-only, or have gone
	file, err := os.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(copyTo(file, j.name(e.path)+copySuffix), file.Close(), os.Chmod(e.path, e.mode))
	return errors.Join(err, os.Chtimes(e.path, time.Time{}, time.Unix(0, e.modified)))
}

// untouch is restore for a file of which a run has set only the mode or times.
// Any other change is the user's, and stays.
func (j Journal) untouch(e entry) error {
	err := os.Chmod(e.path, e.mode)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil || !j.hasOldContents(e) {
		return err
	}
	return os.Chtimes(e.path, time.Time{}, time.Unix(0, e.modified))
}

// isAsItWas compares contents, since a file's time can be too coarse to show a change.
func (j Journal) isAsItWas(e entry, now os.FileInfo) bool {
	return now.ModTime().UnixNano() == e.modified && now.Mode().IsRegular() && j.hasOldContents(e)
}

func (j Journal) hasOldContents(e entry) bool {
	before, err1 := os.ReadFile(j.name(e.path) + copySuffix)
	after, err2 := os.ReadFile(e.path)
	return err1 == nil && err2 == nil && slices.Equal(before, after)
}
