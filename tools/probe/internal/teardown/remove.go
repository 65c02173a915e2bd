package teardown

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/afterclose/afterclose/tools/probe/internal/rmreport"
)

// A place is where names are looked up: an [os.Root], or anywhere.
type place interface {
	Lstat(name string) (fs.FileInfo, error)
	Chmod(name string, mode fs.FileMode) error
	OpenRoot(name string) (*os.Root, error)
	Remove(name string) error
}

// anywhere takes whole paths, and so needs no right to read a parent directory.
type anywhere struct{}

func (anywhere) Lstat(path string) (fs.FileInfo, error)    { return os.Lstat(path) }
func (anywhere) Chmod(path string, mode fs.FileMode) error { return os.Chmod(path, mode) }
func (anywhere) OpenRoot(path string) (*os.Root, error)    { return os.OpenRoot(path) }
func (anywhere) Remove(path string) error                  { return os.Remove(path) }

type failures struct {
	listed   []rmreport.Failure
	unlisted int
}

// removeAll lists each directory once, as rm -rf does. os.RemoveAll may list it
// again, which hides a late writer or chases one without end, and it tells only
// one of its errors.
func removeAll(from place, dirs []string) (f failures) {
	for _, dir := range dirs {
		f.remove(from, dir, dir)
	}
	return f
}

var errReplaced = errors.New("it was replaced during the removal")

// remove removes a name in a place, and reports whether it has gone.
func (f *failures) remove(in place, name, path string) (gone bool) {
	err := in.Remove(name)
	if err == nil {
		return true
	}
	info, statErr := in.Lstat(name)
	if missing(statErr) {
		return true
	} else if statErr != nil || !info.IsDir() {
		return f.settle(path, err)
	}
	emptied, err := f.empty(in, name, path, info)
	if !emptied && err == nil {
		return false // an entry has its own failure
	}
	if last := in.Remove(name); err == nil || last == nil {
		err = last
	}
	return f.settle(path, err)
}

// empty removes the entries of the directory that info describes.
func (f *failures) empty(in place, name, path string, info fs.FileInfo) (emptied bool, err error) {
	const ownerAll = 0o700
	if info.Mode()&ownerAll != ownerAll {
		_ = in.Chmod(name, info.Mode()|ownerAll) // what comes next fails with the better error
	}
	dir, err := in.OpenRoot(name)
	if err != nil {
		return false, err
	}
	defer dir.Close() //nolint:errcheck // only read
	names, err := namesIn(dir, info)
	emptied = true
	for _, name := range names {
		emptied = f.remove(dir, name, filepath.Join(path, name)) && emptied
	}
	return emptied, err
}

// namesIn refuses a directory that is not the expected one, as when a link has
// taken its name since.
func namesIn(dir *os.Root, expected fs.FileInfo) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	if opened, err := file.Stat(); err != nil {
		return nil, err
	} else if !os.SameFile(opened, expected) {
		return nil, errReplaced
	}
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// missing reports whether an error says that there is no such file.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// settle records err unless it means that path has gone.
func (f *failures) settle(path string, err error) (gone bool) {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return true
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if len(f.listed) < mostPaths {
		f.listed = append(f.listed, rmreport.Failure{Path: path, Error: err.Error()})
	} else {
		f.unlisted++
	}
	return false
}
