package quiescetest_test

import (
	"regexp"
	"testing"

	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

func TestFailedRemovalNamesTheHolders(t *testing.T) {
	s := &spy{TB: t}
	_, dir := quiescetest.New(s)
	holdFile(t, dir)
	holdProcess(t, dir)
	s.end()
	for _, want := range []string{`(?m)^LEFT .*held$`, `(?m)^HELD .*held by pid \d+: this test`, `(?m)^HELD .* by pid \d+: .*\.exe`} {
		if !regexp.MustCompile(want).MatchString(s.logs) {
			t.Errorf("no %q in:\n%s%s", want, s.errors, s.logs)
		}
	}
}
