package unwaited

import (
	"os/exec"
	"testing"
)

func TestDeferredKill(t *testing.T) {
	cmd := Launch() // want `signalled at`
	defer cmd.Process.Kill()
}

func TestCleanupKill(t *testing.T) {
	cmd := Launch() // want `signalled at`
	t.Cleanup(func() { cmd.Process.Kill() })
}

func TestOnlyStarted(t *testing.T) {
	cmd := exec.Command("server")
	if err := cmd.Start(); err != nil { // want `never waited for`
		t.Fatal(err)
	}
}

func TestWaited(t *testing.T) {
	cmd := Launch()
	defer cmd.Process.Kill()
	if testing.Short() {
		t.Fatal("short")
	}
	cmd.Wait()
}

func TestExpectedToFail(t *testing.T) {
	if err := exec.Command("missing").Start(); err == nil {
		t.Error("started")
	}
}
