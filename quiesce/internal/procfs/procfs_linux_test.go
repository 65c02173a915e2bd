package procfs

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func ownStat(t testing.TB) string {
	data, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestStatOfSelf(t *testing.T) {
	s := StatOf(os.Getpid())
	if s.PID != os.Getpid() || s.Parent != os.Getppid() || s.Group != syscall.Getpgrp() || !s.Lives || s.Kernel || s.Image == 0 || s.Started == 0 {
		t.Errorf("got %+v", s)
	}
}

func FuzzParseStat(f *testing.F) {
	text := ownStat(f)
	want := parseStat(text)
	for _, name := range []string{"", "a b", ") Z 1 (", "x)\n(y"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(name)
		renamed := text[:strings.IndexByte(text, '(')+1] + name + text[strings.LastIndexByte(text, ')'):]
		got := parseStat(renamed)
		if want.Name = name; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestEnvironIsWholeOrEmptyDuringAnExec(t *testing.T) {
	cmd := exec.Command("env", append(slices.Repeat([]string{"env"}, 100), "true")...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "A=" + strings.Repeat("a", 100_000), "LAST=1"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer cmd.Wait() //nolint:errcheck // only its execs matter
	for StatOf(cmd.Process.Pid).Lives {
		if env, _ := Environ(cmd.Process.Pid); len(env) > 0 && env[len(env)-1] != "LAST=1" {
			t.Fatalf("the environment was cut short after %d bytes", len(strings.Join(env, " ")))
		}
	}
}
