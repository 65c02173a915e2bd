package quiesce_test

// This file has the service of docs/quiesce.md, in both of its versions.

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/serve"
)

func serviceWithQuiesce(ctx context.Context, listener net.Listener, store *store) error {
	o := quiesce.New(ctx)
	_ = o.Defer(store.Close)
	jobs := quiesce.NewQueue(o, 2, 100, store.Save)
	_ = serve.HTTP(o, &http.Server{Handler: api(jobs.Submit)}, listener)
	return o.Wait(30 * time.Second)
}

func serviceWithErrgroup(ctx context.Context, listener net.Listener, store *store) error {
	jobs := make(chan string, 100)
	srv := &http.Server{Handler: api(func(_ context.Context, job string) error { jobs <- job; return nil })}
	g, ctx := errgroup.WithContext(ctx)
	for range 2 {
		g.Go(func() (err error) {
			for job := range jobs {
				err = errors.Join(err, store.Save(context.Background(), job))
			}
			return err
		})
	}
	g.Go(func() error {
		if err := srv.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	g.Go(func() error {
		<-ctx.Done()
		defer close(jobs)
		return srv.Shutdown(context.Background())
	})
	return errors.Join(g.Wait(), store.Close())
}

func api(submit func(context.Context, string) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := submit(r.Context(), r.URL.Path); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

// A store saves nothing until the service has been told to stop.
type store struct {
	told           <-chan struct{}
	mu             sync.Mutex
	saved, flushed int
}

func (s *store) Save(ctx context.Context, _ string) error {
	<-s.told
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.saved++
	}
	return ctx.Err()
}

func (s *store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushed = s.saved
	return nil
}

func TestServiceFinishesAllThatItHasAccepted(t *testing.T) {
	for name, service := range map[string]func(context.Context, net.Listener, *store) error{"quiesce": serviceWithQuiesce, "errgroup": serviceWithErrgroup} {
		ctx, terminate := context.WithCancel(t.Context())
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		s := &store{told: ctx.Done()}
		ended := make(chan error)
		go func() { ended <- service(ctx, listener, s) }()
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		for i := range 50 {
			reply, err := client.Get(fmt.Sprintf("http://%v/%d", listener.Addr(), i))
			must(t, err)
			if must(t, reply.Body.Close()); reply.StatusCode != http.StatusOK {
				t.Errorf("%s: job %d got %s", name, i, reply.Status)
			}
		}
		terminate()
		if err := <-ended; err != nil || s.flushed != 50 {
			t.Errorf("%s: %d of 50 jobs were flushed, with the error %v", name, s.flushed, err)
		}
	}
}
