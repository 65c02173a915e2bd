package choose

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Shard is one of Of equal shares of the tests. Index counts from 1. The zero value is all the tests.
type Shard struct{ Index, Of int }

// ParseShard reads a shard such as "2/5".
func ParseShard(text string) (Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(first)
	of, ofErr := strconv.Atoi(second)
	if indexErr != nil || ofErr != nil || index < 1 || index > of {
		return Shard{}, fmt.Errorf("bad shard %q: write I/N with I from 1 to N, such as 2/5", text)
	}
	return Shard{Index: index, Of: of}, nil
}

// BazelShard returns the shard that Bazel gave this process, or the zero Shard if it gave none.
// It touches TEST_SHARD_STATUS_FILE: without that, Bazel takes it that every shard ran every test.
func BazelShard() (Shard, error) {
	indexText := os.Getenv("TEST_SHARD_INDEX")
	ofText := os.Getenv("TEST_TOTAL_SHARDS")
	if indexText == "" && ofText == "" {
		return Shard{}, nil
	}
	index, indexErr := strconv.Atoi(indexText)
	of, ofErr := strconv.Atoi(ofText)
	if indexErr != nil || ofErr != nil || index < 0 || index >= of {
		return Shard{}, fmt.Errorf("bad TEST_SHARD_INDEX=%q with TEST_TOTAL_SHARDS=%q: "+
			"set the index from 0 to one less than the total, or unset both", indexText, ofText)
	}
	if status := os.Getenv("TEST_SHARD_STATUS_FILE"); status != "" {
		err := os.WriteFile(status, nil, 0o666)
		if err != nil {
			return Shard{}, fmt.Errorf("touching TEST_SHARD_STATUS_FILE: %w", err)
		}
	}
	return Shard{Index: index + 1, Of: of}, nil
}

// Take returns the shard's share of tests, which are by import path. A package with no test left is absent.
//
// It sorts the tests by package and name, and cuts the list into runs whose lengths differ by one at most.
// Dealing them out in turn, or by a hash, would have every shard build every package.
func (s Shard) Take(tests map[string][]string) map[string][]string {
	if s == (Shard{}) {
		s = Shard{Index: 1, Of: 1}
	}
	type test struct{ importPath, name string }
	var all []test
	for _, importPath := range slices.Sorted(maps.Keys(tests)) {
		for _, name := range slices.Sorted(slices.Values(tests[importPath])) {
			all = append(all, test{importPath, name})
		}
	}
	// The first shards take one each of the tests that are left over.
	end := func(index int) int { return index*(len(all)/s.Of) + min(index, len(all)%s.Of) }
	share := map[string][]string{}
	for _, t := range all[end(s.Index-1):end(s.Index)] {
		share[t.importPath] = append(share[t.importPath], t.name)
	}
	return share
}
