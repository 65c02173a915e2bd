package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// eachModule calls a function in each folder of AFTERCLOSE_MODULES, which has colons between them.
func eachModule(tb *testing.B, f func(b bench, dir string)) {
	b := newBench(tb)
	modules := filepath.SplitList(os.Getenv("AFTERCLOSE_MODULES"))
	if len(modules) == 0 {
		modules = []string{"../../quiesce/barrier"}
	}
	for _, dir := range modules {
		f(b, dir)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkShakenRun compares the mean of twelve shaken runs, which is each density with each other setting,
// with the mean of three plain ones. Both are of the test binaries alone, one at a time.
func BenchmarkShakenRun(tb *testing.B) {
	const plainRuns = 3
	var shaken, plainly float64
	eachModule(tb, func(b bench, dir string) {
		saved := filepath.Join(b.TempDir(), "shake.json")
		c := b.run(plain, dir, []string{b.bin + "/probe", "shake", "--runs=12", "--budget=1s", "--json", saved, "go", "test", "-p=1", "./..."})
		var r flake.Shaken
		if data, err := os.ReadFile(saved); err != nil || json.Unmarshal(data, &r) != nil {
			b.Fatal(c.output)
		}
		own := 0.0
		for line := range strings.Lines(b.run(plain, dir, strings.Fields("go test -json -vet=off -count=1 -p=1 -exec="+b.repeater(plainRuns)+" ./...")).output) {
			var event struct {
				Test    string
				Elapsed float64
			}
			if json.Unmarshal([]byte(line), &event) == nil && event.Test == "" {
				own += event.Elapsed / plainRuns
			}
		}
		fmt.Printf("%-20s %6.2f s plainly, %6.2f s shaken\n", filepath.Base(dir), own, r.Covered.RunSeconds)
		shaken += r.Covered.RunSeconds
		plainly += own
	})
	tb.ReportMetric(shaken/plainly, "wall-x")
}

// repeater returns a program for -exec that runs a test binary several times, without the output that -json asks for.
func (b bench) repeater(runs int) string {
	script := filepath.Join(b.TempDir(), "repeat")
	text := "#!/bin/sh\n" + strings.Repeat(`"$1" -test.timeout=10m >/dev/null 2>&1`+"\n", runs)
	if err := os.WriteFile(script, []byte(text), 0o777); err != nil {
		b.Fatal(err)
	}
	return script
}

// BenchmarkLeaks compares the whole of probe go test, with a warm build cache, with and without --leaks.
func BenchmarkLeaks(tb *testing.B) {
	const rounds = 3
	var total [3]float64
	eachModule(tb, func(b bench, dir string) {
		goTest := strings.Fields("go test -vet=off -count=1 ./...")
		ways := [][]string{nil, {b.bin + "/probe"}, {b.bin + "/probe", "--leaks"}}
		for _, way := range ways[:2] {
			b.run(plain, dir, slices.Concat(way, goTest, []string{"-run=^$"}))
		}
		var seconds [3][]float64
		for round := range rounds {
			for i := range ways {
				way := (i + round) % len(ways)
				seconds[way] = append(seconds[way], b.run(plain, dir, slices.Concat(ways[way], goTest)).wall.Round(time.Millisecond).Seconds())
			}
		}
		for way := range ways {
			total[way] += median(seconds[way])
		}
		fmt.Printf("%-20s %6.2f s plainly, %6.2f s probed, %6.2f s with --leaks\n", filepath.Base(dir), median(seconds[0]), median(seconds[1]), median(seconds[2]))
	})
	tb.ReportMetric(total[2]/total[1], "against-probe-x")
	tb.ReportMetric(total[2]/total[0], "against-plain-x")
}
