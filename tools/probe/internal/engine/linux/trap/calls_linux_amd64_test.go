package trap

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestDecodeLegacyCalls(t *testing.T) {
	checkDecoding(t, map[int]Call{
		unix.SYS_OPEN:    {Kind: Open, Path: cwd(1), Flags: 2},
		unix.SYS_CREAT:   {Kind: Creat, Path: cwd(1)},
		unix.SYS_STAT:    {Kind: Stat, Path: cwd(1)},
		unix.SYS_MKDIR:   {Kind: Mkdir, Path: cwd(1), Flags: 2},
		unix.SYS_MKNOD:   {Kind: Mknod, Path: cwd(1)},
		unix.SYS_RENAME:  {Kind: Rename, Source: cwd(1), Path: cwd(2)},
		unix.SYS_LINK:    {Kind: Link, Source: cwd(1), Path: cwd(2)},
		unix.SYS_SYMLINK: {Kind: Symlink, Path: cwd(2)},
		unix.SYS_UNLINK:  {Kind: Unlink, Path: cwd(1)},
		unix.SYS_RMDIR:   {Kind: Rmdir, Path: cwd(1)},
		unix.SYS_CHMOD:   {Kind: Touch, Path: cwd(1)},
		unix.SYS_UTIME:   {Kind: Touch, Path: cwd(1)},
		unix.SYS_UTIMES:  {Kind: Touch, Path: cwd(1)},
	})
}
