package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/flake"
)

// flakePicture has a lane for each pause, and one for what overtook the first. Two pauses
// share a column, since a report does not say which began first.
func flakePicture(f *flake.Flake) *picture {
	p := new(picture)
	var late []*lane
	for _, pause := range f.Pauses {
		l := p.addLane("Late", whoIsLate(f, pause))
		late = append(late, l)
		if len(pause.StartedBy) > 0 {
			p.add("before", l, event{What: "is started", Where: place(pause.StartedBy)})
		}
	}
	for i, pause := range f.Pauses {
		p.add("pause", late[i], event{What: howLate(pause), Where: place(pause.Stack), Fault: true})
	}

	others := p.addLane("Meanwhile", whoOvertakes(f))
	progress := event{What: "goes on"}
	for _, m := range f.Meanwhile {
		progress.What = "gets as far as"
		progress.Where = append(progress.Where, frameText(m.Reached))
	}
	p.add("meanwhile", others, progress)

	failing := others
	for i, pause := range f.Pauses {
		p.add("then", late[i], event{What: "goes on, too late"})
		if pause.InTest {
			failing = late[i]
		}
	}
	// A report does not say which goroutine has the select.
	if len(f.Choices) > 0 {
		choice := event{What: "takes"}
		for _, arm := range f.Choices {
			choice.Where = append(choice.Where, frameText(arm))
		}
		p.add("then", p.addLane("Select", "with several arms ready"), choice)
	}
	p.add("outcome", failing, failure(f.Failure))
	return p
}

func testName(f *flake.Flake) string { return display.Safe(cmp.Or(f.Test, "the test")) }

func whoIsLate(f *flake.Flake, pause flake.Pause) string {
	switch {
	case pause.At == flake.ChildWrite:
		return "the writer of " + display.Safe(pause.Program)
	case pause.At == flake.FileCall:
		return "a call on a file"
	case pause.At == flake.ThreadStart:
		return "a thread"
	case pause.Program != "":
		return "the process " + display.Safe(pause.Program)
	case pause.InChild:
		return "a child process"
	case pause.InTest:
		return testName(f)
	}
	return "a goroutine"
}

func howLate(pause flake.Pause) string {
	what := "is late here"
	switch pause.At {
	case flake.GoroutineStart, flake.ChildStart, flake.ThreadStart:
		what = "is late to start"
	case flake.ChildSignal:
		what = "is late to take a signal"
	case flake.ChildExit, flake.ChildEnd:
		what = "is late to exit"
	}
	if pause.MS > 0 {
		what += fmt.Sprintf(", by %.6g ms", pause.MS)
	} else {
		what += ", only in order"
	}
	if pause.Hit > 0 {
		what += fmt.Sprint(", at hit ", pause.Hit)
	}
	return what
}

func whoOvertakes(f *flake.Flake) string {
	var names []string
	for _, m := range f.Meanwhile {
		if m.InTest {
			names = append(names, testName(f))
		} else {
			names = append(names, display.Safe(finding.ShortName(m.Goroutine)))
		}
	}
	return cmp.Or(strings.Join(names, ", "), "the rest of the program")
}

func failure(f *flake.Failure) event {
	e := event{What: "the test fails", Fault: true}
	if f != nil && f.Text != "" {
		e.Where = []string{display.Safe(f.Text)}
	}
	return e
}
