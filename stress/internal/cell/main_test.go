package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestFlags(t *testing.T) {
	s := spec{Runs: 200, QuickRuns: 2, Flags: []string{"--strict"}}
	for env, want := range map[string]string{
		"":                       "[--runs=2 --strict] <nil>",
		"AFTERCLOSE_STRESS=full": "[--runs=200 --strict] <nil>",
		"AFTERCLOSE_STRESS=yes":  `[] AFTERCLOSE_STRESS is "yes"; want quick or full`,
		"AFTERCLOSE_STRESS=full TEST_TOTAL_SHARDS=3 TEST_SHARD_INDEX=1": "[--runs=67 --strict] <nil>",
		"AFTERCLOSE_STRESS=full TEST_TOTAL_SHARDS=3 TEST_SHARD_INDEX=2": "[--runs=66 --strict] <nil>",
		"TEST_TOTAL_SHARDS=3 TEST_SHARD_INDEX=2":                        "[--runs=1 --strict] <nil>",
		"TEST_TIMEOUT=900 XML_OUTPUT_FILE=a.xml":                        "[--runs=2 --timeout=5m0s --junit=a.xml --strict] <nil>",
	} {
		variables := map[string]string{}
		for entry := range strings.FieldsSeq(env) {
			name, value, _ := strings.Cut(entry, "=")
			variables[name] = value
		}
		if got := fmt.Sprint(s.flags(func(name string) string { return variables[name] })); got != want {
			t.Errorf("%s: got %s, want %s", env, got, want)
		}
	}
}
