package matrix

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/afterclose/afterclose/stress/internal/report"
)

// checkOutputs finds a wrong path before the runs, and empties no file.
func (r *runner) checkOutputs() error {
	if r.json != "" && filepath.Clean(r.json) == filepath.Clean(r.junit) && !isDir(r.json) {
		return errors.New("--json and --junit name the same file")
	}
	for extension, path := range map[string]*string{"json": &r.json, "xml": &r.junit} {
		if *path == "" {
			continue
		}
		f, err := os.OpenFile(*path, os.O_WRONLY|os.O_CREATE, 0o666)
		if isDir(*path) {
			f, err = os.CreateTemp(*path, "stress-*."+extension)
		}
		if err != nil {
			return fmt.Errorf("cannot save the results: %w", err)
		}
		*path, _ = f.Name(), f.Close() // nothing was written
	}
	if r.logs != "" {
		if err := makeWritable(r.logs); err != nil {
			return fmt.Errorf("cannot keep logs: %w", err)
		}
	}
	return nil
}

func makeWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(dir, "")
	if err != nil {
		return err
	}
	return os.Remove(trial)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (r *runner) save() error {
	var errs []error
	for path, encode := range map[string]func() ([]byte, error){r.json: r.results.JSON, r.junit: r.results.JUnit} {
		if path == "" {
			continue
		}
		data, err := encode()
		if err == nil {
			err = os.WriteFile(path, data, 0o666)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot save the results: %w", err))
		}
	}
	return errors.Join(errs...)
}

func (r *runner) saveLog(p report.Place, output []byte) (path string, err error) {
	if r.logs == "" {
		if r.logs, err = os.MkdirTemp("", "stress-logs-"); err != nil {
			return "", err
		}
	}
	f, err := os.CreateTemp(r.logs, fmt.Sprintf("%s-%d-*.log", p.Load, p.Procs))
	if err != nil {
		return "", err
	}
	_, err = f.Write(output)
	return f.Name(), errors.Join(err, f.Close())
}

func (r *runner) showLogs() {
	const most = 3
	for _, g := range r.results.Failures[:min(most, len(r.results.Failures))] {
		if log, err := os.ReadFile(g.First.Log); err == nil { // or else logErr says why
			fmt.Fprintf(r.Stderr, "The log of %s\n%s\n", report.Safe(g.Cause), report.SafeLines(string(log)))
		}
	}
	for _, g := range r.results.Failures {
		_, g.First.Log = filepath.Split(g.First.Log) // a sandbox's folder goes with it
	}
}
