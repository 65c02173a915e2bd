package watch

import (
	"os"
	"strings"
	"testing"
)

func TestLooksRandom(t *testing.T) {
	for name, want := range map[string]bool{
		"tmp.x7Kq2b": true, "tmpab_c1def": true, "test-abcDef": true, "123456": true,
		"": false, "12345": false, "output": false, "my_Output": false, "v1-backup": false,
		"go1.26": false, "run-42": false, "ab1[cd": false, "dir1éab": false,
	} {
		if got := looksRandom(name); got != want {
			t.Errorf("looksRandom(%q) = %t, want %t", name, got, want)
		}
	}
}

func TestScript(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"run", "data"} {
		must(t, os.WriteFile(dir+"/"+name, nil, 0o666))
	}
	for command, found := range map[string]bool{
		"sh run data":             true,
		"/bin/bash -e -x ./run":   true,
		"python3.12 DIR/run -c":   true,
		"node --require none run": true,
		"deno . run":              true,
		"sh":                      false,
		"sh missing":              false,
		"sh -c run":               false,
		"python -m pytest run":    false,
		"bash -ec text run":       false,
		"node -e text run":        false,
		"cat run":                 false,
		"ssh run":                 false,
	} {
		args, want := strings.Fields(command), ""
		for i := range args {
			args[i] = strings.Replace(args[i], "DIR", dir, 1)
		}
		if found {
			want = dir + "/run"
		}
		if got := script(args, dir); got != want {
			t.Errorf("script of %q = %q, want %q", command, got, want)
		}
	}
}
