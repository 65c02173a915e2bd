package matrix

import (
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/stress/internal/load"
	"github.com/afterclose/afterclose/stress/support/cmdline"
)

//go:embed help.txt
var help string

const (
	defaultRuns    = 100
	defaultTimeout = 10 * time.Minute
	maxProcs       = 1024 // for GOMAXPROCS and for --parallel
	maxRuns        = 1_000_000_000
)

// options is a command line.
type options struct {
	args     []string // all of it
	command  []string
	loads    []load.Level
	procs    []int
	runs     int // 0 for no limit
	time     time.Duration
	parallel int
	seed     uint64
	timeout  time.Duration
	failFast bool
	strict   bool
	probe    bool
	json     string
	junit    string
	logs     string
}

// Flags returns the flags of probe stress, to be listed.
func Flags() cmdline.Flags { return new(options).flags() }

func (o *options) flags() cmdline.Flags {
	o.loads = load.Levels()
	o.procs = []int{1, 2, 4}
	o.parallel = min(runtime.NumCPU(), maxProcs)
	o.timeout = defaultTimeout

	flags := cmdline.New()
	flags.Func("runs", "make `N` runs in each cell (default 100, or no limit with --time)",
		set(&o.runs, number(maxRuns)))
	flags.Func("time", "start no run after `TIME`, such as 5m, which the cells share, except each cell's first",
		set(&o.time, duration))
	flags.Func("load", "the loads, as a `LIST` (default idle,loaded,saturated,stalled); go test can be shaken too",
		set(&o.loads, list(level)))
	flags.Func("procs", "the values of GOMAXPROCS, as a `LIST` (default 1,2,4)",
		set(&o.procs, list(number(maxProcs))))
	flags.Func("parallel", "make `N` runs at a time; 1 is serial (default: the number of cores)",
		set(&o.parallel, number(maxProcs)))
	flags.Func("timeout", "after `TIME` a run has hung: dump its goroutines and fail it (default 10m)",
		set(&o.timeout, duration))
	flags.Uint64Var(&o.seed, "seed", 0, "each cell's first run has seed `N`, and the others count up (default: random)")
	o.seed = rand.Uint64N(1_000_000) // after the declaration, or the help would show it as the default
	flags.BoolVar(&o.failFast, "failfast", false, "stop at the first failure")
	flags.BoolVar(&o.strict, "strict", false, "fail a run that leaves a process or a temporary file behind")
	flags.BoolVar(&o.probe, "probe", false, "make each run under the probe")
	flags.StringVar(&o.json, "json", "", "save the results in `FILE`, or in a new file there if it is a folder")
	flags.StringVar(&o.junit, "junit", "", "the same, as a `FILE` of JUnit XML")
	flags.StringVar(&o.logs, "logs", "", "keep the logs of failures in `DIR` (default: a new temporary one)")
	return flags
}

func set[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

func number(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= 1 && n <= most {
			return n, nil
		}
		return 0, fmt.Errorf("want a number from 1 to %d", most)
	}
}

func duration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d, nil
	}
	return 0, errors.New("want a positive time, such as 30s")
}

func level(text string) (load.Level, error) {
	all := append(load.Levels(), load.Shaken)
	if !slices.Contains(all, load.Level(text)) {
		return "", fmt.Errorf("no load is called %q; choose from %v", text, all)
	}
	return load.Level(text), nil
}

func list[T comparable](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) (values []T, err error) {
		for word := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(word))
			if err != nil {
				return nil, err
			}
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		return values, nil
	}
}

func parse(args []string) (*options, error) {
	o := &options{args: args}
	flags := o.flags()
	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; see probe stress --help", err)
	}
	o.command = flags.Args()
	if len(o.command) == 0 {
		return nil, errors.New("no command given; try probe stress go test ./..., or see probe stress --help")
	}
	if o.runs == 0 && o.time == 0 {
		o.runs = defaultRuns
	}
	return o, nil
}
