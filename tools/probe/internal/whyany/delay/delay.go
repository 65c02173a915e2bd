// Package delay runs any command on Linux with the pauses that can be made from outside: of a
// process that starts, gets a signal or exits, and of a call that writes a file. It changes nothing else.
package delay

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A site begins with one of these. The first three go on with the name
// of a script or a program, and the last with a file's.
const (
	Start  = "start:"
	Signal = "signal:"
	Exit   = "exit:"
	Write  = "write:"
)

// IsSite reports whether this package makes the pause at a site.
func IsSite(site string) bool {
	prefix, _, _ := strings.Cut(site, ":")
	return prefix+":" == Start || prefix+":" == Signal || prefix+":" == Exit || prefix+":" == Write
}

// A Plan says how long to pause at each site.
type Plan struct {
	Pauses map[string]time.Duration
	Files  bool // see the calls on files even if none is paused, which slows the command
}

// A Visit is a process's first coming to a site.
type Visit struct {
	Site   string
	Family []int // its pid, and those of its ancestors
	Paused bool
}

// number matches an id in hex too.
var number = regexp.MustCompile(`\b[[:xdigit:]]{8}(-?[[:xdigit:]])*\b|\d+`)

// steady returns what stays the same of a file's name from run to run.
func steady(path string) string {
	name := filepath.Base(path)
	if dot := strings.LastIndexAny(name, ".-"); trace.LooksRandom(name[dot+1:]) {
		name = name[:dot+1] + "0"
	}
	return number.ReplaceAllString(name, "N")
}
