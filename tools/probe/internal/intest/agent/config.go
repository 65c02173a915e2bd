package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
)

// Variable names the folder through which the probe and its engines talk. Where
// it is not set, the hooks do nothing.
const Variable = "AFTERCLOSE_HOOKS"

// Config is what the probe asks of the engine.
type Config struct {
	Dir    string
	Limits policy.Limits
	// Assist leaves files to the syscall engine. What is left is to starve
	// goroutines, to watch their use of tests, and to say where they came from.
	Assist          bool
	IgnorePaths     []string // globs for whole paths
	IgnoreFunctions []string
	Only            map[string][]string // the tests to run, by package; "" stands for the examples
	Patience        time.Duration       // unless 0, a process that does nothing for so long is taken to hang, and ended
	Keep            string              // a folder for test binaries that a hidden run may want, or ""
	Journal         Journal             // "" unless the run is hidden, and must leave the user's files as they are
	Census          int                 // a census.Manner, whose package imports this one
	Nested          bool                // a test has started this process; this is not saved
}

const (
	// nestedSuffix is added to the Variable for a test's children. It names the same folder.
	nestedSuffix = "/."

	configFile   = "config"
	configHeader = "%d %d %d %t %t %d %d"
)

// Write saves the configuration in its folder.
func (c Config) Write() error {
	l := c.Limits
	text := fmt.Sprintf(configHeader, l.Hold, l.Settle, l.Mode, l.Spare, c.Assist, c.Patience, c.Census)
	for _, glob := range c.IgnorePaths {
		text += "\npath " + strconv.Quote(glob)
	}
	for _, name := range c.IgnoreFunctions {
		text += "\nfunc " + strconv.Quote(name)
	}
	for pkg, tests := range c.Only {
		text += "\nonly " + strconv.Quote(pkg+"\n"+strings.Join(tests, "\n")) // package testing escapes a name's own
	}
	text += "\njournal " + strconv.Quote(string(c.Journal))
	text += "\nkeep " + strconv.Quote(c.Keep)
	return os.WriteFile(filepath.Join(c.Dir, configFile), []byte(text), 0o644)
}

// Enter reads the configuration that the environment names, and tells this process's children that they are nested.
func Enter() (Config, bool) {
	c, ok := ReadConfig(os.Getenv(Variable))
	if ok {
		_ = os.Setenv(Variable, c.Dir+nestedSuffix) // the name and the value are valid
	}
	return c, ok
}

// Selects reports whether a test is to run, if the flags select it too: it is listed, or lies
// above or below one that is. A test that runs its own binary as a helper chooses for itself.
func (c Config) Selects(pkg, test string) bool {
	return c.Only == nil || c.Nested || slices.ContainsFunc(c.Only[pkg], func(listed string) bool {
		return below(test, listed) || below(listed, test)
	})
}

// ReadConfig reports whether dir holds a configuration. A test that outlives the
// probe finds none.
func ReadConfig(dir string) (c Config, ok bool) {
	if dir == "" {
		return c, false
	}
	data, err := os.ReadFile(filepath.Join(dir, configFile))
	if err != nil {
		return c, false
	}
	lines := strings.Split(string(data), "\n")
	c.Dir, c.Nested = strings.CutSuffix(dir, nestedSuffix)
	l := &c.Limits
	_, err = fmt.Sscanf(lines[0], configHeader, &l.Hold, &l.Settle, &l.Mode, &l.Spare, &c.Assist, &c.Patience, &c.Census)
	for _, line := range lines[1:] {
		kind, quoted, _ := strings.Cut(line, " ")
		rule, err := strconv.Unquote(quoted)
		if err != nil {
			return c, false
		}
		switch kind {
		case "path":
			c.IgnorePaths = append(c.IgnorePaths, rule)
		case "func":
			c.IgnoreFunctions = append(c.IgnoreFunctions, rule)
		case "journal":
			c.Journal = Journal(rule)
		case "keep":
			c.Keep = rule
		default:
			if c.Only == nil {
				c.Only = map[string][]string{}
			}
			pkg, tests, _ := strings.Cut(rule, "\n")
			c.Only[pkg] = strings.Split(tests, "\n")
		}
	}
	return c, err == nil
}
