package quiesce_test

import (
	"strings"
	"testing"

	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

func TestTiedChildHearsTheRequestToStop(t *testing.T) {
	o, _ := quiescetest.New(t)
	cmd := actor("deaf tie-gently")
	out := outputOf(t, cmd)
	p := start(t, o, cmd, forever)
	out.line()
	must(t, p.Close())
	if rest := out.rest(); !strings.Contains(rest, "asked this one to stop") {
		t.Errorf("the child said %q", rest)
	}
}
