package resident

import (
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/trace"
)

// A drainState holds the exit of a process whose tests have all run, so that the
// goroutines which the last of them left behind get to show themselves.
type drainState struct {
	exiting trace.Actor
	until   time.Duration // the last timer worth waiting for
	poll    time.Duration
	idle    int
}

const (
	drainFactor  = 2 // times the limit on a hold is how far ahead a timer is waited for
	drainShare   = 4 // is the fraction of that limit for which running work is
	drainPoll    = 100 * time.Microsecond
	drainSurveys = 2 // in a row show that the process is idle
)

func (e *Engine) beginDrain() {
	if !e.tests.finished || e.drain != nil {
		return
	}
	d := &drainState{exiting: e.actor(), until: e.now, poll: e.now}
	activity := e.Survey(d.exiting)
	for _, t := range activity.Timers {
		if t.Kind != policy.Deadline && t.Due < e.now+drainFactor*e.config.Limits.Hold {
			d.until = max(d.until, t.Due)
		}
	}
	if !activity.Alone {
		e.drain, e.waiting[e.self.Addr] = d, true
	}
}

func (e *Engine) reviewDrain() {
	d := e.drain
	if d.poll = max(e.now, d.until) + drainPoll; e.now < d.until {
		return
	}
	if d.idle++; e.Survey(d.exiting).Busy {
		d.idle = 0
	}
	if d.idle == drainSurveys || e.now > d.until+e.config.Limits.Hold/drainShare {
		e.drain = nil
		e.release(d.exiting.Goroutine.Addr)
	}
}
