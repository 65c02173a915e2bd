package quiesce_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/barrier"
	"github.com/afterclose/afterclose/quiesce/quiescetest"
)

// race times two functions by turns, and reports the medians of their times for
// each of their ops, and of the ratio.
func race(b *testing.B, ops int, ours, peer func()) {
	var ns [2][]float64
	var ratios []float64
	for round := 0; b.Loop(); round++ {
		for turn := range 2 {
			who, start := (round+turn)%2, time.Now()
			[]func(){ours, peer}[who]()
			ns[who] = append(ns[who], float64(time.Since(start))/float64(ops))
		}
		ratios = append(ratios, ns[0][round]/ns[1][round])
	}
	for unit, values := range map[string][]float64{"ns/op": ns[0], "peer-ns/op": ns[1], "x-peer": ratios} {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func repeat(n int, f func()) func() {
	return func() {
		for range n {
			f()
		}
	}
}

func withOwner(tasks int) func() {
	return func() {
		o := quiesce.New(context.Background())
		for range tasks {
			_ = o.Go(func(context.Context) error { return nil })
		}
		_ = o.Close()
	}
}

func withErrgroup(tasks int) func() {
	return func() {
		g, _ := errgroup.WithContext(context.Background())
		for range tasks {
			g.Go(func() error { return nil })
		}
		_ = g.Wait()
	}
}

func BenchmarkStartAndWait(b *testing.B) {
	for _, tasks := range []int{1, 10, 1000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			groups := 2000 / tasks
			race(b, groups*tasks, repeat(groups, withOwner(tasks)), repeat(groups, withErrgroup(tasks)))
			b.ReportMetric(testing.AllocsPerRun(100, withOwner(tasks)), "allocs")
			b.ReportMetric(testing.AllocsPerRun(100, withErrgroup(tasks)), "peer-allocs")
		})
	}
}

func TestAllocations(t *testing.T) {
	if ours, peer := testing.AllocsPerRun(1000, withOwner(10)), testing.AllocsPerRun(1000, withErrgroup(10)); ours > peer {
		t.Errorf("%v allocations, and errgroup makes %v", ours, peer)
	}
	o, _ := quiescetest.New(t)
	if n := testing.AllocsPerRun(1000, func() { must(t, o.Enter()); o.Leave(); barrier.Reach("point") }); n > 0 {
		t.Errorf("%v allocations to enter, leave and pass a barrier", n)
	}
}

const calls = 100_000

var counter atomic.Int64

func BenchmarkEnterAndLeave(b *testing.B) {
	o := quiesce.New(b.Context())
	race(b, calls, func() {
		for range calls {
			if o.Enter() == nil {
				o.Leave()
			}
		}
	}, func() {
		for range calls {
			counter.Add(1)
			counter.Add(-1)
		}
	})
}

func BenchmarkUnarmedBarrier(b *testing.B) {
	race(b, calls, func() {
		for range calls {
			barrier.Reach("point")
		}
	}, func() {
		for range calls {
			counter.Load()
		}
	})
}

// The peer is errgroup, cancelled and waited for. Closing is linear if the time
// for each task stays flat.
func BenchmarkCloseBlockedTasks(b *testing.B) {
	for _, tasks := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			var ours, peer time.Duration
			for b.Loop() {
				o := quiesce.New(b.Context())
				ours += timeClose(tasks, o.Context(), func(f func() error) { _ = o.Go(func(context.Context) error { return f() }) }, o.Close)
				ctx, cancel := context.WithCancel(b.Context())
				g, ctx := errgroup.WithContext(ctx)
				peer += timeClose(tasks, ctx, g.Go, func() error { cancel(); return g.Wait() })
			}
			b.ReportMetric(float64(ours)/float64(b.N*tasks), "ns/op")
			b.ReportMetric(float64(ours)/float64(peer), "x-peer")
		})
	}
}

func timeClose(tasks int, ctx context.Context, start func(func() error), closeAll func() error) time.Duration {
	started := make(chan struct{}, tasks)
	for range tasks {
		start(func() error {
			started <- struct{}{}
			<-ctx.Done()
			return nil
		})
	}
	for range tasks {
		<-started
	}
	begin := time.Now()
	_ = closeAll()
	return time.Since(begin)
}

func BenchmarkCleanCheck(b *testing.B) {
	bystanders := quiesce.New(b.Context())
	for range 1000 {
		must(b, bystanders.Go(lingering(0, nil)))
	}
	b.Run("beside 1000", func(b *testing.B) {
		dir, current := b.TempDir(), goleak.IgnoreCurrent()
		race(b, 1,
			func() { quiescetest.Check(b, dir, func() error { return nil }, current) },
			func() { goleak.VerifyNone(b, current) })
	})
	must(b, bystanders.Close())
}
