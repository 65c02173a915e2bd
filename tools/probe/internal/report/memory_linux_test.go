//go:build !race

package report

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// childVariable makes the test binary probe report, so that its peak of memory is its own.
const childVariable = "COLLATE_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if _, err := Main(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(125)
	}
}

// A stretch is some text, repeated. The parent never holds a whole report, since a
// child's peak starts from its parent's.
type stretch struct {
	text  string
	count int
}

const mib = 1 << 20

// atTheLimit returns a merged report of just under 256 MiB. It holds the given
// report, after a matrix that fills the rest.
func atTheLimit(start string, middle stretch, end string) []stretch {
	pause := `"` + strings.Repeat("x", mib-3) + `",`
	return []stretch{
		{`{"schema":1,"kind":"merged","reports":[{"report":{"schema":1,"kind":"stress","pauses":[`, 1},
		{pause, 254 - len(middle.text)*middle.count/mib},
		{`0]}},{"report":{"schema":1,` + start, 1}, middle, {end + "}}]}", 1},
	}
}

func shapes() map[string][]stretch {
	const (
		findings = `"verdict":"findings","findings":[`
		finding  = `{"kind":"race","severity":"error"`
	)
	long := func(unit string) string { return `"` + strings.Repeat(unit, (2*mib-2)/len(unit)) + `",` }
	return map[string][]stretch{
		"empty objects": {{`{"schema":1,` + findings, 1}, {strings.Repeat("{},", mib), 85}, {"{}]}", 1}},
		"one string":    {{`{"schema":1,"verdict":"`, 1}, {strings.Repeat("\xff", mib), 255}, {`"}`, 1}},
		"findings":      atTheLimit(findings, stretch{strings.Repeat(finding+"},", 1000), 249}, finding+"}]"),
		"frames":        atTheLimit(findings+finding+`,"stack":[`, stretch{strings.Repeat("{},", 1000), 999}, "{}]}]"),
		"pauses":        atTheLimit(`"kind":"why","cause":"pause","pauses":[`, stretch{strings.Repeat(`{"stack":[{},{},{}]},`, 1000), 249}, "{}]"),
		"flakes":        atTheLimit(`"kind":"shake","flakes":[`, stretch{strings.Repeat(`{"cause":"pause","pauses":[{},{},{}]},`, 1000), 249}, `{"cause":"pause"}]`),
		"secrets":       atTheLimit(`"verdict":"clean","status":1,"command":[`, stretch{long("pw=a "), 4}, `""]`),
		"markup":        atTheLimit(`"kind":"rm","dirs":[`, stretch{long("<`%&"), 15}, `""]`),
	}
}

// peak returns the most memory, in MB, that probe report takes for a report, and its complaint.
func peak(t testing.TB, format string, report []stretch) (megabytes int64, complaint string) {
	t.Helper()
	var parts []io.Reader
	for _, s := range report {
		for range s.count {
			parts = append(parts, strings.NewReader(s.text))
		}
	}
	var stderr strings.Builder
	child := exec.Command(must(os.Executable()), "--format", format, "/dev/stdin")
	child.Dir = t.TempDir()
	// Bazel's wrapper would run the tests again.
	child.Env = append(os.Environ(), childVariable+"=1", "GO_TEST_WRAP=0", "TEST_SRCDIR=", "GO_TEST_RUN_FROM_BAZEL=")
	child.Stdin = io.MultiReader(parts...)
	child.Stderr = &stderr
	if err := child.Run(); err != nil && child.ProcessState.ExitCode() != 125 {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * 1024 / 1e6, stderr.String()
}

func TestReportAtTheLimitTakesUnderAGigabyte(t *testing.T) {
	for shape, isRefused := range map[string]bool{"empty objects": true, "frames": false} {
		megabytes, complaint := peak(t, "html", shapes()[shape])
		if megabytes > 1000 || strings.Contains(complaint, "limit") != isRefused {
			t.Errorf("%s: took %d MB, and said %q", shape, megabytes, complaint)
		}
	}
}

func BenchmarkPeak(b *testing.B) {
	for shape, report := range shapes() {
		for _, format := range formats {
			b.Run(shape+"/"+format, func(b *testing.B) {
				for b.Loop() {
					megabytes, complaint := peak(b, format, report)
					b.ReportMetric(float64(megabytes), "peak-MB")
					b.Log(complaint)
				}
			})
		}
	}
}
