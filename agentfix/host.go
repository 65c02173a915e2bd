package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
	"github.com/afterclose/afterclose/quiesce/serve"
)

// A Host serves an agent on a loopback port, to any local process.
type Host struct {
	owner    *quiesce.Owner
	agent    *Agent
	listener net.Listener
	welcome  Welcome

	hasFirst  atomic.Bool
	firstGone chan struct{} // closed when the first connection has ended
}

// Serve starts to serve an agent, under the settings in a file. The host closes
// the agent when it stops. If Serve fails, closing it is left to the caller.
func Serve(agent *Agent, settingsFile string) (*Host, error) {
	settings, err := ReadSettings(settingsFile)
	if err != nil {
		return nil, err
	}
	h := &Host{
		owner: quiesce.New(context.Background()), agent: agent, firstGone: make(chan struct{}),
		welcome: Welcome{agent.nameFrom(settings), settings.Unknown},
	}
	err = h.owner.Setup(context.Background(), func(context.Context) (err error) {
		h.listener, err = net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		if err := serve.Conns(h.owner, h.listener, h.handle); err != nil {
			return err
		}
		return h.owner.Go(h.closeAgent)
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// closeOnStop closes c as soon as o begins to close, which ends a Read or a
// Write. A resource would be released only after the work that is blocked on it.
func closeOnStop(o *quiesce.Owner, c io.Closer) error {
	err := o.Go(func(ctx context.Context) error {
		<-ctx.Done()
		return c.Close()
	})
	if err != nil {
		return errors.Join(err, c.Close())
	}
	return nil
}

// Addr returns the address for [Dial].
func (h *Host) Addr() string { return h.listener.Addr().String() }

// Close returns once the connections have ended and the agent has closed.
// To stop the host would not be enough, because the agent writes as it closes.
func (h *Host) Close() error { return h.owner.Close() }

// closeAgent does so when the host has drained its connections. If the agent ends first, it stops the host.
func (h *Host) closeAgent(ctx context.Context) error {
	defer context.AfterFunc(h.agent.owner.Context(), h.owner.Stop)()
	<-ctx.Done()
	return h.agent.Close()
}

func (h *Host) handle(_ context.Context, conn net.Conn) {
	if h.hasFirst.CompareAndSwap(false, true) {
		defer close(h.firstGone)
	}
	// An agent that has failed closes beside this goroutine, and must keep its log open for it.
	if h.agent.owner.Enter() != nil {
		return
	}
	defer h.agent.owner.Leave()
	if err := h.converse(conn); err != nil {
		barrier.Reach("lost")
		h.agent.log.Warn("lost a client", "error", err)
	}
}

// converse answers a client until it leaves, which cancels what it had asked for.
func (h *Host) converse(conn net.Conn) error {
	session, err := h.owner.Child()
	if err != nil {
		return nil // the host has run out of time
	}
	requests := newReceiver[request](conn)
	responses := newSender[response](conn)
	err = closeOnStop(session, conn)
	for err == nil {
		var r request
		r, err = requests.receive()
		if err == nil {
			err = session.Go(func(ctx context.Context) error {
				_ = responses.send(h.answer(ctx, r)) // if the client has gone, receive fails too
				return nil
			})
		}
	}
	// A host that stops ends the input of each connection.
	if errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) || session.Context().Err() != nil {
		err = nil
	}
	return errors.Join(err, session.Close())
}

func (h *Host) answer(ctx context.Context, r request) response {
	out := response{ID: r.ID}
	var err error
	switch r.Op {
	case opHello:
		out.Welcome = h.welcome
	case opHealth:
		out.Health = h.agent.Health()
	case opTurn:
		out.Reply, err = h.agent.Turn(ctx, r.Prompt)
	default:
		err = fmt.Errorf("no operation is called %q", r.Op)
	}
	if err != nil {
		out.Error = err.Error()
	}
	return out
}
