package main

import (
	"fmt"

	"github.com/afterclose/afterclose/stress/cli"
	"github.com/afterclose/afterclose/tools/probe/internal/completion"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
	"github.com/afterclose/afterclose/tools/probe/internal/rm"
	"github.com/afterclose/afterclose/tools/probe/internal/shake"
	"github.com/afterclose/afterclose/tools/probe/internal/why"
)

var subcommands = []completion.Command{
	{Name: "why", Meaning: "find the pause that makes a flaky Go test fail", Runs: true, Flags: why.Flags},
	{Name: "shake", Meaning: "find the Go tests that will flake", Runs: true, Flags: shake.Flags},
	{Name: "stress", Meaning: "run a command many times under load", Runs: true, Flags: cli.Flags},
	{Name: "rm", Meaning: "remove directories, and explain a failure", Flags: rm.Flags},
	{Name: "report", Meaning: "merge, compare and render saved reports", Flags: report.Flags},
}

// complete answers a shell's completion script.
func complete(words []string) (status int, err error) {
	fmt.Print(completion.Complete(words, new(options).flags(), subcommands))
	return 0, nil
}
