package main

import (
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkRunners compares suites in other languages with and without the probe, hidden runs included.
// AFTERCLOSE_RUNNERS is a path list of projects. Each has its command in the file bench.sh, as in
// "$PROBE pytest -q", where that variable is empty for the plain run.
func BenchmarkRunners(b *testing.B) {
	projects := filepath.SplitList(os.Getenv("AFTERCLOSE_RUNNERS"))
	if len(projects) == 0 {
		b.Fatal("set AFTERCLOSE_RUNNERS to the folders of some projects")
	}
	bin := newBench(b).bin
	for _, dir := range projects {
		b.Run(filepath.Base(dir), func(b *testing.B) {
			var wall, cpu, seconds []float64
			for b.Loop() {
				var costs [2]cost
				for i := range costs {
					way := (i + len(wall)) % len(costs) // they take turns at going first
					probe := [...]string{probed: bin + "/probe --fail-on never"}[way]
					costs[way] = bench{b, bin}.run(plain, dir, []string{"env", "PROBE=" + probe, "sh", "bench.sh"})
				}
				if costs[probed].failed != costs[plain].failed {
					b.Errorf("the runs differ:\n%s\n%s", costs[plain].output, costs[probed].output)
				}
				seconds = append(seconds, costs[plain].wall.Seconds())
				wall = append(wall, costs[probed].wall.Seconds()/costs[plain].wall.Seconds())
				cpu = append(cpu, costs[probed].cpu.Seconds()/costs[plain].cpu.Seconds())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(seconds), "plain-s")
			b.ReportMetric(median(wall), "wall-ratio")
			b.ReportMetric(median(cpu), "cpu-ratio")
		})
	}
}
