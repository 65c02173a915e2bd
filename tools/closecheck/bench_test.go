package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// BenchmarkAgainstVet times go vet and both ways to run closecheck on the same
// packages, each with an empty build cache. CLOSECHECK_PACKAGES chooses them.
func BenchmarkAgainstVet(b *testing.B) {
	patterns := strings.Fields(cmp.Or(os.Getenv("CLOSECHECK_PACKAGES"), "../../quiesce/... ../../agentfix/..."))
	self, err := exec.LookPath("closecheck")
	if err != nil {
		b.Fatal(err)
	}
	cold := func(name string, args ...string) float64 {
		cmd := exec.Command(name, append(args, patterns...)...)
		cmd.Env = append(os.Environ(), "GOCACHE="+b.TempDir())
		start := time.Now()
		// With -json a report is no failure, so any failure spoils the figure.
		if _, err := cmd.Output(); err != nil {
			if exit, ok := errors.AsType[*exec.ExitError](err); ok {
				b.Logf("%s", exit.Stderr)
			}
			b.Fatalf("%v: %v", cmd, err)
		}
		return time.Since(start).Seconds()
	}
	var vet, alone, vettool float64
	for b.Loop() {
		vet += cold("go", "vet", "-json")
		alone += cold(self, "-json")
		vettool += cold("go", "vet", "-json", "-vettool="+self)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(vet/float64(b.N), "vet-s")
	b.ReportMetric(alone/vet, "alone/vet")
	b.ReportMetric(vettool/vet, "vettool/vet")
}
