package trap

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"
)

// numbered holds arguments that tell their position, counted from 1, and are
// none of the flags that keep a call from being trapped.
func numbered() *[6]uint64 { return &[6]uint64{1, 2, 3, 4, 5, 6} }

// cwd is the name at an address, relative to the working directory.
func cwd(addr uint64) Name { return Name{unix.AT_FDCWD, addr} }

func checkDecoding(t *testing.T, calls map[int]Call) {
	t.Helper()
	for number, want := range calls {
		if want.Source == (Name{}) {
			want.Source = cwd(0)
		}
		if got, ok := decode(number, numbered()); !ok || got != want {
			t.Errorf("call %d: got %+v, %t; want %+v", number, got, ok, want)
		}
	}
}

func TestDecode(t *testing.T) {
	checkDecoding(t, map[int]Call{
		unix.SYS_OPENAT:     {Kind: Open, Path: Name{1, 2}, Flags: 3},
		unix.SYS_OPENAT2:    {Kind: OpenHow, Path: Name{1, 2}, Flags: 3},
		unix.SYS_NEWFSTATAT: {Kind: Stat, Path: Name{1, 2}, Flags: 4},
		unix.SYS_MKDIRAT:    {Kind: Mkdir, Path: Name{1, 2}, Flags: 3},
		unix.SYS_MKNODAT:    {Kind: Mknod, Path: Name{1, 2}},
		unix.SYS_RENAMEAT:   {Kind: Rename, Source: Name{1, 2}, Path: Name{3, 4}},
		unix.SYS_RENAMEAT2:  {Kind: Rename, Source: Name{1, 2}, Path: Name{3, 4}},
		unix.SYS_LINKAT:     {Kind: Link, Source: Name{1, 2}, Path: Name{3, 4}},
		unix.SYS_SYMLINKAT:  {Kind: Symlink, Path: Name{2, 3}},
		unix.SYS_BIND:       {Kind: Bind, Path: cwd(2), Flags: 3},
		unix.SYS_UNLINKAT:   {Kind: Unlink, Path: Name{1, 2}, Flags: 3},
		unix.SYS_TRUNCATE:   {Kind: Truncate, Path: cwd(1)},
		unix.SYS_FCHMODAT:   {Kind: Touch, Path: Name{1, 2}},
		unix.SYS_FCHMODAT2:  {Kind: Touch, Path: Name{1, 2}},
		unix.SYS_UTIMENSAT:  {Kind: Touch, Path: Name{1, 2}},
		unix.SYS_EXECVE:     {Kind: Exec, Path: cwd(1)},
		unix.SYS_EXECVEAT:   {Kind: Exec, Path: Name{1, 2}},
		unix.SYS_EXIT_GROUP: {Kind: Exit, Path: cwd(0), Flags: 1},
	})
}

// A descriptor is a C int, so the upper half of its register may hold anything.
func TestDecodeNegativeDescriptor(t *testing.T) {
	for _, register := range []uint64{1<<32 + unix.AT_FDCWD, 1<<64 + unix.AT_FDCWD} {
		if got, _ := decode(unix.SYS_OPENAT, &[6]uint64{register, 7}); got.Path != cwd(7) {
			t.Errorf("%#x: got %+v, want the working directory", register, got.Path)
		}
	}
}

func TestStatOfADescriptorOrALinkPasses(t *testing.T) {
	for _, flag := range []uint64{unix.AT_EMPTY_PATH, unix.AT_SYMLINK_NOFOLLOW} {
		if Traps(unix.SYS_NEWFSTATAT, [6]uint64{3: flag}) {
			t.Errorf("a stat with flag %#x is trapped", flag)
		}
	}
}

// runFilter does what the kernel does with the instructions that filter uses.
func runFilter(t *testing.T, program []unix.SockFilter, arch uint32, number int, args [6]uint64) (action uint32) {
	t.Helper()
	// struct seccomp_data in linux/seccomp.h
	data, err := binary.Append(nil, binary.NativeEndian, struct {
		Number int32
		Arch   uint32
		PC     uint64
		Args   [6]uint64
	}{int32(number), arch, 0, args})
	if err != nil {
		t.Fatal(err)
	}
	var a uint32
	for pc := 0; pc < len(program); pc++ {
		in, holds := program[pc], false
		switch in.Code {
		case unix.BPF_RET | unix.BPF_K:
			return in.K
		case unix.BPF_LD | unix.BPF_W | unix.BPF_ABS:
			a = binary.NativeEndian.Uint32(data[in.K:])
			continue
		case unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K:
			holds = a == in.K
		case unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K:
			holds = a&in.K != 0
		default:
			t.Fatalf("instruction %d has the unknown code %#x", pc, in.Code)
		}
		if holds {
			pc += int(in.Jt)
		} else {
			pc += int(in.Jf)
		}
	}
	t.Fatal("the filter ran off its end")
	return 0
}

func TestFilterAgreesWithDecode(t *testing.T) {
	samples := [][6]uint64{{}}
	for position := range 6 {
		for _, flag := range []uint64{unix.O_CREAT, unix.AT_EMPTY_PATH, unix.AT_SYMLINK_NOFOLLOW, unix.AT_EMPTY_PATH << 32} {
			var args [6]uint64
			args[position] = flag
			samples = append(samples, args)
		}
	}
	program := filter()
	for number := -1; number < 512; number++ {
		for _, args := range samples {
			want := uint32(unix.SECCOMP_RET_ALLOW)
			if Traps(number, args) {
				want = unix.SECCOMP_RET_USER_NOTIF
			}
			if got := runFilter(t, program, auditArch, number, args); got != want {
				t.Fatalf("call %d with %#x: got action %#x, want %#x", number, args, got, want)
			}
		}
		if got := runFilter(t, program, unix.AUDIT_ARCH_I386, number, samples[0]); got != unix.SECCOMP_RET_ALLOW {
			t.Fatalf("call %d of another architecture: got action %#x", number, got)
		}
	}
}
