package report

import (
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Safe returns text as it is if a terminal shows it faithfully, and otherwise
// as a quoted Go string.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}

// CommandLine shows a command on one line of moderate length.
func CommandLine(args []string) string {
	const most = 160
	words := make([]string, len(args))
	for i, arg := range args {
		if i == 0 && filepath.IsAbs(arg) {
			arg = filepath.Base(arg)
		}
		if words[i] = Safe(arg); words[i] == arg && (arg == "" || strings.ContainsAny(arg, ` "`)) {
			words[i] = strconv.Quote(arg)
		}
	}
	if line := []rune(strings.Join(words, " ")); len(line) > most {
		return string(line[:most]) + "…"
	}
	return strings.Join(words, " ")
}

// below returns file relative to dir if it lies there, and otherwise unchanged.
func below(dir, file string) string {
	if rel, err := filepath.Rel(dir, file); err == nil && dir != "" && rel != "." && filepath.IsLocal(rel) {
		return rel
	}
	return file
}

// ShortName drops the package from a function's name.
func ShortName(function string) string {
	generic, _, _ := strings.Cut(function, "[") // type arguments may hold slashes
	if _, name, ok := strings.Cut(function[strings.LastIndexByte(generic, '/')+1:], "."); ok {
		return name
	}
	return function
}
