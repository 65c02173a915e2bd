package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/report/merge"
)

// A picture is lanes of events. Few of them were timed, so its columns are in order and not to scale.
type picture struct {
	Columns []string
	Lanes   []*lane
}

// A lane is what one goroutine or process does.
type lane struct {
	Name, Who string
	Events    map[string]*event // by column
}

type event struct {
	What  string
	Where []string
	Fault bool
}

func (p *picture) addLane(name, who string) *lane {
	l := &lane{Name: name, Who: who, Events: map[string]*event{}}
	p.Lanes = append(p.Lanes, l)
	return l
}

// add puts an event in a column. A new column comes last.
func (p *picture) add(column string, l *lane, e event) {
	if !slices.Contains(p.Columns, column) {
		p.Columns = append(p.Columns, column)
	}
	l.Events[column] = &e
}

// timeline returns nil for a problem that has no picture.
func timeline(p *merge.Problem) *picture {
	switch {
	case p.Flake != nil:
		return flakePicture(p.Flake)
	case p.Finding != nil && p.Finding.Kind == finding.Race && p.Finding.CanBeForced(): // the others meet no removal
		return racePicture(p.Finding)
	}
	return nil
}

func racePicture(f *finding.Finding) *picture {
	p := new(picture)
	writer := p.addLane("Writer", "unknown")
	remover := p.addLane("Remover", display.Safe(cmp.Or(f.Test, "the program")))
	if f.Goroutine != 0 {
		writer.Who = fmt.Sprint("goroutine ", f.Goroutine)
	} else if f.PID != 0 {
		writer.Who = display.CommandLine(f.Command)
	}
	started := event{What: "is started", Where: place(f.StartedBy, f.SpawnedAt)}
	if len(f.ArmedAt) > 0 {
		started.What = "its timer is armed"
		started.Where = place(f.ArmedAt)
	}
	if started.Where != nil {
		p.add("before", writer, started)
	}
	p.add("0 ms", remover, event{What: "begins to remove the directory"})

	when := fmt.Sprintf("+%.1f ms", f.AfterMS)
	if f.AfterMS == 0 {
		when = "later"
	}
	name := strings.TrimLeft(strings.TrimPrefix(f.Path, f.Dir), `/\`)
	write := display.Safe(cmp.Or(name, "the directory")) + " is " + finding.PastTense(f.Op)
	p.add(when, writer, event{What: write, Where: place(f.Stack), Fault: true})

	end := event{What: "fails: directory not empty", Fault: true}
	switch f.Outcome {
	case finding.Failed:
	case finding.Dropped:
		end.What = "fails, and ignores the error"
	case finding.Retried:
		end.What = "fails, and succeeds on a retry"
	default:
		end.What = "succeeds, without having waited"
		end.Fault = false
	}
	p.add("outcome", remover, end)
	return p
}

// place shows the first frame of some stacks, if they have one.
func place(stacks ...[]finding.Frame) []string {
	frames := slices.Concat(stacks...)
	if len(frames) == 0 {
		return nil
	}
	return []string{frameText(frames[0])}
}

func frameText(f finding.Frame) string {
	return fmt.Sprintf("%s %s:%d", display.Safe(finding.ShortName(f.Function)), display.Safe(f.File), f.Line)
}
