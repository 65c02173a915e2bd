// This program checks the probe against real runners of other languages. ci/language-test runs it.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

var (
	fixtures = flag.String("fixtures", "", "the folder testdata")
	modules  = flag.String("modules", "", "a node_modules with the runners")
	pattern  = flag.String("run", "", "run only the checks that match")
)

// A check is a run of the probe in a copy of one folder of fixtures.
type check struct {
	name, folder string
	env          []string // in which HERE stands for the copy
	before       string   // a command for the shell, which must pass
	args         string   // the probe's, for the shell
	judge        func(r *run) error
}

// A run is how that went.
type run struct {
	dir    string
	env    []string
	status int
	output string
	report report
}

// sideBySide checks share the processors. They mostly wait.
const sideBySide = 4

func main() {
	flag.Parse()
	var failed sync.Map
	var running sync.WaitGroup
	turns := make(chan struct{}, sideBySide)
	for _, c := range checks() {
		if !regexp.MustCompile(*pattern).MatchString(c.name) {
			continue
		}
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			start := time.Now()
			if err := c.try(); err != nil {
				failed.Store(c.name, true)
				fmt.Printf("--- FAIL: %s\n    %s\n", c.name, strings.ReplaceAll(err.Error(), "\n", "\n    "))
				return
			}
			fmt.Printf("--- PASS: %s (%.1fs)\n", c.name, time.Since(start).Seconds())
		})
	}
	running.Wait()
	for range failed.Range {
		os.Exit(1)
	}
}

func (c check) try() error {
	top, err := os.MkdirTemp("", "languages")
	if err != nil {
		return err
	}
	defer os.RemoveAll(top) //nolint:errcheck // the verdict does not depend on it
	r := &run{dir: filepath.Join(top, "pro jé")}
	// As on macOS, the temporary directory is behind a link.
	temp := filepath.Join(top, "link")
	err = errors.Join(
		os.CopyFS(r.dir, os.DirFS(filepath.Join(*fixtures, c.folder))),
		os.Symlink(*modules, filepath.Join(r.dir, "node_modules")),
		os.Mkdir(filepath.Join(top, "tmp"), 0o700),
		os.Symlink("tmp", temp),
	)
	if err != nil {
		return err
	}
	r.env = append(os.Environ(), "TMPDIR="+temp, "XDG_CACHE_HOME="+filepath.Join(top, "ca che"))
	for _, entry := range c.env {
		r.env = append(r.env, strings.ReplaceAll(entry, "HERE", r.dir))
	}
	if c.before != "" && r.shell(c.before) != 0 {
		return fmt.Errorf("%s failed:\n%s", c.before, r.output)
	}
	r.status = r.shell("probe " + strings.Replace(c.args, "JSON", "--json ../report.json", 1))
	text, err := os.ReadFile(filepath.Join(top, "report.json"))
	if err == nil {
		err = json.Unmarshal(text, &r.report)
	}
	if err == nil {
		err = c.judge(r)
	}
	if err != nil {
		return fmt.Errorf("%w\nstatus %d\n%s", err, r.status, r.output)
	}
	return nil
}

// shell runs a command, adds to the run's output, and returns its exit status.
func (r *run) shell(command string) int {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = r.dir
	cmd.Env = r.env
	output, err := cmd.CombinedOutput()
	r.output += fmt.Sprintf("$ %s\n%s", command, output)
	if cmd.ProcessState == nil {
		r.output += err.Error()
	}
	return cmd.ProcessState.ExitCode()
}
