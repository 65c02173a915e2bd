package main

import (
	"strings"
	"testing"
)

func TestChat(t *testing.T) {
	for _, flag := range []string{"-owned=false", "-owned"} {
		t.Run(flag, func(t *testing.T) {
			r := newRig(t)
			cmd := r.program("chat", flag, "-settings", r.settings(`{"name": "späher", "\u001b[2J": 1}`), r.dir)
			cmd.Stdin = strings.NewReader("one two\r\n/health\n")
			out, err := cmd.Output()
			const want = `talking to "späher"; type a prompt, or /health
unknown setting "\x1b[2J"
"two one"
idle; turns: 1
`
			if said := r.awaitExits(); string(out) != want || err != nil || said != "" {
				t.Errorf("got %v, %q and:\n%s", err, said, out)
			}
			r.wantState("stopped")
		})
	}
}

func TestWrongCommandLine(t *testing.T) {
	newRig(t)
	for line, want := range map[string]string{
		"":                   "want chat or serve",
		"dance":              `"dance"`,
		"chat":               "one directory",
		"chat a b":           "one directory",
		"serve -owned a":     "-owned",
		"serve -grace -1s a": "positive -grace",
	} {
		if err := run(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("agentfix %s: got %v, want %q", line, err, want)
		}
	}
}
