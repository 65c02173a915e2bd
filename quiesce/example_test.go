package quiesce_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func say(text string) func() error {
	return func() error { return only(fmt.Println(text)) }
}

func Example() {
	o := quiesce.New(context.Background())
	check(o.Defer(say("released")))
	check(o.Go(func(ctx context.Context) error {
		<-ctx.Done()
		fmt.Println("drained")
		return nil
	}))
	fmt.Println("closed:", o.Close())
	// Output:
	// drained
	// released
	// closed: <nil>
}

func ExampleNew() {
	ctx, cancel := context.WithCancel(context.Background())
	o := quiesce.New(ctx)
	cancel()
	fmt.Println(o.Go(func(context.Context) error { return nil }), o.Close())
	// Output: quiesce: closed <nil>
}

func ExampleOwner_Go() {
	o := quiesce.New(context.Background())
	check(o.Go(func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err() // only an echo of closing, and so no failure
	}))
	fmt.Println(o.Close())
	// Output: <nil>
}

func ExampleOwner_Drain() {
	stage := func(text string) func(context.Context) error {
		return func(context.Context) error { return say(text)() }
	}
	o := quiesce.New(context.Background())
	check(o.Defer(say("flushed")))
	check(o.Drain(stage("finished what was accepted")))
	check(o.Drain(stage("stopped taking work")))
	check(o.Close())
	// Output:
	// stopped taking work
	// finished what was accepted
	// flushed
}

// A worker queue. Close returns when each job that was accepted is done.
func ExampleQueue() {
	var total atomic.Int64
	o := quiesce.New(context.Background())
	queue := quiesce.NewQueue(o, 2, 100, func(_ context.Context, n int64) error {
		total.Add(n)
		return nil
	})
	for n := range int64(100) {
		check(queue.Submit(context.Background(), n+1))
	}
	fmt.Println(o.Close(), total.Load())
	fmt.Println(errors.Is(queue.Submit(context.Background(), 1), quiesce.ErrClosed))
	// Output:
	// <nil> 5050
	// true
}

func ExampleKeepGoing() {
	o := quiesce.New(context.Background())
	tries := 0
	refresh := func(context.Context) error {
		tries++
		if tries < 3 {
			return errors.New("not yet")
		}
		o.Stop()
		return nil
	}
	_, err := o.Every(time.Millisecond, quiesce.KeepGoing(refresh, func(err error) { fmt.Println(err) }))
	check(err)
	fmt.Println(o.Wait(time.Minute))
	// Output:
	// not yet
	// not yet
	// <nil>
}

func ExampleOwner_Enter() {
	o := quiesce.New(context.Background())
	get := func() (string, error) {
		if err := o.Enter(); err != nil {
			return "", err
		}
		defer o.Leave()
		return "value", nil
	}
	fmt.Println(get())
	check(o.Close())
	_, err := get()
	fmt.Println(errors.Is(err, quiesce.ErrClosed))
	// Output:
	// value <nil>
	// true
}

func ExampleOwner_Stop() {
	o := quiesce.New(context.Background())
	check(o.Go(func(context.Context) error {
		o.Stop() // Close would wait for this goroutine
		return nil
	}))
	<-o.Context().Done()
	fmt.Println(o.Close())
	// Output: <nil>
}

func ExampleOwner_Shutdown() {
	o := quiesce.New(context.Background())
	check(o.Enter())
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(o.Shutdown(ctx))
	o.Leave()
	fmt.Println(o.Close())
	// Output:
	// quiesce: not closed: context deadline exceeded; what remains:
	// 	1 × call in flight
	// <nil>
}

func ExampleOwner_Child() {
	server := quiesce.New(context.Background())
	check(server.Defer(say("database closed")))
	session, err := server.Child()
	check(err)
	check(session.Defer(say("session saved")))
	check(server.Close())
	// Output:
	// session saved
	// database closed
}

func ExampleOwner_Setup() {
	o := quiesce.New(context.Background())
	err := o.Setup(context.Background(), func(context.Context) error {
		if err := o.Defer(say("lock released")); err != nil {
			return err
		}
		return errors.New("no space for the journal")
	})
	fmt.Println(err)
	// Output:
	// lock released
	// no space for the journal
}

func ExampleTimer() {
	o := quiesce.New(context.Background())
	timer, err := o.AfterFunc(time.Hour, func(context.Context) error { return errors.New("idle for too long") })
	check(err)
	check(timer.Reset(time.Millisecond))
	<-o.Context().Done()
	fmt.Println(o.Close())
	// Output: idle for too long
}

func ExampleOwner_Every() {
	o, beats := quiesce.New(context.Background()), 0
	_, err := o.Every(time.Millisecond, func(context.Context) error {
		if beats++; beats == 3 {
			o.Stop()
		}
		return nil
	})
	check(err)
	<-o.Context().Done()
	check(o.Close())
	fmt.Println(beats)
	// Output: 3
}

func ExampleOwner_Debounce() {
	o := quiesce.New(context.Background())
	save, err := o.Debounce(time.Hour, say("saved"))
	check(err)
	check(errors.Join(save(), save(), save()))
	check(o.Close())
	// Output: saved
}

func ExampleDir() {
	path, err := os.MkdirTemp("", "example")
	check(err)
	o := quiesce.New(context.Background())
	check(o.Defer(func() error { return os.RemoveAll(path) }))
	dir, err := o.OpenDir(path)
	check(err)

	fmt.Println(dir.Replace("status", []byte("up"), 0o666))
	check(o.Close())
	fmt.Println(dir.Replace("status", []byte("down"), 0o666))
	// Output:
	// <nil>
	// replace status: quiesce: closed
}

func ExampleFile() {
	path, err := os.MkdirTemp("", "example")
	check(err)
	o := quiesce.New(context.Background())
	check(o.Defer(func() error { return os.RemoveAll(path) }))
	dir, err := o.OpenDir(path)
	check(err)
	file, err := dir.Create("log")
	check(err)

	check(o.Close()) // closes the file too
	_, err = file.WriteString("too late")
	fmt.Println(filepath.Base(file.Name()), errors.Is(err, quiesce.ErrClosed))
	// Output: log true
}

// worker stands for any exec.Command. Its process ignores a request to stop.
func worker() *exec.Cmd { return actor("deaf ready idle") }

func ExampleProcess() {
	o, cmd := quiesce.New(context.Background()), worker()
	stdout, err := cmd.StdoutPipe()
	check(err)
	_, err = o.Start(cmd, 50*time.Millisecond)
	check(err)
	_, err = stdout.Read(make([]byte, 1)) // it is ready
	check(err)
	fmt.Println("had to be killed:", errors.Is(o.Close(), quiesce.ErrKilled))
	// Output: had to be killed: true
}

// This is the main function of a program that another starts with Owner.Start.
func ExampleTie() {
	ctx, _ := quiesce.Tie(5 * time.Second)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	o := quiesce.New(ctx)
	check(o.Go(func(context.Context) error {
		defer o.Stop()
		fmt.Println("working until done, asked to stop, or orphaned")
		return nil
	}))
	<-o.Context().Done()
	check(o.Close())
	// Output: working until done, asked to stop, or orphaned
}

func ExamplePanicError() {
	o := quiesce.New(context.Background())
	check(o.Go(func(context.Context) error { panic("out of range") }))
	var p *quiesce.PanicError
	if errors.As(o.Close(), &p) {
		fmt.Println(p.Value, len(p.Stack) > 0)
	}
	// Output: out of range true
}
