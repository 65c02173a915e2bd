package gocmd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A Command is a go test command line, taken apart.
type Command struct {
	head     []string // up to "test", and any -C, which must come first
	flags    []flag
	packages []string
	tail     []string // for the test binary
}

type flag struct {
	name, value string
	words       []string // as they were typed
}

// The flags of "go help test", "go help testflag" and "go help build".
const (
	switches = "a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race" +
		" short trimpath v work x"
	valued = "C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode coverpkg" +
		" coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list" +
		" memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo" +
		" pkgdir run shuffle skip tags timeout toolexec trace vet"
)

// FileFlags are the flags that make go test write a file, which a second run would overwrite.
const FileFlags = "blockprofile coverprofile cpuprofile memprofile mutexprofile o trace"

// among reports whether a name is in a list with spaces between its names.
func among(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// Parse returns nil if args is not a go test.
func Parse(args []string) *Command {
	if strings.TrimSuffix(filepath.Base(args[0]), ".exe") != "go" {
		return nil
	}
	return parse(args)
}

// parse is Parse for a program that is known to be the go command, whatever its name.
func parse(args []string) *Command {
	n := afterChdir(args, 1)
	if n >= len(args) || args[n] != "test" {
		return nil
	}
	n = afterChdir(args, n+1)
	c := &Command{head: args[:n]}
	listEnded := false // no further word can be a package
	for rest := args[n:]; len(rest) > 0; {
		word := rest[0]
		isFlag := strings.HasPrefix(word, "-")
		if word == "-args" || word == "--args" || word == "--" || (listEnded && !isFlag) {
			c.tail = rest
			break
		}
		if !isFlag {
			c.packages = append(c.packages, word)
			rest = rest[1:]
			continue
		}
		f, known := readFlag(rest)
		c.flags = append(c.flags, f)
		rest = rest[len(f.words):]
		listEnded = listEnded || !known || c.packages != nil
	}
	return c
}

func afterChdir(args []string, i int) int {
	if i < len(args) && strings.HasPrefix(args[i], "-") {
		if f, _ := readFlag(args[i:]); f.name == "C" {
			return i + len(f.words)
		}
	}
	return i
}

// readFlag takes a word that follows an unknown flag to be its value, as the go command does.
func readFlag(words []string) (f flag, known bool) {
	name, value, joined := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
	f = flag{strings.TrimPrefix(name, "test."), value, words[:1]}
	known = among(switches, f.name) || among(valued, f.name)
	if joined || len(words) == 1 {
		return f, known
	}
	if among(valued, f.name) || (!known && !strings.HasPrefix(words[1], "-")) {
		f.value = words[1]
		f.words = words[:2]
	}
	return f, known
}

// find returns the last flag that has one of the names, since that is the one that counts.
func find(flags []flag, names string) (flag, bool) {
	for _, f := range slices.Backward(flags) {
		if among(names, f.name) {
			return f, true
		}
	}
	return flag{}, false
}

// Flag looks for a flag with one of the names, which have spaces between them. It
// returns the name as it was typed, such as "--test.cpu", or "" if there is none.
func (c *Command) Flag(names string) (typed, value string) {
	f, ok := find(c.flags, names)
	if !ok {
		return "", ""
	}
	typed, _, _ = strings.Cut(f.words[0], "=")
	return typed, f.value
}

// Replace returns the command without the named flags, and with others that come
// first, so that those which the user typed win.
func (c *Command) Replace(names string, with ...string) []string {
	args := slices.Concat(c.head, with, c.packages)
	for _, f := range c.flags {
		if !among(names, f.name) {
			args = append(args, f.words...)
		}
	}
	// The flag that kept this word from being a package may have gone.
	if len(c.tail) > 0 && !strings.HasPrefix(c.tail[0], "-") {
		args = append(args, "-args")
	}
	return append(args, c.tail...)
}

// RunsTests reports whether the command does more than build or list them.
func (c *Command) RunsTests() bool {
	_, found := find(c.flags, "c n list h help")
	return !found
}

// Only returns the command that runs one test of one package, once,
// and saves nothing. If pkg is "", the packages stay as they were.
func (c *Command) Only(pkg, test string) []string {
	only := *c
	if pkg != "" {
		only.packages = []string{pkg}
	}
	return only.Replace(firstRunFlags+" run", "-count=1", "-run="+Pattern(test))
}

// Pattern returns what -run takes to select just one test or subtest.
func Pattern(test string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
}

// Setting returns the value that a flag has on the command line, or else in the GOFLAGS of env.
func (c *Command) Setting(env []string, name string) string {
	saved, _ := splitWords(Getenv(env, "GOFLAGS")) // the go command says what is wrong with them
	f, _ := find(append(flagsIn(saved), c.flags...), name)
	return f.value
}

// Wrapper returns the words that -exec puts before a test binary.
func (c *Command) Wrapper(env []string) []string {
	words, _ := splitWords(c.Setting(env, "exec")) // as in Setting
	return words
}

// Foreign reports whether the go command builds for another system, whose tests run under an emulator.
func Foreign() bool {
	return cmp.Or(os.Getenv("GOOS"), runtime.GOOS) != runtime.GOOS
}

// firstRunFlags are those that a further run goes without: they save something, or run more or less than the tests.
const firstRunFlags = FileFlags + " artifacts bench count failfast fuzz gocoverdir json outputdir testlogfile"

// Again returns the command that runs the tests of one of its packages once
// more, and saves nothing. If pkg is "", the packages stay as they were.
func (c *Command) Again(pkg string) []string {
	again := *c
	if pkg != "" {
		again.packages = []string{pkg}
	}
	again.tail = withoutFirstRunFlags(c.tail)
	return again.Replace(firstRunFlags+" vet", "-count=1", "-vet=off")
}

// BinaryAgain is Again for the command line of a compiled test.
func BinaryAgain(args []string) []string {
	return append(args[:1:1], withoutFirstRunFlags(args[1:])...)
}

// withoutFirstRunFlags takes the words that a test binary gets, where those flags begin with "test.".
func withoutFirstRunFlags(words []string) (kept []string) {
	for len(words) > 0 {
		f := flag{words: words[:1]}
		if strings.HasPrefix(words[0], "-test.") || strings.HasPrefix(words[0], "--test.") {
			f, _ = readFlag(words)
		}
		if !among(firstRunFlags, f.name) {
			kept = append(kept, f.words...)
		}
		words = words[len(f.words):]
	}
	return kept
}

// WithToolexec returns the command with another -toolexec. Wrap makes its words
// from those of the user's own, which may be in the GOFLAGS of env.
func (c *Command) WithToolexec(env []string, wrap func(own []string) []string) ([]string, error) {
	saved, err := splitWords(Getenv(env, "GOFLAGS"))
	if err != nil {
		return nil, fmt.Errorf("GOFLAGS: %w", err)
	}
	word, err := toolexecFlag(append(flagsIn(saved), c.flags...), wrap)
	return c.Replace("toolexec", word), err
}

// EnvWithToolexec is WithToolexec for each go command that runs in env.
func EnvWithToolexec(env []string, wrap func(own []string) []string) ([]string, error) {
	saved, err := splitWords(Getenv(env, "GOFLAGS"))
	if err != nil {
		return nil, fmt.Errorf("GOFLAGS: %w", err)
	}
	word, err := toolexecFlag(flagsIn(saved), wrap)
	if err != nil {
		return nil, err
	}
	flags, err := JoinWords(append(saved, word))
	return Setenv(env, "GOFLAGS", flags), err
}

// WithCompilerFlag returns the command with one more compiler flag for the packages that it names, and for
// those that fit the patterns, but not for the standard library. The last -gcflags that fits a package
// is the only one that counts, so each of the user's own gets the flag too.
func (c *Command) WithCompilerFlag(env []string, added string, patterns []string) []string {
	flags := []string{"-gcflags=" + added}
	for _, pattern := range patterns {
		flags = append(flags, "-gcflags="+pattern+"="+added)
	}
	flags = append(flags, "-gcflags=std=")
	saved, _ := splitWords(Getenv(env, "GOFLAGS")) // as in Setting
	for _, f := range append(flagsIn(saved), c.flags...) {
		if f.name == "gcflags" {
			flags = append(flags, "-gcflags="+f.value+" "+added)
		}
	}
	return c.Replace("gcflags", flags...)
}

// Packages returns the patterns that the command names.
func (c *Command) Packages() []string { return c.packages }

// ChangesDir reports whether the command has a -C.
func (c *Command) ChangesDir() bool { return len(c.head) > len([]string{"go", "test"}) }

// List returns the go list that sees packages as the command does. The arguments are list's own.
func (c *Command) List(args ...string) []string {
	list := slices.Clone(c.head)
	list[afterChdir(list, 1)] = "list"
	for _, f := range c.flags {
		if among("asan mod modfile msan overlay race tags", f.name) {
			list = append(list, f.words...)
		}
	}
	return append(list, args...)
}

// flagsIn reads words of which each is a whole flag or none, as those of GOFLAGS are.
func flagsIn(words []string) (flags []flag) {
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			f, _ := readFlag([]string{word})
			flags = append(flags, f)
		}
	}
	return flags
}

func toolexecFlag(flags []flag, wrap func(own []string) []string) (string, error) {
	own, _ := find(flags, "toolexec")
	words, err := splitWords(own.value)
	if err != nil {
		return "", fmt.Errorf("-toolexec: %w", err)
	}
	value, err := JoinWords(wrap(words))
	return "-toolexec=" + value, err
}
