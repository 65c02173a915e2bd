package watch

import (
	"os"
	"strings"
	"testing"
)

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
