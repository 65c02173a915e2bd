// Package cli is the command line of "probe stress", for the probe to call.
package cli

import (
	"os"
	"slices"

	"github.com/afterclose/afterclose/stress/internal/matrix"
)

// Main runs the arguments that follow "stress", and returns the exit status. For
// --probe, it takes the calling executable to be the probe.
func Main(args []string) int {
	self, _ := os.Executable() // without it no run can start, and that says why
	return matrix.Host{
		Stdout: os.Stdout, Stderr: os.Stderr, Probe: self,
		Replay: func(flags, command []string) []string {
			return slices.Concat([]string{"probe", "stress"}, flags, []string{"--"}, command)
		},
	}.Main(args)
}
