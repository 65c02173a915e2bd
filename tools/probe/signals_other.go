//go:build !unix && !windows

package main

import "github.com/afterclose/afterclose/tools/probe/internal/watch"

// catchSignals catches none: no engine runs on this system.
func catchSignals() <-chan watch.Signal { return nil }
