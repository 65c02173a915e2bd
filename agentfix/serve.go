package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

// shutdownGrace is how long a host process takes to exit at most, once it has a
// reason to. Whoever waits for that derives its limit from this.
const shutdownGrace = 10 * time.Second

// runHost is the host process. It prints its address and serves until it is asked
// to stop. One that [Launch] started also ends with its launcher, and with its
// first connection.
func runHost(o options, program Program) error {
	// Start-up can be slow or stuck, so the tie comes before it.
	ctx, owned := quiesce.Tie(o.grace)
	ctx, stop := untilSignal(ctx)
	defer stop()

	host, err := openAndServe(ctx, o, program)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	var launcherLeft <-chan struct{}
	if owned {
		launcherLeft = host.firstGone
	}
	_, err = fmt.Println(host.Addr())
	if err == nil {
		select {
		case <-ctx.Done():
		case <-launcherLeft:
		case <-host.owner.Context().Done():
		}
	}
	deadline, cancel := context.WithTimeout(context.Background(), o.grace)
	defer cancel()
	return errors.Join(err, host.owner.Shutdown(deadline))
}

func openAndServe(ctx context.Context, o options, program Program) (*Host, error) {
	agent, err := Open(ctx, o.dir, program)
	if err != nil {
		return nil, err
	}
	host, err := Serve(agent, o.settings)
	if err != nil {
		return nil, errors.Join(err, agent.Close())
	}
	return host, nil
}

// Launch starts a host as a child that parent holds, and returns its address once
// it is listening. If that fails or ctx ends first, the child has gone.
func Launch(ctx context.Context, parent *quiesce.Owner, o options, program Program) (string, *quiesce.Process, error) {
	owner, err := parent.Child()
	if err != nil {
		return "", nil, err
	}
	var addr string
	var child *quiesce.Process
	err = owner.Setup(ctx, func(ctx context.Context) error {
		cmd := program("serve", "-settings", o.settings, "-grace", o.grace.String(), "--", o.dir)
		stdout, err := cmd.StdoutPipe()
		if err != nil {
			return err
		}
		child, err = owner.Start(cmd, o.grace+time.Second)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(stdout)
		if !lines.Scan() {
			return cmp.Or(errors.Join(ctx.Err(), child.Wait()), os.ErrProcessDone)
		}
		addr = lines.Text()
		return nil
	})
	if err != nil {
		return "", nil, fmt.Errorf("cannot launch a host: %w", err)
	}
	return addr, child, nil
}
