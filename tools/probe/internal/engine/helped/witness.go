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
	began    map[int]helpers.Position // by pid
	calls    []seenCall
}

type seenCall struct {
	trace.Call
	helpers.Moment      // at which it went on
	cutOff         bool // by a kill
}

func newWitness(position func() helpers.Position) *witness {
	return &witness{position: position, began: map[int]helpers.Position{}}
}

// Began implements [engine.Witness].
func (w *witness) Began(p *trace.Process) { w.began[p.PID] = w.position() }

// Did implements [engine.Witness].
func (w *witness) Did(c *trace.Call, made bool) {
	if len(w.calls) < maxCalls {
		w.calls = append(w.calls, seenCall{*c, helpers.Moment{Pos: w.position(), At: time.Now()}, !made})
	}
}
