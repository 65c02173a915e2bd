package refusal

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

func work(context.Context) error { return os.WriteFile("state", nil, 0o600) }

func ignored(o *quiesce.Owner) {
	o.Go(work)            // want `the error of o.Go is ignored: once closing has begun, the function never runs`
	_ = o.Enter()         // want `Close does not wait for what follows`
	child, _ := o.Child() // want `the result is nil`
	child.Stop()
}

func duties(o *quiesce.Owner, job func(context.Context) error, conn io.Closer, reply chan int) {
	o.Go(job)                                                    // want `never runs`
	o.Go(func(ctx context.Context) error { return job(ctx) })    // want `never runs`
	o.Go(func(context.Context) error { return conn.Close() })    // want `never runs`
	o.Go(func(context.Context) error { reply <- 0; return nil }) // want `never runs`
}

func heeded(o *quiesce.Owner) error {
	if err := o.Enter(); err != nil {
		return err
	}
	defer o.Leave()
	_ = o.Go(work)
	o.Defer(o.Close)
	return o.Go(work)
}

func nothingToLose(o *quiesce.Owner, ticks chan int) {
	o.Every(time.Second, work)
	o.Go(func(ctx context.Context) error { return ctx.Err() })
	o.Go(func(ctx context.Context) error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-ticks:
				work(ctx)
			}
		}
	})
	if child, _ := o.Child(); child != nil {
		child.Stop()
	}
}

func fresh(ctx context.Context) {
	o := quiesce.New(context.Background())
	defer o.Close()
	o.Go(work)
	o.Stop()
	o.Go(work) // want `never runs`
	tied := quiesce.New(ctx)
	tied.Go(work)
	tied.Enter() // want `Close does not wait`
}

func staged(ctx context.Context, o *quiesce.Owner, jobs *quiesce.Queue[int]) {
	o.Drain(work)       // want `never runs`
	jobs.Submit(ctx, 1) // want `the job is never done`
	_ = jobs.Submit(ctx, 2)
}
