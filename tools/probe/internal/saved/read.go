package saved

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize bounds a report, and an archive inside another.
const maxSize = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxSize>>20)

// A Set is what some paths hold.
type Set struct {
	Reports []Report
	Unread  []error // each names a file that should have been a report, and the cause
	Skipped []error // likewise for other programs' files, met in a folder or an archive

	visited map[string]bool // by real path; true if it held a report
	have    map[[sha256.Size]byte]bool
}

// Read reads files, zip archives and folders. In the last two it looks at each
// *.json and *.zip. A report that it meets twice counts once.
func Read(paths []string) *Set {
	s := &Set{visited: map[string]bool{}, have: map[[sha256.Size]byte]bool{}}
	for _, path := range paths {
		s.path(path, true)
	}
	return s
}

// Holds reports whether a report was read from this file.
func (s *Set) Holds(path string) bool { return s.visited[realPath(path)] }

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // a pipe has none
		path = resolved
	}
	path, _ = filepath.Abs(path) // with no working directory, it could not be read either
	return path
}

func (s *Set) note(source string, err error, named bool) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case err == nil:
	case errors.Is(err, errForeign) && !named:
		s.Skipped = append(s.Skipped, fmt.Errorf("%s: %w", source, err))
	default:
		s.Unread = append(s.Unread, fmt.Errorf("%s: %w", source, err))
	}
}

func isArchive(name string) bool { return strings.EqualFold(filepath.Ext(name), ".zip") }

func mayHoldReports(name string) bool {
	return isArchive(name) || strings.EqualFold(filepath.Ext(name), ".json")
}

// path follows links, of which bazel-testlogs is one.
func (s *Set) path(path string, named bool) {
	info, err := os.Stat(path)
	if !named && (err != nil || !info.IsDir()) && (!mayHoldReports(path) || err == nil && !info.Mode().IsRegular()) {
		return
	} else if err != nil {
		s.note(path, err, named)
		return
	}
	resolved := realPath(path)
	if _, again := s.visited[resolved]; again {
		return
	}
	s.visited[resolved] = false
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		s.note(path, err, named)
		for _, entry := range entries {
			s.path(filepath.Join(path, entry.Name()), false)
		}
		return
	}
	s.note(path, s.file(path, info.Size(), func() { s.visited[resolved] = true }), named)
}

// file calls found for each report in it.
func (s *Set) file(path string, size int64, found func()) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	if isArchive(path) {
		return s.archive(path, f, size, true, found)
	}
	return s.json(path, f, found)
}

// archive opens the archives in an outer one, as in a CI artifact of bazel-testlogs.
func (s *Set) archive(source string, r io.ReaderAt, size int64, outer bool, found func()) error {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		if name := source + "/" + f.Name; mayHoldReports(f.Name) && (outer || !isArchive(f.Name)) {
			s.note(name, s.member(name, f, found), false)
		}
	}
	return nil
}

func (s *Set) member(source string, f *zip.File, found func()) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	if !isArchive(f.Name) {
		return s.json(source, r, found)
	}
	data, err := readAll(r)
	if err != nil {
		return err
	}
	return s.archive(source, bytes.NewReader(data), int64(len(data)), false, found)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if len(data) > maxSize {
		return nil, errTooLarge
	}
	return data, err
}

func (s *Set) json(source string, r io.Reader, found func()) error {
	data, err := readAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop))) // PowerShell's > writes UTF-16
	if err != nil {
		return err
	}
	reports, err := decode(source, data)
	for _, report := range reports {
		found()
		if id := report.identity(); !s.have[id] {
			s.have[id], s.Reports = true, append(s.Reports, report)
		}
	}
	return err
}

// identity is equal for two copies of one report. A copy that counted twice would
// make a bound claim too much. Only a matrix, with its seed and times, is sure to
// differ from that of another run.
func (r *Report) identity() [sha256.Size]byte {
	data, _ := json.Marshal(r.Raw) // it has been decoded
	if r.Stress == nil {
		data = append(data, r.Source...)
	}
	return sha256.Sum256(data)
}
