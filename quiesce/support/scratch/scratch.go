// Package scratch makes temporary folders that do not outlive a killed owner for long.
//
// It serves afterclose's own modules, and may change in any release.
//
// Beside each folder lies a claim: a file that the owner keeps locked. The system drops
// the lock however the owner ends, and the next run removes the folders of unlocked
// claims. A claim is made before its folder and removed after it, so a kill at any
// moment leaves nothing unclaimed.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// A claim's name is this, followed by its folder's.
	claimPrefix = ".afterclose-claim-"

	// Names are short because the path of a socket below them has room for about 100 bytes.
	nameLength = 8
)

// A Dir is a private temporary folder.
type Dir struct {
	Path  string // absolute
	claim *os.File
}

// New makes a folder in base, such as os.TempDir(), after a [Sweep] there.
func New(base string) (*Dir, error) {
	base, err := filepath.Abs(base)
	if err != nil {
		return nil, err
	}
	Sweep(base)
	for {
		// The digit makes probe stress leave the name out when it groups failures by their messages.
		d, err := tryName(base, strings.ToLower(rand.Text()[:nameLength-1])+"0")
		if !errors.Is(err, fs.ErrExist) {
			return d, err
		}
	}
}

// tryName fails with fs.ErrExist if another name may do.
func tryName(base, name string) (*Dir, error) {
	claim, err := createClaim(filepath.Join(base, claimPrefix+name))
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder in %s: %w", base, cause(err))
	}
	d := &Dir{Path: filepath.Join(base, name), claim: claim}
	if err := os.Mkdir(d.Path, 0o700); err != nil {
		d.Keep() // it is not ours
		return nil, fmt.Errorf("cannot make a temporary folder in %s: %w", base, cause(err))
	}
	return d, nil
}

// cause drops the random path from an error.
func cause(err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

// LendTo keeps the folder from being swept while a process lives, even if its owner has been killed.
func (d *Dir) LendTo(pid int) {
	_, _ = d.claim.WriteString(strconv.Itoa(pid)) // on a full disk it is merely swept sooner
}

// Remove removes the folder and all in it. What it cannot remove is left to a later sweep.
func (d *Dir) Remove() error {
	if err := RemoveAll(d.Path); err != nil {
		_ = d.claim.Close() // nothing in it matters now
		return err
	}
	d.Keep()
	return nil
}

// Keep gives the folder up: no sweep will remove it.
func (d *Dir) Keep() {
	// The claim goes before its lock, so that no sweep comes between.
	_ = os.Remove(d.claim.Name()) // the command may have emptied the temporary directory
	_ = d.claim.Close()           // nothing in it matters now
}

// Sweep removes this user's folders in base whose owners have ended without doing so.
// It reports nothing: what it cannot remove is no fault of the current run.
func Sweep(base string) {
	dir, err := os.Open(base)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(-1) // unlike os.ReadDir, it does not sort
	_ = dir.Close()                  // only read
	for _, claimName := range names {
		name, isClaim := strings.CutPrefix(claimName, claimPrefix)
		if !isClaim || len(name) != nameLength {
			continue
		}
		claim, abandoned := takeClaim(filepath.Join(base, claimName))
		if !abandoned {
			continue
		}
		if isLent(claim) {
			_ = claim.Close() // only read
			continue
		}
		d := Dir{Path: filepath.Join(base, name), claim: claim}
		_ = d.Remove()
	}
}

func isLent(claim *os.File) bool {
	text, _ := io.ReadAll(io.LimitReader(claim, 20)) // what cannot be read names no process
	pid, err := strconv.Atoi(string(text))
	return err == nil && pid > 0 && isAlive(pid)
}

// RemoveAll is os.RemoveAll, also for read-only folders such as those of Go's module cache.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// The second removal reports whatever goes wrong here.
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
