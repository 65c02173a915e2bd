package quiesce_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

// Each script leaves only one trace by which its descendant can be known.
func TestDescendantThatLeftTheGroupIsEnded(t *testing.T) {
	const daemon = `setsid sh -c 'echo; exec sleep 3600'`
	for trace, script := range map[string]string{
		"environment": daemon + ` 3<&- & read _`,
		"descriptor":  `env -i ` + daemon + ` & read _`,
		"parent":      `trap : TERM; env -i ` + daemon + ` 3<&- & wait; wait; exit 0`,
	} {
		t.Run(trace, func(t *testing.T) {
			o, dir := quiescetest.New(t)
			cmd := exec.Command("sh", "-c", script)
			cmd.Dir = dir
			out := outputOf(t, cmd)
			stdin, err := cmd.StdinPipe()
			must(t, err)
			p := start(t, o, cmd, forever)
			out.line()
			if must(t, only(io.WriteString(stdin, "\n"))); trace == "parent" {
				quiescetest.Check(t, dir, p.Close)
			} else {
				quiescetest.Check(t, dir, p.Wait)
			}
		})
	}
}

// The command exits while its descendant is still on its way through three execs.
func TestDescendantInTheActOfLeaving(t *testing.T) {
	o, dir := quiescetest.New(t)
	for range fewer(100) {
		cmd := exec.Command("sh", "-c", `setsid env env sleep 3600 3<&- &`)
		cmd.Dir = dir
		must(t, start(t, o, cmd, forever).Wait())
	}
}

func TestTreeThatKeepsForkingIsKilled(t *testing.T) {
	o, dir := quiescetest.New(t)
	// Each link starts the next in a new session and exits, until the directory goes.
	must(t, os.WriteFile(filepath.Join(dir, "link"), []byte("trap '' TERM; echo; setsid sh link &"), 0o600))
	cmd := exec.Command("sh", "link")
	cmd.Dir = dir
	out := outputOf(t, cmd)
	p := start(t, o, cmd, 0)
	for range 5 {
		out.line()
	}
	var err error
	quiescetest.Check(t, dir, func() error { err = p.Close(); return nil })
	wantIs(t, err, quiesce.ErrKilled)
}

func TestOtherProcessesAreLeftAlone(t *testing.T) {
	o, _ := quiescetest.New(t)
	first, second, plain := exec.Command("sleep", "3600"), exec.Command("cat"), exec.Command("cat")
	p := start(t, o, first, 0)
	var stdins []io.Closer
	for _, cmd := range []*exec.Cmd{second, plain} {
		stdin, err := cmd.StdinPipe()
		must(t, err)
		stdins = append(stdins, stdin)
	}
	other := start(t, o, second, forever)
	must(t, plain.Start())
	_ = p.Close() // with no grace, either result can come
	for _, stdin := range stdins {
		must(t, stdin.Close())
	}
	must(t, plain.Wait())
	must(t, other.Wait())
}

func TestUntraceableHolderOfOutputIsReported(t *testing.T) {
	o, _ := quiescetest.New(t)
	// The descendant leaves no trace at all. It tells its parent when it has got
	// away, and ends with its input.
	const script = `exec 5<&0; env -i setsid sh -c 'echo >fifo; cd /; exec cat' <&5 3<&- & read _ <fifo`
	cmd := exec.Command("sh", "-c", script)
	stderr := outputOf(t, cmd)
	input, feed, err := os.Pipe()
	must(t, err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, new(bytes.Buffer), stderr.theirs
	cmd.Dir, cmd.WaitDelay = t.TempDir(), time.Millisecond
	must(t, syscall.Mkfifo(filepath.Join(cmd.Dir, "fifo"), 0o600))
	wantIs(t, start(t, o, cmd, forever).Wait(), exec.ErrWaitDelay)
	_, _ = input.Close(), feed.Close()
	stderr.rest()
}

func TestCloseEndsAReadFromAPipe(t *testing.T) {
	path, o := t.TempDir(), quiesce.New(t.Context())
	must(t, syscall.Mkfifo(filepath.Join(path, "fifo"), 0o600))
	f, err := openDir(t, o, path).OpenFile("fifo", os.O_RDWR, 0)
	must(t, err)
	must(t, only(f.WriteString("x")))
	results := make(chan error)
	go func() {
		for range 2 {
			results <- only(f.Read(make([]byte, 1)))
		}
	}()
	must(t, <-results)
	must(t, o.Close())
	wantIs(t, <-results, quiesce.ErrClosed)
}

func TestRoundsLeaveNothing(t *testing.T) {
	parent, path := quiescetest.New(t) // its check covers goroutines and descriptors
	round := func(i int) {
		o := child(t, parent)
		must(t, only(openDir(t, o, path).Create("file")))
		must(t, only(o.Every(time.Hour, unwanted(t))))
		must(t, o.Go(lingering(0, errA)))
		must(t, o.Setup(t.Context(), func(context.Context) error { return nil }))
		timer, err := parent.AfterFunc(time.Hour, unwanted(t))
		must(t, err)
		if timer.Stop(); i%100 == 0 {
			start(t, o, exec.Command("sleep", "3600"), forever)
		}
		wantIs(t, o.Close(), errA)
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapObjects)
	}
	for i := range 1000 {
		round(i)
	}
	before := heap()
	for i := range fewer(10_000) {
		round(i)
	}
	// Keeping anything of each round would add more than this.
	if grown := heap() - before; grown > 1000 {
		t.Errorf("the heap has grown by %d objects", grown)
	}
}
