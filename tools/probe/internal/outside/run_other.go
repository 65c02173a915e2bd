//go:build !(linux || darwin || windows)

package outside

import (
	"fmt"
	"runtime"

	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/watch"
)

// Run fails: it cannot list this system's processes.
func Run(watch.Config, func() []string) (*report.Report, error) {
	return nil, fmt.Errorf("cannot watch a command on %s: run the tests on Linux, macOS or Windows", runtime.GOOS)
}
