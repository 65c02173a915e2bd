//go:build !(linux && (amd64 || arm64))

package watch

import (
	"fmt"
	"runtime"

	"github.com/afterclose/afterclose/tools/probe/internal/report"
)

// Run fails: this engine needs Linux.
func Run(Config) (*report.Report, error) {
	return nil, fmt.Errorf("cannot watch system calls on %s/%s: run the tests on Linux, amd64 or arm64", runtime.GOOS, runtime.GOARCH)
}
