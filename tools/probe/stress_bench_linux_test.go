package main

import (
	"fmt"
	"slices"
	"testing"
)

// The runners that are compared.
const (
	ours = iota
	xtools
)

func newStressBench(tb *testing.B) bench {
	b := newBench(tb)
	b.goCommand("testdata/bench", "build", "-o", b.bin+"/stress", "golang.org/x/tools/cmd/stress")
	return b
}

// repeat runs a command many times on an idle machine, one for each core at a time.
func (b bench) repeat(runner, runs int, command ...string) cost {
	b.Helper()
	c := b.run(plain, "", append([][]string{
		ours:   {b.bin + "/probe", "stress", "--load=idle", "--procs=2", fmt.Sprint("--runs=", runs)},
		xtools: {"env", "GOMAXPROCS=2", b.bin + "/stress", fmt.Sprint("-count=", runs)},
	}[runner], command...))
	if c.failed {
		b.Fatal(c.output)
	}
	return c
}

// BenchmarkStressRate reports the median ratio of runs a second. Above 1, ours makes more.
func BenchmarkStressRate(tb *testing.B) {
	b := newStressBench(tb)
	const runs = 500
	for name, command := range map[string][]string{"EmptyTest": b.load("TestNothing"), "True": {"true"}} {
		tb.Run(name, func(tb *testing.B) {
			b := bench{tb, b.bin}
			var ratios []float64
			for b.Loop() {
				var round [2]cost
				for i := range round {
					runner := (i + len(ratios)) % len(round)
					round[runner] = b.repeat(runner, runs, command...)
				}
				ratios = append(ratios, wallRatio(round[xtools], round[ours]))
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "rate-x")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkStressMemory reports the peak of the largest process, as the job grows.
func BenchmarkStressMemory(tb *testing.B) {
	b := newStressBench(tb)
	peak := func(unit string, runner, runs int, command ...string) {
		b.ReportMetric(float64(b.repeat(runner, runs, command...).peakKB)/1024, unit)
	}
	for b.Loop() {
		for _, runs := range []int{1000, 10_000, 100_000} {
			peak(fmt.Sprintf("MB/%d-runs", runs), ours, runs, "true")
		}
		for _, size := range []string{"10M", "1G"} {
			peak("MB/"+size, ours, 1, "head", "-c", size, "/dev/zero")
			peak("xtools-MB/"+size, xtools, 1, "head", "-c", size, "/dev/zero")
		}
	}
	b.ReportMetric(0, "ns/op")
}
