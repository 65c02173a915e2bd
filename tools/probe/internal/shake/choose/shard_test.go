package choose

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParseShard(t *testing.T) {
	for text, want := range map[string]Shard{
		"2/5": {2, 5}, "1/1": {1, 1}, "": {}, "2": {}, "0/5": {}, "6/5": {}, "1/0": {}, "-2/-1": {}, "1/2/3": {},
		"1/99999999999999999999": {},
	} {
		got, err := ParseShard(text)
		if got != want || (err != nil) != (want == Shard{}) {
			t.Errorf("ParseShard(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzParseShard(f *testing.F) {
	for _, text := range []string{"2/5", "0/1", "3/2", "/", "9223372036854775807/9223372036854775807"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseShard(text)
		if err != nil {
			return
		}
		again, _ := ParseShard(fmt.Sprintf("%d/%d", s.Index, s.Of))
		if s.Index < 1 || s.Index > s.Of || again != s {
			t.Fatalf("%q gives %v, then %v", text, s, again)
		}
		s.Take(map[string][]string{"p": {"TestA", "TestB"}})
	})
}

func TestBazelShard(t *testing.T) {
	for _, c := range []struct {
		index, of string
		want      Shard
		fails     bool
	}{
		{"", "", Shard{}, false}, {"0", "3", Shard{1, 3}, false}, {"2", "3", Shard{3, 3}, false},
		{"3", "3", Shard{}, true}, {"-1", "3", Shard{}, true}, {"", "3", Shard{}, true}, {"0", "", Shard{}, true},
	} {
		status := filepath.Join(t.TempDir(), "status")
		t.Setenv("TEST_SHARD_INDEX", c.index)
		t.Setenv("TEST_TOTAL_SHARDS", c.of)
		t.Setenv("TEST_SHARD_STATUS_FILE", status)
		got, err := BazelShard()
		_, missing := os.Stat(status)
		if got != c.want || (err != nil) != c.fails || (missing != nil) != (c.want == Shard{}) {
			t.Errorf("%+v: got %v, %v; status file: %v", c, got, err, missing)
		}
	}
}

func TestTakeProperties(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		tests := map[string][]string{}
		var want []string
		for p := range random.IntN(8) {
			importPath := fmt.Sprint("p", p)
			tests[importPath] = nil
			for _, n := range random.Perm(random.IntN(9)) {
				tests[importPath] = append(tests[importPath], fmt.Sprint("Test", n))
				want = append(want, fmt.Sprint(importPath, ".Test", n))
			}
		}
		slices.Sort(want)
		flatten := func(share map[string][]string) (all []string) {
			for _, p := range slices.Sorted(maps.Keys(share)) {
				if len(share[p]) == 0 {
					t.Fatalf("seed %d: %s has no tests", seed, p)
				}
				for _, name := range share[p] {
					all = append(all, p+"."+name)
				}
			}
			return all
		}
		before := fmt.Sprint(tests)
		of := 1 + random.IntN(12)
		var got []string
		var sizes []int
		for i := range of {
			share := flatten(Shard{i + 1, of}.Take(tests))
			got = append(got, share...)
			sizes = append(sizes, len(share))
		}
		// End to end, the shares are the sorted list: so they are steady, complete, apart and unbroken.
		if !reflect.DeepEqual(got, want) || slices.Max(sizes)-slices.Min(sizes) > 1 {
			t.Fatalf("seed %d: sizes %v, tests %s", seed, sizes, strings.Join(got, " "))
		}
		if !slices.Equal(flatten(Shard{}.Take(tests)), want) || fmt.Sprint(tests) != before {
			t.Fatalf("seed %d: the zero shard is not all, or the input changed", seed)
		}
	}
}
