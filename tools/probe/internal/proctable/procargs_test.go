package proctable

import (
	"encoding/binary"
	"fmt"
	"testing"
)

func TestParseProcargs(t *testing.T) {
	for _, test := range []struct {
		count uint32
		rest  string
		want  string
	}{
		{3, "/bin/sh\x00\x00\x00sh\x00\x00b c\x00A=1\x00B=2\x00", `["sh" "" "b c"] ["A=1" "B=2"]`},
		{1, "/bin/sh\x00sh\x00", `["sh"] []`},
		{9, "/bin/sh\x00sh\x00cut", `["sh"] []`},
		{1, "", `[] []`},
	} {
		args, env := parseProcargs(append(binary.NativeEndian.AppendUint32(nil, test.count), test.rest...))
		if got := fmt.Sprintf("%q %q", args, env); got != test.want {
			t.Errorf("%q: got %s, want %s", test.rest, got, test.want)
		}
	}
	if args, env := parseProcargs(nil); args != nil || env != nil {
		t.Errorf("got %q and %q of nothing", args, env)
	}
}
