package rules

import (
	"strings"
	"testing"
)

func TestParseIgnore(t *testing.T) {
	for _, tt := range []struct {
		comment, reason string
		ok              bool
	}{
		{"//closecheck:ignore it leaks", "it leaks", true},
		{"// closecheck:ignore\tit leaks\r", "it leaks", true},
		{"//closecheck:ignore", "", true},
		{"//closecheck:ignore // another comment", "", true},
		{"//closecheck:ignored it", "", false},
		{"//\t//closecheck:ignore in an example", "", false},
		{"/*closecheck:ignore it*/", "", false},
	} {
		if reason, ok := parseIgnore(tt.comment); reason != tt.reason || ok != tt.ok {
			t.Errorf("%q gave %q, %v", tt.comment, reason, ok)
		}
	}
}

func FuzzParseIgnore(f *testing.F) {
	f.Add("//closecheck:ignore a reason")
	f.Add("//closecheck:ignore \t")
	f.Fuzz(func(t *testing.T, comment string) {
		reason, ok := parseIgnore(comment)
		if ok && !strings.Contains(comment, directive) || !ok && reason != "" || reason != strings.TrimSpace(reason) {
			t.Errorf("%q gave %q, %v", comment, reason, ok)
		}
	})
}
