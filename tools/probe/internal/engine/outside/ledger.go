//go:build linux || darwin || windows

package outside

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A kind is what an entry was when it was looked at.
type kind int

const (
	unknown kind = iota // it had already gone
	file
	directory
)

// A ledger draws conclusions from what happens to the names at the top of the
// temporary directory. It makes no system call.
//
// That a name has come back is told from the final listing and not from its
// event, which kqueue can lose or deliver late.
type ledger struct {
	kinds       map[string]kind // of the entries that exist
	gone        map[string]bool // the random names of what may have been directories
	directories int             // how many were certainly removed
	some        bool            // whether any may have been
	atEnd       []string        // the names as the command ended
}

func newLedger() ledger { return ledger{kinds: map[string]kind{}, gone: map[string]bool{}} }

// isBuild recognises the go command's work directories, which are no test's.
func isBuild(name string) bool { return strings.HasPrefix(name, "go-build") }

func (l *ledger) created(name string, k kind) { l.kinds[name] = k }

func (l *ledger) removed(name string) {
	k := l.kinds[name]
	delete(l.kinds, name)
	if k == file || isBuild(name) {
		return
	}
	l.some = true
	if k == directory {
		l.directories++
	}
	if trace.LooksRandom(name) {
		l.gone[name] = true
	}
}

// An entry is what remains at the top of the temporary directory.
type entry struct {
	path  string
	isDir bool
	first string // the path of the first file in it, or else its own
}

// conclude adds to r, whose Status is set, what the remaining entries show.
func (l *ledger) conclude(r *finding.Report, remaining []entry, ignore finding.Ignore, explained []string) {
	var left []string
	returned := 0
	for _, e := range remaining {
		name := filepath.Base(e.path)
		switch {
		case isBuild(name), slices.ContainsFunc(explained, e.holds):
		case e.isDir && l.gone[name]:
			f := finding.Finding{
				Kind: finding.Race, Severity: finding.Warning, Outcome: finding.Succeeded, Writer: finding.Child,
				Op: "create", Dir: e.path, Path: e.first,
				// The repeats of a Go test differ only in the digits.
				Cause: strings.TrimRight(name, "0123456789") + strings.TrimPrefix(e.first, e.path),
			}
			if !slices.Contains(l.atEnd, name) {
				f.Severity = finding.Error
			}
			r.Findings = append(r.Findings, f)
			returned++
		case !covers(ignore, e.path):
			left = append(left, e.path)
		}
	}
	r.Directories = max(l.directories, returned)
	switch {
	case len(left) == 0:
	case r.Status == 0:
		r.Notes = append(r.Notes, leftBehind(left))
	default:
		r.Doubts = append(r.Doubts, leftBehind(left))
	}
}

// holds reports whether e is dir or contains it.
func (e entry) holds(dir string) bool {
	rel, err := filepath.Rel(e.path, dir)
	return err == nil && filepath.IsLocal(rel)
}

func covers(ignore finding.Ignore, path string) bool {
	return ignore.Covers(filepath.ToSlash(path), finding.Culprit{})
}

func leftBehind(paths []string) finding.Doubt {
	const most = 5
	var names []string
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, display.Safe(filepath.Base(path)))
	}
	list := strings.Join(names, ", ")
	if len(paths) > most {
		list += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return finding.Doubt{Outside: true, Text: fmt.Sprintf("the command left %s in %s\n"+
		"Either there was no removal, or a late write or an open file broke it. The probe cannot tell which from outside.",
		list, display.Safe(filepath.Dir(paths[0])))}
}
