package trap

import "golang.org/x/sys/unix"

// A Kind is what a trapped system call does.
type Kind uint8

const (
	Open    Kind = iota // Flags are those of open
	OpenHow             // openat2: Flags is the address of a struct open_how
	Creat
	Stat
	Mkdir // Flags is the mode
	Mknod
	Rename
	Link
	Symlink
	Bind   // Path.Name is the address of a struct sockaddr, and Flags its length
	Unlink // Flags are those of unlinkat
	Rmdir
	Truncate
	Touch // it sets a file's mode or times
	Exec
	Exit // Flags is the status

	// These are no system calls, and only Lives reports them.
	Started   // a process has its new program, and has yet to run any of it
	Signalled // a thread is about to take a signal that another process may have sent
	Ending    // a thread is about to end, even if it was killed
)

// A Call is a trapped system call. Its thread waits until it is released.
type Call struct {
	ID           uint64
	Thread       int
	Kind         Kind
	Path, Source Name // Source is the old name of a Rename or Link
	Flags        uint64
}

// A Name is a file name in the caller's memory.
type Name struct {
	Dir  int // the descriptor that it is relative to, or unix.AT_FDCWD
	Addr uint64
}

// An arg is the position of a system call's argument, counted from 1. The zero
// value means that the call has no such argument.
type arg uint8

func (a arg) in(args *[6]uint64) uint64 {
	if a == 0 {
		return 0
	}
	return args[a-1]
}

// A signature says where a system call takes what.
type signature struct {
	number            int
	kind              Kind
	dir, path         arg
	sourceDir, source arg
	flags             arg
	unless            uint32 // it is not trapped with any of these flags
}

// signatures lists the calls that every architecture has.
var signatures = append([]signature{
	{number: unix.SYS_OPENAT, kind: Open, dir: 1, path: 2, flags: 3},
	{number: unix.SYS_OPENAT2, kind: OpenHow, dir: 1, path: 2, flags: 3},
	{
		number: unix.SYS_NEWFSTATAT, kind: Stat, dir: 1, path: 2, flags: 4,
		unless: unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW, // fstat and lstat
	},
	{number: unix.SYS_MKDIRAT, kind: Mkdir, dir: 1, path: 2, flags: 3},
	{number: unix.SYS_MKNODAT, kind: Mknod, dir: 1, path: 2},
	{number: unix.SYS_RENAMEAT, kind: Rename, sourceDir: 1, source: 2, dir: 3, path: 4},
	{number: unix.SYS_RENAMEAT2, kind: Rename, sourceDir: 1, source: 2, dir: 3, path: 4},
	{number: unix.SYS_LINKAT, kind: Link, sourceDir: 1, source: 2, dir: 3, path: 4},
	{number: unix.SYS_SYMLINKAT, kind: Symlink, dir: 2, path: 3},
	{number: unix.SYS_BIND, kind: Bind, path: 2, flags: 3},
	{number: unix.SYS_UNLINKAT, kind: Unlink, dir: 1, path: 2, flags: 3},
	{number: unix.SYS_TRUNCATE, kind: Truncate, path: 1},
	{number: unix.SYS_FCHMODAT, kind: Touch, dir: 1, path: 2},
	{number: unix.SYS_FCHMODAT2, kind: Touch, dir: 1, path: 2},
	{number: unix.SYS_UTIMENSAT, kind: Touch, dir: 1, path: 2},
	{number: unix.SYS_EXECVE, kind: Exec, path: 1},
	{number: unix.SYS_EXECVEAT, kind: Exec, dir: 1, path: 2},
	{number: unix.SYS_EXIT_GROUP, kind: Exit, flags: 1},
}, legacySignatures...)

// decode returns the call with this number and arguments, if it is one to trap.
func decode(number int, args *[6]uint64) (Call, bool) {
	for i := range signatures {
		s := &signatures[i]
		if s.number != number {
			continue
		}
		name := func(dir, path arg) Name {
			if dir == 0 {
				return Name{unix.AT_FDCWD, path.in(args)}
			}
			return Name{int(int32(dir.in(args))), path.in(args)}
		}
		call := Call{Kind: s.kind, Path: name(s.dir, s.path), Source: name(s.sourceDir, s.source), Flags: s.flags.in(args)}
		return call, uint32(call.Flags)&s.unless == 0
	}
	return Call{}, false
}

// Traps reports whether a system call is one that is trapped.
func Traps(number int, args [6]uint64) bool {
	_, ok := decode(number, &args)
	return ok
}

// filter returns the seccomp program that traps the calls in signatures. Calls
// of another architecture, such as those of a 32-bit program, pass.
func filter() []unix.SockFilter {
	// Offsets in struct seccomp_data, linux/seccomp.h. Both architectures are
	// little-endian, so an argument's low half comes first.
	const numberAt, archAt, argsAt = 0, 4, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, k uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: ifTrue, Jf: ifFalse}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	notify := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}

	program := []unix.SockFilter{load(archAt), jump(unix.BPF_JEQ, auditArch, 1, 0), allow, load(numberAt)}
	for _, s := range signatures {
		then := []unix.SockFilter{notify}
		if s.unless != 0 {
			then = []unix.SockFilter{load(argsAt + 8*uint32(s.flags-1)), jump(unix.BPF_JSET, s.unless, 0, 1), allow, notify}
		}
		program = append(append(program, jump(unix.BPF_JEQ, uint32(s.number), 0, uint8(len(then)))), then...)
	}
	return append(program, allow)
}
