package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Binary is a test's executable, kept so that a hidden run need not link it again.
type Binary struct {
	Args []string // the first names the kept file
	Path string   // the PATH that the go command gave it
}

// keepBinary returns nil if it cannot. Only the flags of package testing are known to hold no secret.
func (e *Engine) keepBinary() *Binary {
	own := func(arg string) bool { return !strings.HasPrefix(arg, "-test.") }
	self, err := os.Executable()
	if e.config.Keep == "" || e.config.Nested || err != nil || slices.ContainsFunc(os.Args[1:], own) {
		return nil
	}
	dir, err := os.MkdirTemp(e.config.Keep, "")
	if err != nil {
		return nil
	}
	kept := filepath.Join(dir, filepath.Base(self)) // a test may look at its own name
	if os.Link(self, kept) != nil {
		return nil
	}
	return &Binary{Args: append([]string{kept}, os.Args[1:]...), Path: os.Getenv("PATH")}
}

// dropBinary frees the disk of one that no hidden run can want, as most are.
func (e *Engine) dropBinary() {
	wanted := func(run *Run) bool { return len(run.Leads) > 0 || len(run.Spawns) > 0 }
	if e.binary != nil && !e.isWanted && !slices.ContainsFunc(e.tests.runs.all, wanted) {
		_ = os.Remove(e.binary.Args[0]) // the probe removes the folder in any case
		e.binary = nil
	}
}
