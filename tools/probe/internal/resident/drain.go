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
	horizon time.Duration   // no later timer is waited for
	awaited map[uint64]bool // by site: a loop is given one turn
	until   time.Duration   // when the last of them fires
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
	if e.tests.finished && e.drain == nil && !e.Survey(e.actor()).Alone {
		e.drain = &drainState{
			exiting: e.actor(), horizon: e.now + drainFactor*e.config.Limits.Hold, awaited: map[uint64]bool{}, until: e.now, poll: e.now,
		}
		e.waiting[e.self.Addr] = true
	}
}

func (e *Engine) reviewDrain() {
	d := e.drain
	activity := e.Survey(d.exiting)
	for _, t := range activity.Timers {
		if t.Kind != policy.Deadline && t.Due < d.horizon && !d.awaited[t.Site] {
			d.until = max(d.until, t.Due)
		}
	}
	for _, t := range activity.Timers {
		d.awaited[t.Site] = true
	}
	if d.idle++; activity.Busy || e.now < d.until {
		d.idle = 0
	}
	if d.poll = e.now + drainPoll; !activity.Busy {
		d.poll = max(d.poll, d.until)
	}
	if d.idle == drainSurveys || e.now > d.until+e.config.Limits.Hold/drainShare {
		e.drain = nil
		e.release(d.exiting.Goroutine.Addr)
	}
}
