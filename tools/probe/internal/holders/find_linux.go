package holders

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/procfs"
	"github.com/afterclose/afterclose/tools/probe/internal/proctable"
	"github.com/afterclose/afterclose/tools/probe/internal/rmreport"
)

func find(ctx context.Context, dirs []string, found func(rmreport.Holder)) error {
	all, err := proctable.List()
	if err != nil {
		return err
	}
	var hidden error
	for _, p := range slices.Backward(all) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		view, err := viewOf(p.PID)
		if errors.Is(err, fs.ErrPermission) {
			hidden = ErrHidden
			continue
		}
		check := func(by rmreport.Hold, entry, name string) {
			if path, deleted, ok := evidence(dirs, view, entry, name); ok {
				found(rmreport.Holder{PID: p.PID, Path: path, By: by, Deleted: deleted})
			}
		}
		check(rmreport.WorkingDir, "cwd", procfs.Dir(view))
		check(rmreport.Program, "exe", readlink(view, "exe"))
		files := procfs.Files(view)
		for _, fd := range slices.Sorted(maps.Keys(files)) {
			check(rmreport.OpenFile, "fd/"+strconv.Itoa(fd), files[fd])
		}
	}
	return hidden
}

// viewOf returns a thread through which a process's files show. The main thread
// shows none once it has exited.
func viewOf(pid int) (tid int, err error) {
	if _, err = os.Readlink(procfs.Path(pid, "cwd")); err != nil {
		for _, tid := range procfs.Threads(pid) {
			if procfs.Dir(tid) != "" {
				return tid, nil
			}
		}
	}
	return pid, err
}

func readlink(id int, entry string) string {
	target, _ := os.Readlink(procfs.Path(id, entry)) // "" matches nothing
	return target
}

// evidence decides whether an entry of a process in /proc, which links to name,
// is a file under dirs. In another mount namespace that name can mean another
// file, and a file's real name can end as a deleted one's does.
func evidence(dirs []string, id int, entry, name string) (path string, deleted, ok bool) {
	path, deleted = strings.CutSuffix(name, procfs.Deleted)
	if !Within(dirs, path) {
		return "", false, false
	}
	held, heldErr := os.Stat(procfs.Path(id, entry))
	if named, err := os.Lstat(name); err == nil && heldErr == nil && os.SameFile(held, named) {
		return name, false, Within(dirs, name)
	}
	return path, deleted, heldErr == nil && readlink(id, "ns/mnt") == readlink(os.Getpid(), "ns/mnt")
}
