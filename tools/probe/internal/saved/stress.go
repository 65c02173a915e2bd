package saved

import (
	"fmt"
	"strings"
)

// Stress is what is read of a report of probe stress.
type Stress struct {
	Name, System, Stopped string
	Command               []string
	Cells                 []Cell
	Failures, Leftovers   []Group
}

// A Place is a cell of a matrix.
type Place struct {
	Load  string
	Procs int
}

// A Cell is the runs of one Place.
type Cell struct {
	Place
	Runs, Failures int
}

// A Group is the runs that failed of one cause, or left the same things.
type Group struct {
	Cause, Key, Package, Test string
	Cells                     []struct {
		Place
		Count int
	}
	First struct{ Status, Output, Replay string }
}

// The runner's own limits.
const (
	mostRuns  = 1_000_000_000
	mostProcs = 1024
)

func (s *Stress) check() error {
	for _, c := range s.Cells {
		word := c.Load != "" && strings.Trim(c.Load, "abcdefghijklmnopqrstuvwxyz") == ""
		if !word || c.Procs < 1 || c.Procs > mostProcs || c.Failures < 0 || c.Failures > c.Runs || c.Runs > mostRuns {
			return fmt.Errorf("it is damaged: no cell can have load %q, procs %d and %d failures in %d runs", c.Load, c.Procs, c.Failures, c.Runs)
		}
	}
	return nil
}
