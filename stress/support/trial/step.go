package trial

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/proc"
	"github.com/afterclose/afterclose/stress/internal/stall"
	"github.com/afterclose/afterclose/stress/support/gocmd"
)

const (
	glance        = 20 * time.Millisecond // for which a command's output waits in its pipe
	settleTime    = 50 * time.Millisecond // for a process that was ending with the command
	dumpPatience  = 10 * time.Second
	killPatience  = time.Minute
	drainPatience = 5 * time.Second
	maxListed     = 10 // leftovers of each kind
)

// A member is a living process of a run.
type member struct {
	proc.ID             // on Windows only the pid, since the job is asked instead
	args       []string // only its name, except on Linux
	executable string   // empty where the system does not tell
	ending     bool     // it is on its way out, so it is waited for and not reported
}

func hasPID(members []member, pid int) bool {
	return slices.ContainsFunc(members, func(m member) bool { return m.PID == pid })
}

// An action is something to do to a member.
type action int

const (
	pause action = iota
	resume
	dump
	kill
)

// step runs a command, and returns once its whole tree has gone.
func (s *server) step(r *Run, index int, dir string) error {
	step := s.steps[index]
	s.census = nil
	if step.isGoTest() && !s.tested {
		s.census = newCensus()
		step.Args = step.verboseArgs()
	}
	out, theirs, err := pipe()
	if err != nil {
		return err
	}
	defer out.Close() //nolint:errcheck // only read
	env := step.envIn(dir)
	if s.Shaken {
		env = gocmd.Setenv(env, ShakeVariable, strconv.FormatUint(r.Seed, 10))
	}
	err = s.tree.start(&step, env, []*os.File{s.null, theirs, theirs})
	_ = theirs.Close() // the command has its own copy
	if err != nil {
		return startError{fmt.Errorf("%q: %w", step.Path, err)}
	}
	s.output.Reset()
	s.outcome = Failure{Step: step.Name}

	// For a short command, waking threads to read and to supervise would be a tenth of the cost.
	if !s.Pauses && s.tree.endsWithin(min(glance, s.Timeout), out) {
		s.readOutput(out) // it has no writer, so this cannot fail or wait
		s.outcome.Status, err = s.tree.wait()
		err = errors.Join(err, s.sweep(r))
	} else {
		err = s.attend(r, index, out)
	}
	r.CPU += s.tree.used
	testFailed := step.isGoTest() && s.outcome.Status != ""
	if testFailed && bytes.Contains(s.output.Bytes(), []byte("panic: test timed out after")) {
		s.outcome.Hung = true
	} else if s.outcome.Hung {
		s.outcome.Status = fmt.Sprintf("still running after %v", s.Timeout)
	}
	s.outcome.Reports = s.takeReports()
	if s.outcome.Status != "" {
		s.outcome.Output = s.output.Bytes()
		r.Failures = append(r.Failures, s.outcome)
	}
	s.noteSkips(r)
	return err
}

// readOutput returns when the pipe has no writer left, or has been closed.
func (s *server) readOutput(out io.Reader) {
	if s.census != nil {
		out = io.TeeReader(out, s.census)
	}
	_, _ = s.output.ReadFrom(out)
}

// noteSkips adds the census of a finished step to its run.
func (s *server) noteSkips(r *Run) {
	if s.census == nil {
		r.tested = true
		return
	}
	tested, skipped := s.census.result()
	r.tested = r.tested || tested
	for _, test := range skipped {
		r.skips = append(r.skips, Skip{Step: s.outcome.Step, Test: test})
	}
	if !tested && len(skipped) == 0 && s.outcome.Status == "" {
		r.skips = append(r.skips, Skip{Step: s.outcome.Step})
	}
}

// attend reads a command's output and supervises it, until its tree has gone.
func (s *server) attend(r *Run, index int, out *os.File) error {
	out, err := interruptible(out)
	if err != nil {
		return err
	}
	defer out.Close() //nolint:errcheck // only read
	drained := make(chan struct{})
	exited := make(chan struct{})
	supervised := make(chan struct{})
	go func() {
		defer close(drained)
		s.readOutput(out)
	}()
	go func() {
		defer close(supervised)
		s.supervise(r, index, exited)
	}()
	s.outcome.Status, err = s.tree.wait()
	close(exited)
	<-supervised
	err = errors.Join(err, s.sweep(r))

	// The command may have handed its output to a process that is not its own.
	defer time.AfterFunc(drainPatience, func() { _ = out.Close() }).Stop()
	<-drained
	return err
}

// supervise pauses the command and holds it to its time, until it has exited.
func (s *server) supervise(r *Run, index int, exited <-chan struct{}) {
	limit := s.Timeout
	if runtime.GOOS == "windows" && s.Steps[index].isGoTest() {
		limit += dumpPatience // it times itself
	}
	// A ticker drops the ticks that it misses. So if everything is suspended, as in a
	// paused container, the run loses one tick and has not hung when it goes on.
	tick := max(limit/100, min(limit, time.Millisecond))
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// await reports whether the command should go on after the event.
	await := func(event <-chan time.Time) bool {
		for limit > 0 {
			select {
			case <-event:
				return true
			case <-ticker.C:
				limit -= tick
			case <-exited:
				return false
			case <-s.aborted:
				return false
			}
		}
		s.outcome.Hung = true
		return false
	}

	if !s.Pauses {
		await(nil)
	} else {
		for gap, length := range schedule(r.Seed, index) {
			if !await(time.After(gap)) || !s.pauseFor(r, func() bool { return await(time.After(length)) }) {
				break
			}
		}
	}
	if s.outcome.Hung {
		s.dump()
	}
	for {
		select {
		case <-exited:
			return
		default:
			s.each(s.tree.members(), kill)
			time.Sleep(time.Millisecond)
		}
	}
}

func (s *server) each(members []member, a action) {
	for _, m := range members {
		s.tree.act(m, a)
	}
}

// pauseFor pauses the whole tree during a call of wait, whose result it returns.
func (s *server) pauseFor(r *Run, wait func() bool) bool {
	var paused []member
	for range 3 { // a process may start another before it is paused
		fresh := slices.DeleteFunc(s.tree.members(), func(m member) bool { return hasPID(paused, m.PID) })
		if len(fresh) == 0 {
			break
		}
		s.each(fresh, pause)
		paused = append(paused, fresh...)
	}
	start := time.Now()
	goOn := wait()
	if len(paused) > 0 && len(r.Pauses) < stall.Capacity {
		r.Pauses = append(r.Pauses, stall.Stall{At: start, Length: time.Since(start)})
	}
	slices.Reverse(paused) // children first, so that no parent finds one stopped
	s.each(paused, resume)
	return goOn
}

// dump has each Go program print its goroutines, one after another. Any other
// program would take the signal as an order to write a core file.
func (s *server) dump() {
	if runtime.GOOS == "windows" {
		return
	}
	members := s.tree.members()
	var asked []member
	for _, m := range members {
		if _, err := buildinfo.ReadFile(m.executable); err == nil && !s.isProbe(m) {
			asked = append(asked, m)
		}
	}
	// Each must be seen as it hung, and not as the end of another leaves it.
	s.each(asked, pause)
	end := time.Now().Add(dumpPatience)
	for _, m := range asked {
		s.tree.act(m, dump)
		s.tree.act(m, resume)
		poll(time.Until(end), func() bool { return s.isAborted() || !hasPID(s.tree.members(), m.PID) })
	}
}

func (s *server) isProbe(m member) bool {
	probe, _ := os.Stat(s.Probe) // nil is the same file as no other
	file, _ := os.Stat(m.executable)
	return os.SameFile(file, probe)
}

// poll reports whether done came true in time.
func poll(limit time.Duration, done func() bool) bool {
	end := time.Now().Add(limit)
	for wait := 200 * time.Microsecond; !done(); wait = min(2*wait, 10*time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
		time.Sleep(wait)
	}
	return true
}

// sweep lists and kills what has outlived the command.
func (s *server) sweep(r *Run) error {
	if poll(settleTime, s.tree.isEmpty) {
		return nil
	}
	for _, m := range s.tree.members() {
		// The probe leaves a helper for as long as what it watched lives.
		if len(r.Processes) < maxListed && !s.outcome.Hung && !m.ending && !s.isProbe(m) {
			r.Processes = append(r.Processes, m.args)
		}
	}
	killAll := func() bool {
		s.each(s.tree.members(), kill)
		return s.tree.isEmpty()
	}
	if poll(killPatience, killAll) {
		return nil
	}
	var left []int
	for _, m := range s.tree.members() {
		left = append(left, m.PID)
	}
	return fmt.Errorf("cannot end the processes that a run has left, with the pids %v", left)
}
