package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/afterclose/afterclose/quiesce/support/scratch"
	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/engine/hidden"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/stresslink"
)

// hiddenArgument makes the probe carry out one hidden run. That takes a process of its
// own, because an engine waits for all of a process's children. The order comes on standard
// input, and the run ends if that is closed. The report leaves on standard output.
const hiddenArgument = "** hidden run **"

type hiddenRequest struct {
	hidden.Order
	Engine, Trap string
	Ignore       finding.Ignore
}

type hiddenAnswer struct {
	Report *finding.Report
	Error  string
}

// runHidden has another probe carry out an order.
func (o *options) runHidden(ctx context.Context, order hidden.Order) (*finding.Report, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer dir.Remove() //nolint:errcheck // the next run tries again
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, self, hiddenArgument)
	cmd.Env = hiddenEnv(dir.Path)
	cmd.Stdout = &output
	if kept := order.Kept; kept != nil {
		cmd.Dir = kept.Dir
		cmd.Env = gocmd.Setenv(gocmd.Setenv(cmd.Env, "PWD", kept.Dir), "PATH", kept.Path)
	}
	input, err := cmd.StdinPipe()
	cmd.Cancel = func() error { return input.Close() } // it then ends all that it has started
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	// If it cannot take the order, it has ended, and its answer is missing.
	_ = gob.NewEncoder(input).Encode(hiddenRequest{order, o.engine, o.trap, o.ignore})
	_ = cmd.Wait() // the answer says how it went
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var answer hiddenAnswer
	if err := gob.NewDecoder(&output).Decode(&answer); err != nil {
		return nil, fmt.Errorf("the hidden run gave no report: %v", cmd.ProcessState)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Report, nil
}

// hiddenEnv gives a hidden run a temporary directory, since a forced removal leaves
// files behind, and no place to put results.
func hiddenEnv(temp string) []string {
	results := []string{
		"XML_OUTPUT_FILE", "COVERAGE_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE", "TEST_SHARD_STATUS_FILE", "GOCOVERDIR",
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(results, name) || name == stresslink.Variable
	})
	env = gocmd.Setenv(env, "TMPDIR", temp)
	// npm would remove its older logs, and note the time of its last look for an update.
	env = gocmd.Setenv(gocmd.Setenv(env, "npm_config_logs_dir", temp), "npm_config_update_notifier", "false")
	for _, name := range []string{"TMP", "TEMP", "GOTMPDIR", "TEST_TMPDIR", "TEST_UNDECLARED_OUTPUTS_DIR"} {
		if os.Getenv(name) != "" {
			env = gocmd.Setenv(env, name, temp)
		}
	}
	return env
}

// serveHidden is the other probe's main function.
func serveHidden() error {
	input, output := os.Stdin, os.Stdout
	var request hiddenRequest
	if err := gob.NewDecoder(input).Decode(&request); err != nil {
		return err
	}
	nothing, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	os.Stdin, os.Stdout, os.Stderr = nothing, nothing, nothing
	catchSignals() // the first probe hears of Ctrl-C too, and decides

	signals := make(chan engine.Signal, 2) // one for each way to end
	end := func() { signals <- engine.Signal{Signal: os.Kill, Forward: true, Final: true} }
	timeout := time.AfterFunc(request.Limit, end)
	go func() {
		_, _ = io.Copy(io.Discard, input) // however it ends, the first probe wants no more
		end()
	}()
	var answer hiddenAnswer
	answer.Report, err = request.carryOut(signals)
	if !timeout.Stop() {
		err = fmt.Errorf("a hidden run had not ended after %v", request.Limit.Round(time.Second))
	}
	if err != nil {
		answer.Error = err.Error()
	}
	return gob.NewEncoder(output).Encode(answer)
}

func (request hiddenRequest) carryOut(signals <-chan engine.Signal) (*finding.Report, error) {
	path, _, err := cmdline.LookPath(request.Args[0])
	if err != nil {
		return nil, err
	}
	config := engine.Config{
		Command: newCommand(path, request.Args), Limits: request.Limits, Ignore: request.Ignore,
		Only: request.Only, Picked: request.Picked, Patience: request.Patience, Journal: request.Journal,
		KillSurvivors: true, Signals: signals, Census: request.Census,
	}
	config.TestBinary = config.TestBinary || request.Kept != nil // it may come after a wrapper
	o := options{engine: request.Engine, trap: request.Trap}
	r, err := o.oneRun(config, request.Traps, nil).Run(config)
	if r == nil {
		return nil, err
	}
	for _, f := range r.Findings {
		// The test asked for this removal, and only the probe kept it from happening.
		if f.Leftover != "" {
			err = errors.Join(err, scratch.RemoveAll(f.Leftover))
		}
	}
	return r, err
}
