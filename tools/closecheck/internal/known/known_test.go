package known_test

import (
	"slices"
	"testing"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
)

func TestNames(t *testing.T) {
	for list, want := range map[string]string{
		"Release":                   "Release",
		" a.io/b.Open, a.io/b.T.M,": "a.io/b.Open,a.io/b.T.M",
		"(*a.io/b.T).M":             "a.io/b.T.M",
		"a.io/b":                    "",
		"Open()":                    "",
		"a b.Open":                  "",
		"().M":                      "",
	} {
		var names known.Names
		if err := names.Set(list); names.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", list, names, err)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("(*a.io/b.T).M, Release")
	f.Fuzz(func(t *testing.T, list string) {
		var first, second known.Names
		if first.Set(list) != nil {
			return
		}
		if err := second.Set(first.String()); err != nil || !slices.Equal(first, second) {
			t.Errorf("%q gave %q, and that gave %q, %v", list, first, second, err)
		}
	})
}

func TestHasWord(t *testing.T) {
	for name, want := range map[string]bool{
		"end": true, "EndAll": true, "mustEnd": true, "DBEnd": true, "at_end": true, "x.END": true,
		"Send": false, "Endpoint": false, "": false,
	} {
		if got := known.HasWord(name, "end"); got != want {
			t.Errorf("%q gave %v", name, got)
		}
	}
}
