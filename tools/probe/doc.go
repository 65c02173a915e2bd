// Probe runs a command, and names whatever writes into a temporary directory
// while that is being removed. It makes the failure happen in that one run.
//
//	probe go test ./...
//
// "probe --help" lists the flags, and docs/probe.md in the repository is the manual.
package main
