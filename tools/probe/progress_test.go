package main

import (
	"strings"
	"testing"
	"time"
)

func TestProgress(t *testing.T) {
	var out strings.Builder
	p := newProgress(&out)
	// The build takes eight seconds, at ten packages in each.
	for second := 1; second <= 45; second++ {
		if elapsed := time.Duration(second) * time.Second; !p.building(elapsed, 10*min(second, 8)) {
			p.running(elapsed, second/20, 0)
		}
	}
	const building = "probe: building with hooks, which Go then keeps in its cache; packages so far: "
	want := building + "10\n" + building + "60\n" + building + "80\nprobe: running for 16s\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
