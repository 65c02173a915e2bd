// Package serve is a subcommand, whose goroutines last as long as the program.
package serve

import "os"

func Run() { go func() { os.Remove("old") }() }
