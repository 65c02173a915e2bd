//go:build !linux && !darwin && !windows

package system

import "errors"

func ownFiles() (map[uintptr]string, error) { return nil, errors.ErrUnsupported }

// Processes is not supported here.
func Processes() ([]Process, error) { return nil, errors.ErrUnsupported }
