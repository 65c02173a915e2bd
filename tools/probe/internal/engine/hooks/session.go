package hooks

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/inject"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/agent"
)

// A Session is the folder that one run's engines share with the probe.
type Session struct {
	dir    *scratch.Dir
	config agent.Config
}

// Open makes a Session. With assist, the engines leave files to the syscall engine.
func Open(config engine.Config, assist bool) (*Session, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	s := &Session{dir: dir, config: agent.Config{
		Dir: dir.Path, Limits: config.Limits, Assist: assist, Only: config.Only, Journal: config.Journal,
		Patience: config.Patience, Keep: config.Keep, Census: int(config.Census),
		IgnorePaths: config.Ignore.PathGlobs(), IgnoreFunctions: config.Ignore.Functions,
	}}
	err = os.WriteFile(filepath.Join(dir.Path, inject.CompiledFile), nil, 0o600)
	if err == nil {
		err = s.config.Write()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot configure the hooks: %w", err)
	}
	return s, nil
}

// Close removes the folder.
func (s *Session) Close() {
	_ = s.dir.Remove() // a test that outlives the probe may be saving there
}

// Prepare returns the command with which Go's tests get the hooks. A go test is given a
// flag. Any other command is given GOFLAGS, for the go commands that it may run.
func (s *Session) Prepare(command engine.Command) (engine.Command, error) {
	self, err := os.Executable()
	if err != nil {
		return command, fmt.Errorf("cannot find the probe's own executable: %w", err)
	}
	command.Env = gocmd.Setenv(command.Env, agent.Variable, s.config.Dir)
	if command.TestBinary {
		return command, nil // it has the hooks already, or never will
	}
	program, err := inject.Program(self, s.config.Dir)
	if err != nil {
		return command, fmt.Errorf("cannot copy the probe for the go command to run: %w", err)
	}
	wrap := func(own []string) []string { return inject.Command(program, own) }
	if command.GoTest != nil {
		command.Args, err = command.GoTest.WithToolexec(command.Env, wrap)
	} else {
		command.Env, err = gocmd.EnvWithToolexec(command.Env, wrap)
	}
	return command, err
}

// Compiled returns how many packages have been compiled so far, and whether any
// is of the standard library, which shows that Go's cache did not have the hooks.
func (s *Session) Compiled() (packages int, first bool) {
	marks, _ := os.ReadFile(filepath.Join(s.config.Dir, inject.CompiledFile)) // without it there is no progress to show
	return len(marks), bytes.IndexByte(marks, 's') >= 0
}
