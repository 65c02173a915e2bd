package unwaited

import (
	"errors"
	"os"
	"os/exec"
)

type killed struct{ cmd *exec.Cmd }

func newKilled() (*killed, error) {
	cmd := exec.Command("server")
	if err := cmd.Start(); err != nil { // want `this process is signalled at unwaited.go:20 and never waited for`
		return nil, err
	}
	return &killed{cmd}, nil
}

func (k *killed) Close() {
	k.cmd.Process.Kill() // at once
}

type signalled struct{ cmd *exec.Cmd }

func (s *signalled) Start() error {
	s.cmd = exec.Command("server")
	return s.cmd.Start() // want `signalled at`
}

func (s *signalled) Stop() { s.cmd.Process.Signal(os.Interrupt) }

func forgotten() error {
	return exec.Command("server").Start() // want `never waited for`
}

func killedOnError(ready bool) error {
	cmd := exec.Command("server")
	if err := cmd.Start(); err != nil { // want `not waited for on the path`
		return err
	}
	if !ready {
		cmd.Process.Kill()
		return errors.New("not ready")
	}
	return cmd.Wait()
}

type reaped struct{ cmd *exec.Cmd }

func (r *reaped) Start() error { r.cmd = exec.Command("server"); return r.cmd.Start() }
func (r *reaped) Stop()        { r.cmd.Process.Kill(); r.cmd.Wait() }

func reapedInBackground() {
	cmd := exec.Command("server")
	cmd.Start()
	go cmd.Wait()
	cmd.Process.Kill()
}

func released() {
	cmd := exec.Command("daemon")
	cmd.Start()
	cmd.Process.Release()
}

func callers(cmd *exec.Cmd) error { return cmd.Start() }

func Launch() *exec.Cmd {
	cmd := exec.Command("server")
	cmd.Start()
	return cmd
}

func killMayFail() error {
	cmd := exec.Command("x")
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := cmd.Process.Kill(); err != nil {
		return err
	}
	return cmd.Wait()
}
