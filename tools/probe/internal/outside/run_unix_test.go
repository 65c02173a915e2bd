//go:build linux || darwin

package outside

import (
	"os"
	"syscall"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/proctable"
	"github.com/afterclose/afterclose/tools/probe/internal/watch"
)

func TestForwardedSignal(t *testing.T) {
	s := newStage(t)
	signals := make(chan watch.Signal)
	s.config.Signals = signals
	command := s.run()
	if group, err := syscall.Getpgid(command.PID); group != syscall.Getpgrp() {
		t.Errorf("the command is in process group %d (%v), want the probe's", group, err)
	}
	// It is not marked final, so the doubt comes from how the command ended.
	signals <- watch.Signal{Signal: syscall.SIGTERM, Forward: true}
	r := <-s.result
	if says(t, r.Doubts, "cut short (terminated)"); r.Status != 143 {
		t.Errorf("status %d, want 143", r.Status)
	}
}

func TestTemporaryDirectoryReplaced(t *testing.T) {
	s := newStage(t)
	command := s.run()
	command.do("remove", "")
	command.do("write", "file")
	command.exit(0)
	says(t, (<-s.result).Doubts, "the command removed it")
}

func TestEndSparesALaterProcess(t *testing.T) {
	s := newStage(t)
	command := s.run()
	p, _ := proctable.LookUp(command.PID)
	if (marked{}).end(identity{p.PID, p.Started - 1}, true) || p.Parent != os.Getpid() {
		t.Errorf("signalled %+v, or misread it", p)
	}
	command.exit(0)
	<-s.result
}
