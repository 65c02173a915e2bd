//go:build !race

package report

// This reads thousands of files on one goroutine, where the race detector would only make it slow.

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestEveryTruncationIsAnError(t *testing.T) {
	whole := strings.TrimSpace(example("schema1/rm.json"))
	in(t, map[string]string{"cut.zip": zipped("a.json", whole)[:100]})
	wantText(t, fmt.Sprint(try(".").err), "cut.zip: zip: not a valid zip file")
	for size := 1; size < len(whole); size++ {
		must(0, os.WriteFile("cut.json", []byte(whole[:size]), 0o666))
		if err := try(".").err; !strings.Contains(fmt.Sprint(err), "cut.json: it is cut short") {
			t.Fatalf("%d bytes: %v", size, err)
		}
	}
}
