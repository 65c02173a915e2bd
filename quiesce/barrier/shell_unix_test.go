//go:build unix

package barrier_test

import (
	"os/exec"
	"testing"

	"github.com/afterclose/afterclose/quiesce/barrier"
)

func TestShellAsTheTest(t *testing.T) {
	startIn(t, t.TempDir(), exec.Command("sh", "-c", `
		b="$AFTERCLOSE_BARRIERS/a point é"
		touch "$b.armed"
		"$0" &
		until [ -e "$b.reached" ]; do sleep 0.01; done
		touch "$b.release"
		wait`, self(t)))("released: true")
}

func TestShellAsTheProduct(t *testing.T) {
	dir := t.TempDir()
	b, err := barrier.ArmIn(dir, "flush")
	must(t, err)
	want := startIn(t, dir, exec.Command("sh", "-c", `
		b=$AFTERCLOSE_BARRIERS/flush
		if mv "$b.armed" "$b.reached" 2>/dev/null; then
			until [ -e "$b.release" ] || [ ! -e "$b.reached" ]; do sleep 0.01; done
		fi
		cd "$AFTERCLOSE_BARRIERS" && echo *`))
	must(t, b.Wait(t.Context()))
	must(t, b.Release())
	want("flush.reached flush.release\n")
}
