package trap

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// legacySignatures lists the calls that newer architectures do without.
var legacySignatures = []signature{
	{number: unix.SYS_OPEN, kind: Open, path: 1, flags: 2},
	{number: unix.SYS_CREAT, kind: Creat, path: 1},
	{number: unix.SYS_STAT, kind: Stat, path: 1},
	{number: unix.SYS_MKDIR, kind: Mkdir, path: 1, flags: 2},
	{number: unix.SYS_MKNOD, kind: Mknod, path: 1},
	{number: unix.SYS_RENAME, kind: Rename, source: 1, path: 2},
	{number: unix.SYS_LINK, kind: Link, source: 1, path: 2},
	{number: unix.SYS_SYMLINK, kind: Symlink, path: 2},
	{number: unix.SYS_UNLINK, kind: Unlink, path: 1},
	{number: unix.SYS_RMDIR, kind: Rmdir, path: 1},
	{number: unix.SYS_CHMOD, kind: Touch, path: 1},
	{number: unix.SYS_UTIME, kind: Touch, path: 1},
	{number: unix.SYS_UTIMES, kind: Touch, path: 1},
}
