package quiesce

import (
	"io/fs"
	"os"
)

// A File is an open file of a [Dir]. Its methods are those of [os.File], until
// the directory's release closes it. Then they fail with [ErrClosed].
//
// It is no *os.File because closing one of those does not wait for a write that
// has begun.
type File struct {
	dir  *Dir
	file *os.File
}

// Name returns the file's path.
func (f *File) Name() string { return f.file.Name() }

// Read is [os.File.Read].
func (f *File) Read(p []byte) (int, error) {
	return guard(f.dir, "read", f.Name(), func() (int, error) { return f.file.Read(p) })
}

// ReadAt is [os.File.ReadAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	return guard(f.dir, "read", f.Name(), func() (int, error) { return f.file.ReadAt(p, offset) })
}

// Write is [os.File.Write].
func (f *File) Write(p []byte) (int, error) {
	return guard(f.dir, "write", f.Name(), func() (int, error) { return f.file.Write(p) })
}

// WriteAt is [os.File.WriteAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	return guard(f.dir, "write", f.Name(), func() (int, error) { return f.file.WriteAt(p, offset) })
}

// WriteString is [os.File.WriteString].
func (f *File) WriteString(s string) (int, error) {
	return guard(f.dir, "write", f.Name(), func() (int, error) { return f.file.WriteString(s) })
}

// Seek is [os.File.Seek].
func (f *File) Seek(offset int64, whence int) (int64, error) {
	return guard(f.dir, "seek", f.Name(), func() (int64, error) { return f.file.Seek(offset, whence) })
}

// Stat is [os.File.Stat].
func (f *File) Stat() (fs.FileInfo, error) { return guard(f.dir, "stat", f.Name(), f.file.Stat) }

// Sync is [os.File.Sync].
func (f *File) Sync() error { return f.dir.do("sync", f.Name(), f.file.Sync) }

// Truncate is [os.File.Truncate].
func (f *File) Truncate(size int64) error {
	return f.dir.do("truncate", f.Name(), func() error { return f.file.Truncate(size) })
}

// Close closes the file before its directory's release would.
func (f *File) Close() error {
	return f.dir.do("close", f.Name(), func() error {
		f.dir.mu.Lock()
		delete(f.dir.files, f)
		f.dir.mu.Unlock()
		return f.file.Close()
	})
}
