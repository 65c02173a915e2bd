package pause

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Record is what one run has seen. Times count from the start of the process.
type Record struct {
	Whole      bool // the test's own process saved it as it ended, which a fatal error or a kill prevents
	Visits     []Visit
	Taken      []Taken
	Choices    []Choice
	Listed     []string      // all the package's tests, in the order of this run
	Begun      []string      // the top-level tests that began
	Running    []string      // those of them that had not ended
	Failed     []string      // those of them that have failed
	Crowded    []string      // in a suite's survey, those of them in which several goroutines were at work
	PanickedIn string        // the one that the goroutine which panicked was working for
	Ran        bool          // some test ended without a skip
	Ended      bool          // the run of the tests came to its end, and no os.Exit cut it short
	TestTime   time.Duration // from the first test's start to the last one's end
	FailedAt   []string      // each frame of each call that failed a test, as "file.go:12"

	// Overran says that a goroutine stood aside for as long as it may, since another never blocked.
	Overran bool
	// Asides is how many times a goroutine stood aside.
	Asides int
	// Deadlocked says that the run timed out early, since nothing could happen in it any more.
	Deadlocked bool

	UsesPort  bool // it bound an address that another run could want too
	UsesFiles bool // it wrote outside its temporary directory
}

// A Visit is all the times that one sort of goroutine came to one site.
type Visit struct {
	Site        string
	Goroutine   string // its outermost function, as for [Rule.In]
	Function    string // that the site is in
	Depth       int    // of the stack, at the first hit
	Hits        int
	First, Last time.Duration
	During      int  // of all hits during a pause and before any failure, the number of its last; or 0
	InTest      bool // the goroutine is a test's own
	InChild     bool
}

// Taken is a rule that has paused something.
type Taken struct {
	Rule      Rule
	Hits      []int // the first few at which it did
	Stack     []trace.Frame
	StartedBy []trace.Frame // this and Stack are of the first, and only if the plan is small
	InTest    bool
	InChild   bool
}

// A Choice is the last that a select made among several arms that were ready.
type Choice struct {
	Function string
	Taken    string   // the site of an arm, with CasePrefix
	Others   []string // likewise
}

const recordPrefix = "record-"

// save replaces what this process has saved before. A rename keeps a kill from leaving half of it.
func (r *Record) save(dir string) {
	if dir == "" {
		return
	}
	name := strconv.Itoa(os.Getpid())
	draft := filepath.Join(dir, "draft-"+name)
	// A failure means that the probe has gone, or that a child runs as another user.
	if os.WriteFile(draft, encode(r), 0o644) == nil {
		_ = os.Rename(draft, filepath.Join(dir, recordPrefix+name))
	}
}

// TakeRecords removes the records from a folder, and returns them as one.
func TakeRecords(dir string) (all Record, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return all, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), recordPrefix) {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(name)
		var r Record
		if err == nil {
			err = errors.Join(decode(data, &r), os.Remove(name))
		}
		if err != nil {
			return all, err
		}
		all.add(r)
	}
	return all, nil
}

func (r *Record) add(other Record) {
	r.Whole = r.Whole || other.Whole
	r.Visits = append(r.Visits, other.Visits...)
	r.Taken = append(r.Taken, other.Taken...)
	r.Choices = append(r.Choices, other.Choices...)
	r.Listed = append(r.Listed, other.Listed...)
	r.Begun = append(r.Begun, other.Begun...)
	r.Running = append(r.Running, other.Running...)
	r.Crowded = append(r.Crowded, other.Crowded...)
	r.Failed = append(r.Failed, other.Failed...)
	r.PanickedIn += other.PanickedIn // only the test's own process names one
	r.Ended = r.Ended || other.Ended
	r.Ran = r.Ran || other.Ran
	r.TestTime = max(r.TestTime, other.TestTime)
	r.FailedAt = append(r.FailedAt, other.FailedAt...)
	r.Overran = r.Overran || other.Overran
	r.Asides += other.Asides
	r.Deadlocked = r.Deadlocked || other.Deadlocked
	r.UsesPort = r.UsesPort || other.UsesPort
	r.UsesFiles = r.UsesFiles || other.UsesFiles
}
