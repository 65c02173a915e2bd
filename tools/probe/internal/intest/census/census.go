// Package census is the part of --leaks that runs inside a Go test. As the process exits, it lists
// the goroutines and the sockets that tests have left. Package leak decides which of them are leaks.
//
// It is compiled into package testing, within the bounds that package inject describes.
package census

import (
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// A Manner is whether a census is taken, and how long it waits for what may end by itself.
type Manner int

const (
	Off     Manner = iota
	Quick          // for work that is under way, and for a few short sleeps
	Patient        // for tickers and loops too
)

// A Census is what one process has left. It is saved as JSON, in a file whose name ends in Suffix.
type Census struct {
	Manner      Manner
	Package     string
	Dir         string // that the tests started in
	RuntimeFile string // by which to know the standard library's frames
	Left        []*Leftover
	Truncated   bool // there were more than MaxLeft goroutines
}

// Suffix ends the name of each saved Census.
const Suffix = ".census"

// MaxLeft is how many goroutines are looked at. Each takes half a kilobyte.
const MaxLeft = 50_000

// A Sort is what a Leftover is.
type Sort int

const (
	Goroutine Sort = iota
	Listener
	Connection
)

// A Leftover is some goroutines or sockets that are alike, and that one run of a test has left. That test has passed.
type Leftover struct {
	Sort  Sort
	Count int
	Test  string
	Pass  int           // which run of the test, from 1, as under -count
	Took  time.Duration // that run
	Age   time.Duration // since it ended

	State   string        // what a goroutine waits for, or a socket's network
	Stack   []trace.Frame // where a goroutine is, or where a socket was opened
	Started []trace.Frame // the go statement and its callers or, if Timed, those of a timer's arming
	Timed   bool
	Root    []trace.Frame // the go statement of the test's own goroutine from which it descends, and its callers

	Unreachable bool // the collector has shown that nothing can wake or close it
	Moves       bool // it runs, or waits for a timer that is due within Soon
	Outside     bool // it waits for the kernel, where something may be on its way
	Rounds      int  // how often it has blocked since its test ended
	Pending     bool // within Soon, its top-level test has a callback or a deadline to come
}

// Soon is within how long a timer can still end something. Beyond it, a test's goroutine
// is as good as left for ever. With less, the usual timeout of 30 s would pass for a leak.
const Soon = time.Minute
