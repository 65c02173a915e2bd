package helpers

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/gocmd"
)

// The variables that the helpers read.
const (
	folderVariable  = "AFTERCLOSE_HELPERS"
	nestedVariable  = "AFTERCLOSE_HELPERS_NESTED" // a helper sets it for the children of its tests
	bashEnvVariable = "AFTERCLOSE_BASH_ENV"       // the user's own BASH_ENV
)

// Orders say what the helpers are to do beyond their log.
type Orders struct {
	Picked  map[string][]string `json:"picked,omitempty"`   // by file, the only tests to run
	DrainMS int64               `json:"drain_ms,omitempty"` // how long a test's end may wait for its timers
	Survey  bool                `json:"survey,omitempty"`   // log the places for a pause, and the words of each failure
	Brief   bool                `json:"-"`                  // save the stacks that a hidden run can take
	Pauses  []Pause             `json:"pauses,omitempty"`
	Trapped bool                `json:"-"` // an engine sees each process, so the line that starts one is of use
}

// A Pause delays the background file calls that are made from a line.
type Pause struct {
	File  string  `json:"file"`
	Line  int     `json:"line"`
	Start bool    `json:"start"` // it delays the thread that the line starts instead
	MS    float64 `json:"ms"`
}

// A Session is the folder that one run's helpers share with the probe.
type Session struct {
	dir     *scratch.Dir
	helpers string
	log     *os.File
}

// Open makes a Session.
func Open(orders Orders) (*Session, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	s := &Session{dir: dir}
	// A daemon that outlives the run may start Node later, which fails if its preload has gone.
	cache, err := os.UserCacheDir()
	if err == nil {
		s.helpers, err = install(filepath.Join(cache, "afterclose"))
	}
	if err != nil { // a sandbox has no cache
		s.helpers, err = install(dir.Path)
	}
	if err == nil {
		s.log, err = os.Create(s.path("log"))
	}
	if err = errors.Join(err, s.leave(orders)); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot set up the helpers: %w", err)
	}
	return s, nil
}

func (s *Session) path(name string) string { return filepath.Join(s.dir.Path, name) }

// Close removes the folder.
func (s *Session) Close() {
	_ = s.log.Close()  // it was only read
	_ = s.dir.Remove() // the next run tries again
}

// leave writes the orders. Bash reads no JSON, and Python starts sooner if there is none.
func (s *Session) leave(orders Orders) error {
	text, err := json.Marshal(orders)
	if string(text) != "{}" {
		err = errors.Join(err, os.WriteFile(s.path("orders.json"), text, 0o600))
	}
	if orders.Trapped {
		err = errors.Join(err, os.WriteFile(s.path("trapped"), nil, 0o600))
	}
	if orders.Brief {
		err = errors.Join(err, os.WriteFile(s.path("brief"), nil, 0o600))
	}
	if orders.Picked != nil {
		err = errors.Join(err, os.WriteFile(s.path("filter"), []byte(batsFilter(orders.Picked)), 0o600))
	}
	return err
}

// batsFilter matches names as the file spells them, which may be with quotes and backslashes.
func batsFilter(picked map[string][]string) string {
	unsure := regexp.MustCompile(`[^[:alnum:] ]+`)
	var patterns []string
	for _, names := range picked {
		for _, name := range names {
			patterns = append(patterns, unsure.ReplaceAllString(name, ".+"))
		}
	}
	slices.Sort(patterns)
	return "^(" + strings.Join(patterns, "|") + ")$"
}

// Env returns an environment in which each language loads its helper, and then whatever the user has it load.
func (s *Session) Env(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, nestedVariable+"=") // an outer probe's
	})
	prepend := func(name, value, separator string) {
		if own := gocmd.Getenv(env, name); own != "" {
			value += separator + own
		}
		env = gocmd.Setenv(env, name, value)
	}
	// Both take a backslash for an escape between quotes.
	preload := strings.ReplaceAll(filepath.ToSlash(filepath.Join(s.helpers, "node", "preload.js")), `"`, `\"`)
	prepend("NODE_OPTIONS", `--require "`+preload+`"`, " ")
	prepend("BUN_OPTIONS", `"--preload=`+preload+`"`, " ")
	prepend("PYTHONPATH", filepath.Join(s.helpers, "python"), string(filepath.ListSeparator))
	own := gocmd.Getenv(env, "BASH_ENV")
	helper := filepath.Join(s.helpers, "bash", "env.bash")
	// Bash expands the name, and its helper reads /proc.
	if runtime.GOOS == "linux" && own != helper && !strings.ContainsAny(helper, "$`\\") {
		env = gocmd.Setenv(env, "BASH_ENV", helper)
		if own != "" {
			env = gocmd.Setenv(env, bashEnvVariable, own)
		}
	}
	return gocmd.Setenv(env, folderVariable, s.dir.Path)
}

// Position returns that of whatever happens now. It follows all events so far, and precedes the next.
func (s *Session) Position() Position {
	info, err := s.log.Stat()
	if err != nil {
		return 0
	}
	return Position(info.Size())
}

// Read returns what has been logged so far.
func (s *Session) Read() *Log { return Read(s.log) }
