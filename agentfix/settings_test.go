package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettings(t *testing.T) {
	r := newRig(t)
	for _, tt := range []struct{ text, want string }{
		{`{"z": 1, "name": "é", "Name": null}`, "{é [Name z]} <nil>"},
		{"\ufeff{\r\n\"name\": \"a\"\r\n}\r\n", "{a []} <nil>"},
		{"\xff\xfe{\x00}\x00", "{ []} <nil>"}, // UTF-16
		{"{\"name\": \"\xe9\"}", "invalid UTF-8"},
		{``, "unexpected end"},
		{`[]`, "want an object"},
		{`{"name": []}`, "must be a string"},
		{strings.Repeat(" ", maxSettings) + "{}", "longer than"},
	} {
		s, err := ReadSettings(r.settings(tt.text))
		if got := fmt.Sprint(s, err); !strings.Contains(got, tt.want) || err != nil && !strings.Contains(got, "settings.json") {
			t.Errorf("%.40q: got %s, want %s", tt.text, got, tt.want)
		}
	}
}
