package barrier_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/afterclose/afterclose/quiesce/barrier"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func Example() {
	flush := func() { // product code
		barrier.Reach("flush")
		fmt.Println("flushed")
	}

	b, done := barrier.Arm("flush"), make(chan struct{})
	go func() { flush(); close(done) }()
	fmt.Println("held:", b.Wait(context.Background()) == nil)
	_ = b.Release()
	<-done
	// Output:
	// held: true
	// flushed
}

func TestHoldsTheFirstArrivalOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, passed := barrier.Arm("point"), make(chan string, 3)
		for _, name := range []string{"point", "point", "other"} {
			go func() { barrier.Reach(name); passed <- name }()
		}
		must(t, b.Wait(t.Context()))
		if synctest.Wait(); len(passed) != 2 {
			t.Errorf("%d of 3 passed before the release", len(passed))
		}
		must(t, errors.Join(b.Release(), b.Release(), b.Wait(t.Context())))
		if synctest.Wait(); len(passed) != 3 {
			t.Error("the release did not let it go")
		}
	})
}

func wantUnreached(t *testing.T, b *barrier.Barrier) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.Wait(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReleaseDisarms(t *testing.T) {
	for range 2 {
		b := barrier.Arm("point")
		must(t, b.Release())
		barrier.Reach("point")
		wantUnreached(t, b)
	}
}

func TestArmingTwicePanics(t *testing.T) {
	b := barrier.Arm("point")
	defer func() {
		if must(t, b.Release()); recover() == nil {
			t.Error("no panic")
		}
	}()
	barrier.Arm("point")
}

// With a directory of barriers, this executable is the product: it passes a
// point twice, and says whether it had been let go by then.
func TestMain(m *testing.M) {
	dir := os.Getenv(barrier.Variable)
	if dir == "" {
		os.Exit(m.Run())
	}
	barrier.Reach("a point é")
	barrier.Reach("a point é")
	_, err := os.Stat(filepath.Join(dir, "a point é.release"))
	fmt.Print("released: ", err == nil)
}

func self(t *testing.T) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

// startIn starts a command with a directory of barriers, and returns a check of its output.
func startIn(t *testing.T, dir string, cmd *exec.Cmd) (want func(string)) {
	var out bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), barrier.Variable+"="+dir, "GORACE=atexit_sleep_ms=0"), &out, os.Stderr
	must(t, cmd.Start())
	return func(want string) {
		t.Helper()
		if must(t, cmd.Wait()); out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}

func TestAcrossProcesses(t *testing.T) {
	dir := t.TempDir()
	b, err := barrier.ArmIn(dir, "a point é")
	must(t, err)
	wantUnreached(t, b)
	wantHeld := startIn(t, dir, exec.Command(self(t)))
	must(t, b.Wait(t.Context()))
	startIn(t, dir, exec.Command(self(t)))("released: false") // a later arrival passes
	must(t, b.Release())
	wantHeld("released: true")
}

func TestRemovedDirectoryLetsGo(t *testing.T) {
	dir := t.TempDir()
	b, err := barrier.ArmIn(dir, "a point é")
	must(t, err)
	want := startIn(t, dir, exec.Command(self(t)))
	must(t, b.Wait(t.Context()))
	must(t, os.RemoveAll(dir))
	want("released: false")
	must(t, b.Release())
}

func TestArmInRefuses(t *testing.T) {
	dir := t.TempDir()
	b, err := barrier.ArmIn(dir, "used")
	must(t, errors.Join(err, b.Release()))
	for _, name := range []string{"used", "", ".", "../up", "a/b", `a\b`} {
		if _, err := barrier.ArmIn(dir, name); err == nil {
			t.Errorf("armed %q", name)
		}
	}
	if _, err := barrier.ArmIn(filepath.Join(dir, "missing"), "name"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
