package saved

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/stress/support/result"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// A Set is what some paths hold. Each of its errors names a file and the cause.
type Set struct {
	Reports  []Report
	Unread   []error // files that are reports, or were given or named as such
	Doubtful []error // files that may have been reports
	Foreign  []error // other programs' JSON

	files []fs.FileInfo // that had reports
}

// Holds reports whether a report was read from a file.
func (s *Set) Holds(file fs.FileInfo) bool { return isAmong(s.files, file) }

func isAmong(files []fs.FileInfo, file fs.FileInfo) bool {
	return slices.ContainsFunc(files, func(other fs.FileInfo) bool { return os.SameFile(file, other) })
}

// A Reader reads sets of reports, which share its limits.
type Reader struct {
	environ []string
	masker  *secret.Masker

	room     int64 // how much more it may hold in memory
	unpacked int64 // how much has come out of archives
}

// NewReader returns a Reader that masks the secrets of an environment, beside those that it finds.
func NewReader(environ []string) *Reader {
	return &Reader{environ: environ, masker: secret.New(environ), room: mostHeld}
}

// A reading is the work on one Set.
type reading struct {
	*Reader
	Set
	ignored []fs.FileInfo
	visited map[string]bool // by real path
	have    map[[sha256.Size]byte]bool
	met     int // reports, and whatever else a path has given
}

// Read reads files, archives and folders. A report that it meets twice counts once.
// In folders it passes over the ignored files, such as the one that takes the output.
func (r *Reader) Read(paths []string, ignored []fs.FileInfo) *Set {
	s := &reading{Reader: r, ignored: ignored, visited: map[string]bool{}, have: map[[sha256.Size]byte]bool{}}
	for _, path := range paths {
		before := s.met
		s.path(path, true)
		// A shard that never ran leaves an empty folder.
		if s.met == before && len(paths) > 1 {
			s.add(&s.Doubtful, path, errors.New("there is no report in it"))
		}
	}
	return &s.Set
}

// path follows links, of which bazel-testlogs is one.
func (s *reading) path(path string, given bool) {
	file := source{name: path, given: given}
	info, err := os.Stat(path)
	if err != nil {
		if _, linkErr := os.Readlink(path); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
			err = errors.New("it is a broken link")
		}
		s.note(file, unseen{err})
		return
	}
	if !given && isAmong(s.ignored, info) {
		return
	}
	resolved := realPath(path)
	if s.visited[resolved] {
		s.met++
		return
	}
	s.visited[resolved] = true

	switch {
	case info.IsDir():
		entries, err := os.ReadDir(path)
		s.note(file, err)
		for _, entry := range entries {
			s.path(filepath.Join(path, entry.Name()), false)
		}
	case given || info.Mode().IsRegular():
		s.note(file, s.file(file, info))
	default:
		s.note(file, unseen{errors.New("it is not a regular file")}) // opening a FIFO would wait for a writer
	}
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // a pipe has none
		path = resolved
	}
	path, _ = filepath.Abs(path) // with no working directory, it could not be read either
	return path
}

func (s *reading) file(file source, info fs.FileInfo) error {
	f, err := os.Open(file.name)
	if err != nil {
		return unseen{err}
	}
	defer f.Close() //nolint:errcheck // only read
	if info.Mode().IsRegular() {
		file.whole = f
		file.size = info.Size()
	}
	before := s.met
	err = s.stream(file, f)
	if s.met > before {
		s.files = append(s.files, info)
	}
	return err
}

// note decides what it means that a file has given no report.
func (s *reading) note(file source, err error) {
	_, isUnseen := errors.AsType[unseen](err)
	isOther := errors.Is(err, errForeign)
	name := meaningOf(file.name)
	switch {
	case err == nil:
	case file.given:
		s.add(&s.Unread, file.name, err)
	case isUnseen && name == otherName:
	case isUnseen && name != reportName, errors.Is(err, errUnknown):
		s.add(&s.Doubtful, file.name, err)
	case !isOther:
		s.add(&s.Unread, file.name, err)
	case name == reportName && errors.Is(err, errNotJSON):
		s.add(&s.Doubtful, file.name, err) // such as the error page of a download that failed
	case name == reportName:
		s.add(&s.Foreign, file.name, err)
	}
}

func (s *reading) add(list *[]error, name string, err error) {
	if list != &s.Foreign {
		s.met++
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case len(*list) < mostNamed:
		*list = append(*list, errors.New(s.masker.Text(name+": "+err.Error())))
	case len(*list) == mostNamed:
		*list = append(*list, fmt.Errorf("more files: only the first %d are named", mostNamed))
	}
}

// keep adds a report, unless the set has a copy of it.
func (s *reading) keep(r Report) error {
	s.met++
	id := r.identity()
	if s.have[id] {
		return nil
	}
	size := int64(cap(r.Raw) + len(r.Source) + reportOverhead)
	if size > s.room {
		return errNoRoom
	}
	s.room -= size
	s.have[id] = true
	s.Reports = append(s.Reports, r)
	return nil
}

// identity is equal for two copies of one report. A copy that counted twice would
// make a bound claim too much. Only a matrix or a shake, with its seed and times, is
// sure to differ from that of another run.
func (r *Report) identity() (id [sha256.Size]byte) {
	sum := sha256.New()
	sum.Write(r.Raw)
	if r.kind != result.Kind && r.kind != flake.ShakenKind {
		sum.Write([]byte(r.Source))
	}
	return [sha256.Size]byte(sum.Sum(nil))
}
