package teardown

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/afterclose/afterclose/tools/probe/internal/rmreport"
)

// walk calls visit for each of dirs and all below it, except for a directory in
// which it sees something. It follows no link, and goes on after an error.
func walk(ctx context.Context, dirs []string, visit func(path string, entry fs.DirEntry)) (first error) {
	note := func(err error) {
		if !errors.Is(err, fs.ErrNotExist) {
			first = cmp.Or(first, err)
		}
	}
	var descend func(path string, entry fs.DirEntry)
	descend = func(path string, entry fs.DirEntry) {
		var children []fs.DirEntry
		if ctx.Err() != nil {
			first = ctx.Err()
			return
		} else if entry.IsDir() {
			var err error
			children, err = os.ReadDir(path)
			note(err)
		}
		if len(children) == 0 {
			visit(path, entry)
		}
		for _, child := range children {
			descend(filepath.Join(path, child.Name()), child)
		}
	}
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil {
			descend(dir, fs.FileInfoToDirEntry(info))
		} else {
			note(err)
		}
	}
	return first
}

func listLeft(ctx context.Context, dirs []string, found func(rmreport.Entry)) error {
	return walk(ctx, dirs, func(path string, entry fs.DirEntry) {
		left := rmreport.Entry{Path: path, Type: rmreport.Special}
		switch mode := entry.Type(); {
		case mode.IsDir():
			left.Type = rmreport.Directory
		case mode&fs.ModeSymlink != 0:
			left.Type = rmreport.Link
		case mode.IsRegular():
			left.Type = rmreport.File
			if info, err := entry.Info(); err == nil {
				left.Size = info.Size()
			}
		}
		found(left)
	})
}
