// Package system lists open files and processes, as far as each system tells.
package system

import (
	"errors"
	"os"
)

// A Process is another process that lives.
type Process struct {
	PID, Parent int
	Command     []string
	Paths       []string // its working directory and open files, where the system tells
	Temp        string   // its TMPDIR, on Linux
}

// Files returns what each of this process's descriptors refers to: an absolute
// path or, on Linux, a description such as "socket:[7]".
func Files() (map[uintptr]string, error) {
	// Some emulators answer with an empty list, so it has to show a known file.
	name, err := os.Executable()
	if err != nil {
		return nil, err
	}
	planted, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer planted.Close() //nolint:errcheck // not even read
	files, err := ownFiles()
	if err != nil {
		return nil, err
	}
	if files[planted.Fd()] == "" {
		return nil, errors.New("the system does not list them")
	}
	delete(files, planted.Fd())
	return files, nil
}
