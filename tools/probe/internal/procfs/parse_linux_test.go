package procfs

import (
	"fmt"
	"testing"
)

const statFormat = "42 (%s) S %d 42 41 0 -1 4194304 80 0 0 0 5 6 0 0 20 0 %d 0 %d 2703360 272 18446744073709551615\n"

func TestParseStat(t *testing.T) {
	for text, want := range map[string]Stat{
		fmt.Sprintf(statFormat, "cat", 7, 3, 900):                       {State: 'S', Parent: 7, Threads: 3, Started: 900},
		"9 (a) Z 1 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23": {State: 'Z', Parent: 1, Threads: 20, Started: 22},
		"9 (a) Z 1 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21":       {},
		"9 (a)  1 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23":  {},
		"9 (a)": {},
		"9 (a":  {},
		"":      {},
	} {
		if got := parseStat([]byte(text)); got != want {
			t.Errorf("parseStat(%q) = %+v, want %+v", text, got, want)
		}
	}
}

func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"", "two words", "(sd-pam)", ")", "a) R 1 (b", "new\nline", "\xff"} {
		f.Add(name, 7, 3, uint64(1<<40))
	}
	f.Fuzz(func(t *testing.T, name string, parent, threads int, started uint64) {
		parseStat([]byte(name)) // must not panic
		text := fmt.Sprintf(statFormat, name, parent, threads, started)
		if got, want := parseStat([]byte(text)), (Stat{State: 'S', Parent: parent, Threads: threads, Started: started}); got != want {
			t.Errorf("parseStat(%q) = %+v, want %+v", text, got, want)
		}
	})
}

func TestDead(t *testing.T) {
	for stat, want := range map[Stat]bool{
		{}:                       true,
		{State: 'Z', Threads: 1}: true,
		{State: 'X'}:             true,
		{State: 'Z', Threads: 2}: false,
		{State: 'T', Threads: 1}: false,
	} {
		if got := stat.Dead(); got != want {
			t.Errorf("%+v: Dead() = %t, want %t", stat, got, want)
		}
	}
}

func TestParseSyscall(t *testing.T) {
	for text, want := range map[string]Syscall{
		"257 0xffffffffffffff9c 0x2 0x3 0x4 0x5 0x0 0x7ffc10 0x40ab\n": {Number: 257, Args: [6]uint64{1<<64 - 100, 2, 3, 4, 5, 0}, SP: 0x7ffc10, PC: 0x40ab},
		"running\n":            {},
		"-1 0x7ffc10 0x40ab\n": {}, // blocked, but not in a call
		"1 2 3 4 5 6 7 8":      {},
		"1 2 3 4 5 6 7 8 9 10": {},
		"1 2 3 4 5 6 7 8 x":    {},
		"":                     {},
	} {
		if got, ok := parseSyscall(text); got != want || ok != (want != Syscall{}) {
			t.Errorf("parseSyscall(%q) = %+v, %t; want %+v", text, got, ok, want)
		}
	}
}

func FuzzParseSyscall(f *testing.F) {
	f.Add("running\n", uint16(202), uint64(1<<63), uint64(0x7ffc10), uint64(0))
	f.Fuzz(func(t *testing.T, noise string, number uint16, arg, sp, pc uint64) {
		if got, ok := parseSyscall(noise); !ok && got != (Syscall{}) {
			t.Errorf("parseSyscall(%q) failed, but returned %+v", noise, got)
		}
		text := fmt.Sprintf("%d %#x 0x1 0x2 0x3 0x4 %#x %#x %#x\n", number, arg, ^arg, sp, pc)
		want := Syscall{Number: int(number), Args: [6]uint64{arg, 1, 2, 3, 4, ^arg}, SP: sp, PC: pc}
		if got, ok := parseSyscall(text); !ok || got != want {
			t.Errorf("parseSyscall(%q) = %+v, %t; want %+v", text, got, ok, want)
		}
	})
}
