package leak

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// In each body, the goroutine waits on the line that ends with @.
func TestFateInALoop(t *testing.T) {
	const stop = "\ncase <-stop: return\n"
	for body, want := range map[string]fate{
		"sleep()@":                                            ends,
		"for i := 0; i < 3; i++ {\nsleep()@\n}":               ends,
		"for {\ngo func() {\nsleep()@\n}()\n}":                ends,
		"for {\nsleep()@\n}":                                  stays,
		"for {\nretry(func() {@\nreturn\n})\n}":               stays,
		"for {\nfor i := 0; i < 3; i++ {\nsleep()@\n}\n}":     stays,
		"for range ticker.C {@\n}":                            stays,
		"for range ticker.C {@\nif closed { break }\n}":       mayEnd,
		"for range jobs {\nsleep()@\n}":                       mayEnd,
		"for !stopped {\nsleep()@\n}":                         mayEnd,
		"for {\nsleep()@\nif err != nil { t.FailNow() }\n}":   mayEnd,
		"for {\nselect {@" + stop + "case <-t.C:\n}\n}":       stays,
		"for {\nselect {@" + stop + "case <-t.C: break\n}\n}": stays,

		"for {\nselect {@\ncase <-jobs:\ncase <-time.After(idle): return\n}\n}": mayEnd,
		"L: for {\nselect {@" + stop + "case now := <-tick: break L\n}\n}":      mayEnd,
		"for {\nselect {@" + stop + "case <-other:\n}\n}":                       mayEnd,
		"for {\nsleep()@\nselect {" + stop + "case <-t.C:\n}\n}":                mayEnd,
	} {
		before, _, _ := strings.Cut(body, "@")
		file := filepath.Join(t.TempDir(), "a.go")
		text := "package a\r\nfunc f() {\n" + strings.Replace(body, "@", "", 1) + "\n}\n"
		if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := new(sources).fateAt([]trace.Frame{{File: file, Line: 3 + strings.Count(before, "\n")}}, ""); got != want {
			t.Errorf("got %d, want %d, for\n%s", got, want, body)
		}
	}
}

func TestFateWithNoSource(t *testing.T) {
	if got := new(sources).fateAt([]trace.Frame{{File: "gone/a.go", Line: 3}}, t.TempDir()); got != mayEnd {
		t.Errorf("got %d", got)
	}
}
