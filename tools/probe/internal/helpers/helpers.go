// Package helpers puts a small helper into each process of Node, Bun, Python and bats, and reads
// what they tell. The helpers are in the folders node, python and bash.
//
// All of a run's processes append to one log, so its order is the order in which things happened, and no
// verdict needs a clock. A helper says which tests run, and who writes, removes, opens and spawns. It
// decides nothing. Package helped judges the log for the probe, and package whyany for probe why.
package helpers

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed node/*.js node/runners/*.js python/*.py python/afterclose_helper/*.py bash/*.bash
var sources embed.FS

// install returns the folder that holds the helpers, below base, and writes them if they are not there.
func install(base string) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, err error) error {
		text, _ := sources.ReadFile(name) // a folder has none
		sum.Write(append([]byte(name), text...))
		return err
	})
	if err != nil {
		return "", err
	}
	// Coverage tools and compilers leave alone what is in node_modules.
	dir := filepath.Join(base, "node_modules", fmt.Sprintf("afterclose-%x", sum.Sum(nil)[:6]))
	if isWhole(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	// Another probe may be doing the same, and must never see half of it.
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft) //nolint:errcheck // it is empty unless another probe was first
	files := filepath.Join(draft, "files")
	if err := os.CopyFS(files, sources); err != nil {
		return "", err
	}
	if err := os.Rename(files, dir); !isWhole(dir) {
		return "", errors.Join(fmt.Errorf("%s lacks some of its files", dir), err)
	}
	return dir, nil
}

// isWhole reports whether all files are there. Node refuses to start if one that it is to preload is not.
func isWhole(dir string) bool {
	return fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, _ error) error {
		_, err := os.Stat(filepath.Join(dir, name))
		return err
	}) == nil
}
