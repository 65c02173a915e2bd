//go:build !(linux || darwin || windows)

package proctable

import "errors"

// List is not supported here.
func List() ([]Process, error) { return nil, errors.ErrUnsupported }

// Command is not supported here.
func Command(int) []string { return nil }
