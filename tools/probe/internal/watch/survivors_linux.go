package watch

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/tools/probe/internal/grade"
	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

const (
	// grace is how long a process may sleep on after the command, and not be
	// counted: the last sleep of a script that was stopped is no leak.
	grace = 250 * time.Millisecond
	// dying is how long a process may go on running. One that has been told to
	// stop needs a processor to do so.
	dying = time.Second
	// lingerFactor times the settle limit is how long a survivor is watched for
	// a late write.
	lingerFactor = 3
	// survivorPoll is the time between looks at the survivors.
	survivorPoll = 2 * time.Millisecond
)

// A survivor is a process that outlived the command.
type survivor struct {
	*process
	outcome report.Outcome
}

// awaitSurvivors returns the processes that outlive the command, after watching
// them for as long as one may be about to write into a removed directory.
func (w *watcher) awaitSurvivors() []survivor {
	if command := w.procs.byPID[w.tree.PID]; command != nil {
		command.Ended, command.Passed = true, w.tree.Status.Exited() && w.tree.Status.ExitStatus() == 0
	}
	end := w.clock.now()
	living := w.awaitRest(end+grace, end+dying, func(*process) bool { return true })
	if len(living) == 0 {
		return nil
	}
	if w.stoppedBy == nil {
		limit := end + lingerFactor*w.Limits.Settle
		w.awaitRest(limit, limit, w.knewRemovedDir)
	}
	survivors := make([]survivor, len(living))
	for i, p := range living {
		survivors[i] = survivor{p, report.Running}
	}
	return survivors
}

// awaitRest serves calls until the processes that count have all ended, or are
// asleep with no timer due before wakeLimit, or until runLimit. It returns the
// processes that then live.
func (w *watcher) awaitRest(wakeLimit, runLimit time.Duration, counts func(*process) bool) []*process {
	stoppedBy := w.stoppedBy
	for idle := 0; ; {
		living := w.procs.living()
		var activity policy.Activity
		for _, p := range living {
			if counts(p) {
				w.surveyProcess(p, nil, &activity)
			}
		}
		_, holding := w.machine.Due()
		if idle++; holding || activity.Busy || slices.ContainsFunc(activity.Timers, func(t policy.Timer) bool { return t.Due < wakeLimit }) {
			idle = 0
		}
		if len(living) == 0 || idle == 2 || w.clock.now() >= runLimit || w.stoppedBy != stoppedBy {
			return living
		}
		w.serveFor(survivorPoll)
	}
}

func (w *watcher) serveFor(d time.Duration) {
	for end := w.clock.now() + d; w.clock.now() < end; {
		w.step(end - w.clock.now())
	}
}

// knewRemovedDir reports whether p descends from a process that removed a
// temporary directory, or may do so.
func (w *watcher) knewRemovedDir(p *process) bool {
	if p.Parent() == nil {
		return w.removals > 0
	}
	for ancestor := p.Parent(); ancestor != nil; ancestor = ancestor.Parent() {
		if ancestor.Removed {
			return true
		}
	}
	return false
}

// settleSurvivors notes which survivors have exited since, and ends the rest if
// the user asked for that.
func (w *watcher) settleSurvivors(survivors []survivor) {
	for i := range survivors {
		if !survivors[i].lives() {
			survivors[i].outcome = report.Exited
		}
	}
	if !w.KillSurvivors || len(survivors) == 0 {
		return
	}
	// What the user has ignored is a wanted daemon.
	doomed := func() []*process {
		return slices.DeleteFunc(w.procs.living(), func(p *process) bool { return w.Ignore.Covers("", grade.Culprit(trace.Actor{Process: &p.Process})) })
	}
	start := w.clock.now()
	for _, p := range doomed() {
		p.signal(unix.SIGTERM)
	}
	for left := doomed(); len(left) > 0 && w.clock.now() < start+5*dying; left = doomed() {
		if w.clock.now() >= start+dying {
			for _, p := range left {
				p.signal(unix.SIGKILL)
			}
		}
		w.serveFor(survivorPoll)
	}
	for i, s := range survivors {
		if s.outcome == report.Running && !s.lives() {
			survivors[i].outcome = report.Killed
		}
	}
}

// signal sends a signal to p, and never to a later process with its pid.
func (p *process) signal(sig unix.Signal) {
	fd, err := unix.PidfdOpen(p.PID, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	if p.lives() {
		_ = unix.PidfdSendSignal(fd, sig, nil, 0) // if it fails, the report says that the process still runs
	}
}
