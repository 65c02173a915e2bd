package main

import "github.com/afterclose/afterclose/tools/probe/internal/teardown"

// statusLeft is the exit status of a probe rm that has left something.
const statusLeft = 1

func rm(args []string) (status int, err error) {
	if err := returnToCaller(); err != nil {
		return statusFault, err
	}
	switch left, err := teardown.Main(args); {
	case err != nil:
		return statusFault, err
	case left:
		return statusLeft, nil
	}
	return 0, nil
}
