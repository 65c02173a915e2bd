package helpers

import "github.com/afterclose/afterclose/tools/probe/internal/finding"

// An event is a line of the log, in JSON. It refers to earlier events of its own process by their ids.
//
//	start    Language, Parent, Program, Script: comes first in each process; a subshell adds Frames
//	site     Frames: a stack, innermost first
//	begin    Path, Text: a test's file and name
//	keep     Path: a directory that the runner has given the test, and does not remove at its end
//	end      Failed, Text: the test has ended, with its hooks
//	write    Op, Path, Background, Thread: a call is about to add a name to a directory
//	joined   Thread: the program has waited for its end
//	unique   Path: the directory that is about to be made has a random name
//	remove   Path, Recursive, Missing: a directory is about to be removed, before these writes have made their files
//	done     Of, Failed, Idle, Path: a write or a removal has ended; Site is the functions that await it
//	open     Path, Held: a file has been opened, or is still open at the removal that comes next
//	pending  MS: a timer, a thread or a task has not ended by the removal or the test's end that comes next
//	spawn    Child: a process has been started
//	run      a process is about to be started and waited for
//	kill     Child: it is told to end; in a shell, 0 stands for any job
//	handled  Child: it has taken that signal and lives on, so it may have said that it has stopped
//	unheard  Child: nothing listens for its end, or the program cannot have heard of it yet
//	waited   Child: it has ended, and the program may know
//	place    Path, Line, Start, MS: a pause can be made here, or is
//	fault    Text: the helper has gone wrong
type event struct {
	Kind string
	ID   int
	PID  int
	Part int   // of the process: a worker thread of Node's has ids of its own
	At   int64 // in microseconds since 1970

	// Who makes it. A shell gives its Frames in place of a Site, and has only one test.
	Test   int
	Hook   bool
	Site   int
	Frames []finding.Frame
	Origin *struct {
		How         finding.Writer
		Site, Since int
	}

	Language                    finding.Language
	Program, Script             string
	Path, Text, Op              string
	Parent, Child, Of, Line     int
	Thread                      uint64
	Missing                     []int
	MS                          float64
	Background, Recursive, Held bool
	Failed, Idle, Start         bool
}
