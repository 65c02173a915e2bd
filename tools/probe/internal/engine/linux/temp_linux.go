package linux

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// tempDirs tells temporary directories from others.
type tempDirs struct {
	paths *resolver
	bases []string // where they are made
}

func newTempDirs(env []string, paths *resolver) tempDirs {
	t := tempDirs{paths: paths}
	t.bases = append(t.basesIn(env, proc.Dir(os.Getpid())), paths.dir("/tmp"), paths.dir("/var/tmp"))
	return t
}

func (t tempDirs) basesIn(env []string, cwd string) []string {
	bases := []string{}
	for _, entry := range env {
		name, dir, _ := strings.Cut(entry, "=")
		if dir != "" && (name == "TMPDIR" || name == "GOTMPDIR" || name == "TEST_TMPDIR") {
			if !filepath.IsAbs(dir) {
				dir = cwd + "/" + dir
			}
			bases = append(bases, t.paths.dir(dir))
		}
	}
	return bases
}

// classify says what sort of directory c makes, with this mode, or removes.
func (t tempDirs) classify(p *process, c *trace.Call, mode uint64) trace.Temp {
	makes := c.Op == trace.Mkdir
	switch {
	case makes && c.Within(trace.TempDir):
		return trace.TestTemp
	case makes && c.Within(trace.MkdirTemp):
		return trace.UniqueTemp
	}
	if p.tempBases == nil {
		env, _ := proc.Environ(p.PID) // it may have gone
		p.tempBases = t.basesIn(env, p.Dir)
	}
	dir := filepath.Dir(c.Path)
	name := filepath.Base(c.Path)
	inBase := slices.Contains(t.bases, dir) || slices.Contains(p.tempBases, dir)
	// mkdtemp(3), and the languages that copy it, keep a directory to its owner.
	private := makes && !c.IsGo() && mode&0o777 == 0o700
	switch {
	case inBase && private, (inBase || private) && trace.LooksRandom(name), private && p.program() == "mktemp":
		return trace.UniqueTemp
	case inBase:
		return trace.NamedTemp
	}
	return trace.NotTemp
}

var (
	runnersFolder = regexp.MustCompile(`/(bats-run-\w+(/.*)?|pytest-of-[^/]+(/pytest-\d+(/popen-gw\d+)?)?)$`)
	testsFolder   = regexp.MustCompile(`^/((test|file)/\d+|suite)(/|$)`)
)

// isRunnersOwn reports whether bats or pytest keeps a path for itself. Within its folder
// each test has one of its own, which belongs to that test and not to the runner.
func isRunnersOwn(path string) bool {
	if !strings.Contains(path, "/bats-run-") && !strings.Contains(path, "/pytest-of-") {
		return false // this only saves time
	}
	match := runnersFolder.FindStringSubmatch(path)
	return match != nil && !testsFolder.MatchString(match[2])
}
