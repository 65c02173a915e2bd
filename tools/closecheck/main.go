// Closecheck finds the missing Close, and the Close that does not wait, before
// any test runs.
//
//	closecheck ./...
//	go vet -vettool="$(which closecheck)" ./...
//
// "closecheck -help" lists the flags, and docs/closecheck.md in the repository is the manual.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/afterclose/afterclose/tools/closecheck/analyzer"
)

func main() {
	flag.BoolFunc("version", "print the version", func(string) error {
		fmt.Println("closecheck version", version())
		os.Exit(0)
		return nil
	})
	singlechecker.Main(analyzer.Analyzer)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
