package teardown

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	mostPIDFiles = 1000
	mostPIDBytes = 256 // that are read of one
)

type pidFile struct {
	path string
	pid  int
}

// notePIDFiles adds what the pid files say now to what they have said before.
func (t *teardown) notePIDFiles() {
	files := inquire(mostPIDFiles, func(ctx context.Context, found func(pidFile)) error { return t.pidFiles(ctx, t.dirs, found) })()
	for _, f := range files.items {
		if !slices.Contains(t.named[f.pid], f.path) {
			t.named[f.pid] = append(t.named[f.pid], f.path)
		}
	}
	if files.more > 0 {
		files.err = fmt.Errorf("only the first %d are listed", mostPIDFiles)
	}
	if len(t.gaps) == 0 { // one reason is enough, however many attempts there are
		noteGap(&t.gaps, "pid files", files.err)
	}
}

func readPIDFiles(ctx context.Context, dirs []string, found func(pidFile)) error {
	var unread error
	err := walk(ctx, dirs, func(path string, entry fs.DirEntry) {
		if !strings.HasSuffix(path, ".pid") || !entry.Type().IsRegular() {
			return
		}
		if pid, err := readPIDFile(path); err == nil {
			found(pidFile{path, pid})
		} else if !errors.Is(err, fs.ErrNotExist) {
			unread = cmp.Or(unread, err)
		}
	})
	return cmp.Or(err, unread)
}

func readPIDFile(path string) (int, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(f, mostPIDBytes))
	if err != nil {
		return 0, err
	}
	pid, ok := parsePIDFile(data)
	if !ok {
		return 0, fmt.Errorf("%s does not begin with a pid", path)
	}
	return pid, nil
}

// parsePIDFile takes the first word, since some servers put a port or a time
// after the pid. Windows PowerShell writes UTF-16 with a byte order mark.
func parsePIDFile(data []byte) (pid int, ok bool) {
	if wide, ok := bytes.CutPrefix(data, []byte("\xff\xfe")); ok {
		data = bytes.ReplaceAll(wide, []byte{0}, nil)
	}
	for word := range strings.FieldsSeq(strings.TrimPrefix(string(data), "\ufeff")) {
		return parsePID(word)
	}
	return 0, false
}

// parsePID accepts a positive decimal number that can be a pid.
func parsePID(word string) (pid int, ok bool) {
	n, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		return 0, false
	}
	return int(n), n > 0
}
