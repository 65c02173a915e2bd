package shake

import (
	"errors"
	"fmt"
	"time"

	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/tools/probe/internal/baseline"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/shake/choose"
)

// maxRuns is far beyond where further runs stop finding more.
const maxRuns = 100_000

type options struct {
	runs     int
	seed     uint64
	budget   time.Duration
	changed  string
	shard    choose.Shard
	leaks    bool
	json     string
	baseline baseline.Use
	ignore   finding.Ignore
}

// ownFlags are those that go test does not have too.
const ownFlags = "runs seed budget changed shard leaks baseline update-baseline"

func (o *options) flags() cmdline.Flags {
	flags := cmdline.New()
	flags.IntVar(&o.runs, "runs", 20, "make `N` shaken runs of each package")
	flags.Uint64Var(&o.seed, "seed", 1, "the same `N` gives the same pauses and orders")
	flags.Time(&o.budget, "budget", time.Minute, "spend at most `TIME` on explaining each failure")
	flags.Func("changed", "take only the tests that are new or changed since git's `REF`, or whose package is",
		func(ref string) error {
			if ref == "" { // as from a variable that is not set
				return errors.New("want a branch or a commit, such as origin/main")
			}
			o.changed = ref
			return nil
		})
	flags.Func("shard", "take only share `I/N` of the tests, such as 2/4", func(text string) (err error) {
		o.shard, err = choose.ParseShard(text)
		return err
	})
	flags.BoolVar(&o.leaks, "leaks", false, "a goroutine, a listener or a connection that a test leaves is a failure too")
	flags.StringVar(&o.json, "json", "", "save the report in `FILE`, or in a new file there if it is a folder")
	o.baseline.Declare(flags)
	return flags
}

// Flags is for shell completion.
func Flags() cmdline.Flags { return new(options).flags() }

func (o *options) check() (err error) {
	switch {
	case o.runs < 1 || o.runs > maxRuns:
		return fmt.Errorf("--runs must lie between 1 and %d", maxRuns)
	case o.budget < time.Second:
		return errors.New("--budget must be at least 1s")
	case o.baseline.Update && o.baseline.Name == "":
		return errors.New("--update-baseline needs a file; write probe shake --baseline FILE --update-baseline")
	case o.shard.Of == 0:
		o.shard, err = choose.BazelShard()
	}
	return err
}
