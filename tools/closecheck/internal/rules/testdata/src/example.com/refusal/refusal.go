package refusal

import (
	"context"

	"github.com/afterclose/afterclose/quiesce"
)

func work(context.Context) error { return nil }

func ignored(o *quiesce.Owner) {
	o.Go(work)            // want `the error of o.Go is ignored: once closing has begun, the function never runs`
	_ = o.Enter()         // want `Close does not wait for what follows`
	child, _ := o.Child() // want `the result is nil`
	child.Stop()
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

func fresh(ctx context.Context) {
	o := quiesce.New(context.Background())
	defer o.Close()
	o.Go(work)
	o.Stop()
	o.Go(work) // want `never runs`
	tied := quiesce.New(ctx)
	tied.Go(work) // want `never runs`
}
