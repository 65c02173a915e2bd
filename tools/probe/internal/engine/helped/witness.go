package helped

import (
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// maxCalls are kept. Beyond them a finding is named only by its process.
const maxCalls = 200_000

// A witness gives what the syscall engine sees its place among the helpers' events.
type witness struct {
	position func() helpers.Position
	began    map[int]helpers.Position           // by pid
	arrived  map[time.Duration]helpers.Position // of the background calls that have yet to go on, by their At
	calls    []seenCall
}

type seenCall struct {
	trace.Call
	helpers.Moment                  // at which it went on
	arrived        helpers.Position // or 0, for a call of a main thread
	cutOff         bool             // by a kill
}

func newWitness(position func() helpers.Position) *witness {
	return &witness{position: position, began: map[int]helpers.Position{}, arrived: map[time.Duration]helpers.Position{}}
}

// Began implements [engine.Witness].
func (w *witness) Began(p *trace.Process) { w.began[p.PID] = w.position() }

// Saw implements [engine.Witness].
func (w *witness) Saw(c *trace.Call) {
	if !c.Foreground {
		w.arrived[c.At] = w.position()
	}
}

// Did implements [engine.Witness].
func (w *witness) Did(c *trace.Call, made bool) {
	if len(w.calls) < maxCalls {
		w.calls = append(w.calls, seenCall{*c, helpers.Moment{Pos: w.position(), At: time.Now()}, w.arrived[c.At], !made})
	}
	delete(w.arrived, c.At)
}
