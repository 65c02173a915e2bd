package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// What a file is, if it is no report. Any other error means that it is one, or holds some.
var (
	errForeign = errors.New("not a report that probe has saved")
	errNotJSON = fmt.Errorf("%w: it is not JSON", errForeign)
	errUnknown = errors.New("not a report that this probe knows")
)

// unseen is the error for a file whose content does not tell what it was.
type unseen struct{ error }

func (u unseen) Unwrap() error { return u.error }

// A meaning is what a file's name suggests. It counts only where the content does not tell.
type meaning int

const (
	anyName meaning = iota
	reportName
	otherName
)

func meaningOf(name string) meaning {
	name = strings.ToLower(path.Base(strings.ReplaceAll(name, `\`, "/")))
	compressed := slices.Contains([]string{".gz", ".zst", ".xz", ".bz2"}, path.Ext(name))
	if compressed {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	switch path.Ext(name) {
	case ".json", ".zip", ".tar", ".tgz":
		return reportName
	case ".log", ".xml", ".html", ".md", ".lock", ".gitkeep", ".keep", ".gitignore":
		return otherName
	}
	switch name { // what Bazel can leave beside test.log, often empty
	case "test.cache_status", "test.err", "test.warnings", "test.splitlogs", "test.shard", "test.unused_runfiles_log",
		"manifest", "annotations", "annotations.pb", "coverage.dat", "baseline_coverage.dat":
		return otherName
	}
	return anyName
}

// A packing is how a file is archived or compressed.
type packing string

const (
	zipped  packing = "zip"
	gzipped packing = "gzip"
	tarred  packing = "tar"
)

// packingOf goes by the magic numbers in each format's specification, and returns "" for none.
func packingOf(start []byte) packing {
	for _, format := range []struct {
		packing packing
		offset  int
		magic   string
	}{
		{zipped, 0, "PK\x03\x04"}, {zipped, 0, "PK\x05\x06"}, {gzipped, 0, "\x1f\x8b"}, {tarred, 257, "ustar\x00"},
		{tarred, 257, "ustar  \x00"}, {"zstd", 0, "\x28\xb5\x2f\xfd"}, {"xz", 0, "\xfd7zXZ\x00"},
		{"bzip2", 4, "1AY&SY"}, {"7z", 0, "7z\xbc\xaf\x27\x1c"}, {"lz4", 0, "\x04\x22\x4d\x18"}, {"rar", 0, "Rar!\x1a"},
	} {
		if len(start) > format.offset && bytes.HasPrefix(start[format.offset:], []byte(format.magic)) {
			return format.packing
		}
	}
	return ""
}

// appleDouble begins the file ._NAME, which macOS puts beside NAME in an archive.
const appleDouble = "\x00\x05\x16\x07"

// beginsAsOurs is true of a report, and of any first part of one, unless another program has sorted its keys.
func beginsAsOurs(data []byte) bool {
	const beginning = `{"schema":`
	data = bytes.TrimLeft(data, space)
	begun := string(bytes.Join(bytes.Fields(data[:min(len(data), 100)]), nil))
	version, ok := strings.CutPrefix(begun, beginning)
	if ok && version != "" {
		return '0' <= version[0] && version[0] <= '9'
	}
	return strings.HasPrefix(beginning, begun)
}

// traces matches the fields that mark a report. It is compiled on first use.
var traces = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(schema":\s*\d|verdict":\s*"(clean|findings|inconclusive)"` +
		`|kind":\s*"(stress|rm|why|shake|merged)")`)
})

// ruleOut returns an error if the start of a file is enough to tell that it is no report.
// That spares the reading of logs.
func ruleOut(start []byte) error {
	text := bytes.TrimLeft(start, space+"\x00") // a crash can leave a file of zeros
	switch {
	case bytes.HasPrefix(start, []byte(appleDouble)):
		return errForeign
	case len(text) == 0 && len(start) < startSize:
		return unseen{errors.New("it is empty; the run that wrote it may have been killed")}
	case beginsAsOurs(start):
		return nil
	}
	err := json.NewDecoder(bytes.NewReader(start)).Decode(new(json.RawMessage))
	isObject := bytes.HasPrefix(text, []byte("{"))
	switch {
	case isObject && errors.Is(err, io.ErrUnexpectedEOF):
		return nil // with sorted keys, the schema comes late
	case isObject && err == nil && traces().Match(start):
		return nil
	case traces().Match(start), len(text) == 0:
		return unseen{errors.New("it may have a report in it, but does not begin as one")}
	case err == nil, errors.Is(err, io.ErrUnexpectedEOF) && len(start) == startSize:
		return errForeign
	}
	return errNotJSON
}
