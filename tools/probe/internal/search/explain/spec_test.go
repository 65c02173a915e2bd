package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
)

func TestParseRule(t *testing.T) {
	for spec, want := range map[string]pause.Rule{
		"a b/é.go:12":                     {Site: "a b/é.go:12"},
		`go:C:\a,b\c.go:3#2,for=1.5ms`:    {Site: `go:C:\a,b\c.go:3#2`, For: 1500 * time.Microsecond},
		"a.go:1,in=(*T[...]).f,hit=7":     {Site: "a.go:1", In: "(*T[...]).f", Hit: 7},
		"exit:redis-server,hit=2,for=1us": {Site: "exit:redis-server", Hit: 2, For: time.Microsecond},
	} {
		if got, err := ParseRule(spec); err != nil || got != want || Spell(got) != spec {
			t.Errorf("%s is %+v, spelt %s: %v", spec, got, Spell(got), err)
		}
	}
	for spec, want := range map[string]string{
		"a.go": "want FILE:LINE", "a.go:0": "want FILE:LINE", ":3": "want FILE:LINE", "a.go:1,for=20": "with its unit", "a.go:1,for=-1s": "with its unit",
		"a.go:1,hit=0": "a number from 1", "a.go:1,wait=1s": "wait= is not", "start:sh": "want a program and a time",
	} {
		if _, err := ParseRule(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", spec, err, want)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	f.Add("go:a.go:1#2,in=f,hit=3,for=4ms")
	f.Add("start:a,b,for=1h")
	f.Fuzz(func(t *testing.T, spec string) {
		rule, err := ParseRule(spec)
		if err != nil {
			return
		}
		if again, err := ParseRule(Spell(rule)); err != nil || again != rule {
			t.Errorf("%q is %+v, which is read back as %+v: %v", spec, rule, again, err)
		}
	})
}
