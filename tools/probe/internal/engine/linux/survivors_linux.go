package linux

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

const (
	// lingerFactor times the settle limit is how long a survivor is watched for
	// a late write.
	lingerFactor = 3
	// survivorPoll is the time between looks at the survivors.
	survivorPoll = 2 * time.Millisecond
)

// awaitSurvivors returns the processes that outlive the command, after watching
// them for as long as one may be about to write into a removed directory.
func (w *watcher) awaitSurvivors() []*trace.Process {
	if command := w.procs.byPID[w.tree.PID]; command != nil {
		command.Ended = true
		command.Passed = w.tree.Status.Exited() && w.tree.Status.ExitStatus() == 0
	}
	end := w.clock.now()
	living := w.awaitRest(end+engine.Grace, end+engine.Dying, func(*process) bool { return true })
	if len(living) == 0 {
		return nil
	}
	if w.stoppedBy == nil {
		limit := end + lingerFactor*w.Limits.Settle
		w.awaitRest(limit, limit, w.knewRemovedDir)
	}
	return traces(living)
}

func traces(processes []*process) []*trace.Process {
	all := make([]*trace.Process, len(processes))
	for i, p := range processes {
		all[i] = &p.Process
	}
	return all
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
		wakesInTime := func(t policy.Timer) bool { return t.Due < wakeLimit }
		if holding || activity.Busy || slices.ContainsFunc(activity.Timers, wakesInTime) {
			idle = 0
		} else {
			idle++
		}
		// One idle look can fall between two steps of a busy program.
		if len(living) == 0 || idle == 2 || w.clock.now() >= runLimit || w.stoppedBy != stoppedBy {
			return living
		}
		w.Pause()
	}
}

// Pause implements [engine.Tree].
func (w *watcher) Pause() {
	for end := w.clock.now() + survivorPoll; w.clock.now() < end; {
		w.step(end - w.clock.now())
	}
}

// knewRemovedDir reports whether p descends from a process that removed a
// temporary directory, or may do so.
func (w *watcher) knewRemovedDir(p *process) bool {
	if w.Picked != nil {
		return true // a runner's own directory ends with its test, even if it is not removed
	}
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

// Living implements [engine.Tree].
func (w *watcher) Living() []*trace.Process {
	w.procs.sweep()
	return traces(w.procs.living())
}

// End implements [engine.Tree].
func (w *watcher) End(p *trace.Process, force bool) {
	sig := unix.SIGTERM
	if force {
		sig = unix.SIGKILL
	}
	if known := w.procs.of(p); known != nil {
		known.signal(sig)
	}
}

// signal sends a signal to p, and never to a later process with its pid.
// If it fails, the report says that the process still runs.
func (p *process) signal(sig unix.Signal) { _ = p.id().SignalPinned(sig) }
