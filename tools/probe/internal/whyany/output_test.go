package whyany

import (
	"fmt"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
)

const ciLog = "2026-01-02T03:04:05Z \x1b[32m✓\x1b[0m starts (3 ms)\r\n" +
	"2026-01-02T03:04:05Z \x1b[31m✖ stops its server\x1b[0m (212 ms)\r\n" +
	"2026-01-02T03:04:05Z   Error: ENOENT: no such file, open '/home/ci/tmp/a-8f3k2/state'\r\n" +
	"FAILED test_a.py::Store::test_saves[3] - assert False\r\n"

func TestWhichTestsALogIsAbout(t *testing.T) {
	var tests []*helpers.Test
	for _, name := range []string{"server > starts", "server > stops its server", "Store::test_saves[3]", "stop"} {
		tests = append(tests, &helpers.Test{File: "a", Name: name})
	}
	if got := fmt.Sprint(newRedLog(ciLog).failedAmong(tests)); got != "map[a:[server > stops its server Store::test_saves[3]]]" {
		t.Errorf("got %s", got)
	}
}

func TestWhichFailureALogShows(t *testing.T) {
	const passing = "ok 1 stops its server\n"
	for _, tt := range []struct {
		message, output string
		want            bool
	}{
		{message: "ENOENT: no such file, open '/tmp/a-77xq1/state'\n    at f", want: true},
		{message: "EACCES: permission denied, open '/tmp/a-77xq1/state'"},
		{output: passing + "Error: ENOENT: no such file, open '/tmp/x'\n", want: true},
		{output: passing + "Error: address in use\n"},
	} {
		if got := newRedLog(ciLog).shows(tt.message, newLines(tt.output, passing)); got != tt.want {
			t.Errorf("%q%q: got %v", tt.message, tt.output, got)
		}
	}
}
