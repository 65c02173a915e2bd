package stall

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterclose/afterclose/quiesce"
)

func TestWatchKeepsTheLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		w := &Watch{due: start}
		wake := func(late time.Duration) {
			time.Sleep(time.Until(w.due) + late)
			w.sample(time.Now(), time.Now().Add(period))
		}
		wake(time.Second)
		wake(Threshold - 1)
		second := w.due
		time.Sleep(period + Threshold) // the caller wakes before the watch
		if got, want := w.Between(start, time.Now()), []Stall{{start, time.Second}, {second, Threshold}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if got := w.Between(start.Add(time.Millisecond), start.Add(2*time.Millisecond)); len(got) != 1 {
			t.Errorf("inside the first stall: %v", got)
		}
		for range 2 * Capacity {
			wake(Threshold)
		}
		if all := w.Between(start, time.Now()); len(all) != Capacity || Longest(all).At != start {
			t.Errorf("it has kept %d, and the longest is %v", len(all), Longest(all))
		}
	})
}

func TestPunctualOrStoppedWatchSeesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := quiesce.New(t.Context())
		w, err := Start(o)
		time.Sleep(time.Second)
		if err != nil || o.Close() != nil {
			t.Fatal(err, o.Close())
		}
		time.Sleep(time.Second)
		if got := w.Between(time.Time{}, time.Now()); len(got) > 0 {
			t.Errorf("got %v", got)
		}
	})
}
