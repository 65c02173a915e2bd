package quiescetest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/goleak"

	"github.com/afterclose/afterclose/quiesce/quiescetest/internal/goroutines"
	"github.com/afterclose/afterclose/quiesce/quiescetest/internal/latewrite"
	"github.com/afterclose/afterclose/quiesce/quiescetest/internal/system"
)

// linger is the least time for which the directory is watched. The runtime can
// fire a timer a millisecond late.
const linger = 2 * time.Millisecond

// A check is one look at one Close.
type check struct {
	dir      string    // as given
	base     *baseline // nil unless the test's start is known
	allFiles bool      // descriptors outside dir count too
	whole    bool      // it is for all the tests, whose verdicts are in
	options  []goleak.Option

	real  string // dir without links
	alone bool   // no other test is running
	report
}

func (c *check) run(closeFunc func() error) {
	if c.dir != "" {
		var err error
		if c.real, err = resolve(c.dir); err != nil {
			c.fault(broken, "cannot watch the directory: "+safe(err.Error()))
		}
	}
	before := goroutines.Take()
	c.alone = before.Alone()
	watch := latewrite.Start(c.real)
	defer watch.Close()

	err := closeFunc()
	watch.End()
	end := time.Now()
	if err != nil {
		c.fault(broken, "Close failed: "+err.Error())
	}
	// Descriptors come first, before a collection can close a dropped file.
	sockets := c.checkFiles()
	watch.Wait(0)
	c.checkProcesses()
	watch.Wait(linger - time.Since(end))
	c.checkGoroutines(before, watch)
	c.checkSockets(sockets, watch)

	for _, w := range watch.Finish() {
		c.fault(late, fmt.Sprintf("%s %v after end", c.show(w.Path), w.After.Round(time.Microsecond)))
	}
	if watch.Gap != nil {
		c.gap("for a write in the first moments after Close", safe(watch.Gap.Error()))
	}
}

// resolve returns dir's real name, even if it does not exist.
func resolve(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if parent := filepath.Dir(dir); os.IsNotExist(err) && parent != dir {
		resolved, err = resolve(parent)
		resolved = filepath.Join(resolved, filepath.Base(dir))
	}
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(resolved) {
		if resolved, err = filepath.Abs(resolved); err == nil {
			return resolve(resolved) // the working directory may have links too
		}
	}
	return resolved, err
}

// inside reports whether path is dir or lies below it.
func inside(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && filepath.IsLocal(rel)
}

// show spells a real path as the test would.
func (c *check) show(path string) string {
	if rel, _ := filepath.Rel(c.real, path); inside(c.real, path) {
		path = filepath.Join(c.dir, rel)
	}
	return safe(path)
}

// checkFiles returns the test's sockets, for checkSockets.
func (c *check) checkFiles() (sockets []string) {
	files, err := system.Files()
	if err != nil {
		c.gap("descriptors", safe(err.Error()))
	}
	unplaced := 0
	for _, fd := range slices.Sorted(maps.Keys(files)) {
		switch name := files[fd]; {
		case c.base != nil && c.base.files[fd] == name:
		case c.allFiles && c.alone && c.base.files != nil && strings.HasPrefix(name, "socket:"):
			sockets = append(sockets, name)
		case inside(c.real, name), c.allFiles && c.alone && c.base.files != nil:
			c.fault(open, c.show(name))
		case !filepath.IsAbs(name) && (c.allFiles || c.base == nil):
			unplaced++
		}
	}
	if unplaced > 0 {
		c.gap(fmt.Sprintf("sockets and pipes (%d)", unplaced), "they are placed only for a test that calls New and runs alone")
	}
	return sockets
}

// checkSockets gives them as long as a goroutine gets, since one end of a
// connection closes only when it has heard of the other's closing.
func (c *check) checkSockets(sockets []string, watch *latewrite.Watch) {
	for wait := 100 * time.Microsecond; len(sockets) > 0 && wait < 300*time.Millisecond; wait *= 2 {
		watch.Wait(wait)
		files, _ := system.Files() // it has just worked
		still := map[string]bool{}
		for _, name := range files {
			still[name] = true
		}
		sockets = slices.DeleteFunc(sockets, func(name string) bool { return !still[name] })
	}
	for _, name := range sockets {
		c.fault(open, name)
	}
}

func (c *check) checkProcesses() {
	processes, err := system.Processes()
	if err != nil {
		c.gap("processes", safe(err.Error()))
	}
	parents := map[int]int{}
	for _, p := range processes {
		parents[p.PID] = p.Parent
	}
	unplaced := 0
	for _, p := range processes {
		eldest := p.PID
		for i := 0; i < len(parents) && parents[eldest] != 0; i++ {
			eldest = parents[eldest]
		}
		ours, placed := eldest == os.Getpid(), c.isUsedBy(p)
		if !ours && !placed || c.base != nil && c.base.processes[p.PID] {
			continue
		}
		switch _, old := seen.LoadOrStore(processID(p.PID), true); {
		case placed, c.whole, c.alone && !old:
			c.fault(alive, describe(p))
		case !c.alone:
			unplaced++
		}
	}
	if unplaced > 0 {
		c.gap(fmt.Sprintf("child processes (%d)", unplaced), "tests run in parallel, and these do not use this one's directory")
	}
}

// isUsedBy reports whether a process is in the directory, has part of it open, or was told its name.
func (c *check) isUsedBy(p system.Process) bool {
	const slash = string(filepath.Separator)
	names := func(arg string) bool {
		return strings.Contains(arg+slash, c.real+slash) || filepath.IsAbs(c.dir) && strings.Contains(arg+slash, filepath.Clean(c.dir)+slash)
	}
	return c.real != "" && (slices.ContainsFunc(p.Paths, func(path string) bool { return inside(c.real, path) }) ||
		slices.ContainsFunc(p.Command[1:], names) || names(p.Temp))
}
