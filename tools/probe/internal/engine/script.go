package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Script returns the file that an interpreter runs, or "". Dir is its working directory.
// If that is not known, the first operand is taken on trust.
func Script(args []string, dir string) string {
	shell := false
	switch strings.TrimRight(Program(args), "0123456789.") {
	case "sh", "bash", "dash", "ash", "ksh", "zsh", "fish":
		shell = true
	case "node", "nodejs", "deno", "bun", "python", "perl", "ruby", "php":
	default:
		return ""
	}
	for _, arg := range args[1:] {
		// What follows these is a module or a program's text, and then its arguments.
		shortFlags := len(arg) > 1 && arg[0] == '-' && arg[1] != '-'
		if shortFlags && strings.HasSuffix(arg, "c") {
			break
		}
		if !shell && slices.Contains([]string{"-m", "-e", "--eval"}, arg) {
			break
		}
		if dir == "" && !strings.HasPrefix(arg, "-") {
			return arg
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(dir, arg)
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			return arg
		}
	}
	return ""
}

// IsInterpreter reports whether a command is Node, Bun or Python, which have helpers.
func IsInterpreter(args []string) bool {
	return slices.Contains([]string{"node", "nodejs", "bun", "python"}, strings.TrimRight(Program(args), "0123456789."))
}
