// Package cause names the code that is behind a finding, with nothing that changes from one
// run, machine or build to the next. Findings are merged by these names, and baselines hold them.
package cause

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// Culprit names what made a finding, without the secrets of an environment or of the
// finding's own command lines.
//
// Users have these names checked in. To change how one is spelt takes a new version of the baseline's format.
func Culprit(f finding.Finding, environ []string) string {
	switch {
	case f.Kind == finding.Leak && f.Op != finding.LeakedGoroutine:
		return f.Op + " " + call(f.Stack)
	case f.Kind == finding.Leak && len(f.Stack) == 0: // it has yet to start
		return call(slices.Concat(f.ArmedAt, f.StartedBy, []finding.Frame{{}}))
	case len(f.Stack) == 0, f.Kind == finding.Survivor, f.Writer == finding.Child:
		return process(f, environ)
	case f.Kind == finding.OpenFile, f.Writer == finding.Self:
		return call(f.Stack)
	}
	return goroutine(f.Culprit)
}

// Key is equal for the findings of one build that a single change would fix.
func Key(f finding.Finding) string {
	key := Culprit(f, nil)
	if f.Language != "" && len(f.ArmedAt)+len(f.StartedBy) > 0 && f.Writer != finding.Child {
		key = "" // the rest of such a stack depends on which of its steps was caught
	}
	if frames := own(f.FramesToChange()); len(frames) > 0 && !strings.HasPrefix(frames[0].Function, "cmd/go/") {
		key += fmt.Sprint(" ", frames[0].File, ":", frames[0].Line)
	}
	return key
}

// launcher matches the usual names of a helper that runs any function in a goroutine, such
// as a project's own errgroup. An entry for its literal would cover all that it starts.
var launcher = regexp.MustCompile(`(?i)(^|\.)(go|trygo|safego|gosafe|gofunc)$`)

// goroutine names one by its outermost function, which all of its writes share.
func goroutine(c finding.Culprit) string {
	stack := own(c.Stack)
	body := stack[len(stack)-1]
	if holder, _ := enclosing(body.Function); len(stack) > 1 && launcher.MatchString(holder) {
		body = stack[len(stack)-2]
	}
	switch {
	case len(c.ArmedAt) > 0:
		return relate(body, "armed by", own(c.ArmedAt)[0])
	case len(c.StartedBy) > 0:
		return relate(body, "started by", own(c.StartedBy)[0])
	}
	return function(body)
}

// call names the place of a call. Helpers serve many callers, so the caller counts too,
// unless it is a test: the same fault shows in each test that reaches it.
func call(stack []finding.Frame) string {
	stack = own(stack)
	if len(stack) == 1 || strings.HasSuffix(stack[1].File, "_test.go") {
		return function(stack[0])
	}
	return relate(stack[0], "called by", stack[1])
}

// relate joins the names of two functions. A literal that lies in the second is named after it.
func relate(first finding.Frame, relation string, second finding.Frame) string {
	name := function(first)
	other := function(second)
	holder, isLiteral := enclosing(first.Function)
	if isLiteral && first.File == second.File && strings.HasSuffix(other, "."+holder) {
		name = other + ".func"
	}
	return name + " " + relation + " " + other
}

// function returns a frame's function, without the numbers that the compiler gives.
//
// A literal gets its file in place of a package. Once cache.New is inlined, the compiler
// calls its literal "other.Caller.New.func3", after each caller and that caller's package.
func function(f finding.Frame) string {
	if nameless.MatchString(f.Function) {
		return f.Function + "@" + fingerprint(f)
	}
	if holder, isLiteral := enclosing(f.Function); isLiteral {
		return base(f.File) + ":" + holder + ".func"
	}
	return strings.ReplaceAll(f.Function, "[...]", "")
}

// nameless matches what stands for a function with no name outside Go. A file of tests may have hundreds.
var nameless = regexp.MustCompile(`\.(<anonymous>|<lambda>|<module>|@test)$`)

// fingerprint stands for the text of a frame's line, which stays the same when that line moves.
func fingerprint(f finding.Frame) string {
	source, _ := os.ReadFile(f.File) // without it, all of the file's lines are alike
	lines := strings.Split(string(source), "\n")
	text := strings.Join(strings.Fields(lines[min(max(f.Line, 1), len(lines))-1]), " ")
	return fmt.Sprintf("%.3x", sha256.Sum256([]byte(text)))
}

// numbered matches the end of the name of a literal, a wrapper, a loop's body or an init function.
var numbered = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+|-range\d+)+$`)

// enclosing returns the function in whose text a literal stands, such as "New" or "(*Cache).arm".
func enclosing(name string) (holder string, isLiteral bool) {
	name = finding.ShortName(strings.ReplaceAll(name, "[...]", ""))
	if !numbered.MatchString(name) {
		return "", false
	}
	parts := strings.Split(numbered.ReplaceAllString(name, ""), ".")
	last := len(parts) - 1
	if last > 0 && strings.HasPrefix(parts[last-1], "(") {
		return parts[last-1] + "." + parts[last], true
	}
	return parts[last], true
}

// own returns the frames outside dependencies, or all of them if there are none.
func own(stack []finding.Frame) []finding.Frame {
	frames := slices.DeleteFunc(slices.Clone(stack), inDependency)
	if len(frames) == 0 {
		return stack
	}
	return frames
}

// fetched matches a file in the module cache, with or without -trimpath, or in one of Bazel's repositories.
var fetched = regexp.MustCompile(`@v\d+\.\d+\.\d+[^/]*/|^external/`)

func inDependency(f finding.Frame) bool {
	// The import path must follow, since a whole checkout can lie in a folder called vendor.
	host, _, _ := strings.Cut(f.Function, "/")
	return fetched.MatchString(f.File) || f.InPackages() || strings.Contains("/"+f.File, "/vendor/"+host+"/")
}

// process names a culprit that is no goroutine of the test.
func process(f finding.Finding, environ []string) string {
	family := append([]finding.Process{f.Process}, f.Ancestry...)
	var commands [][]string
	for _, p := range family {
		commands = append(commands, p.Command)
	}
	masker := secret.New(environ, commands...)
	if program(f.Process) == "" {
		return "unknown process at " + steady(masker.Text(f.Path))
	}
	culprit := responsible(family, f.Test != "")
	name := steady(masker.Text(program(culprit)))
	if spawnedByUser(culprit) {
		return name + " spawned by " + function(own(culprit.SpawnedAt)[0])
	}
	return name
}

// responsible chooses among a process and its ancestors, so that it does not matter which
// of a script's commands was caught.
func responsible(family []finding.Process, inGoTest bool) finding.Process {
	// Outside a Go test, the nearest Go code may be a task runner's, which starts everything.
	spawned := slices.IndexFunc(family, func(p finding.Process) bool { return len(p.SpawnedAt) > 0 })
	if inGoTest && spawned >= 0 && spawnedByUser(family[spawned]) {
		return family[spawned]
	}
	for _, p := range family {
		switch steady(program(p)) {
		case "", "cp", "install", "ln", "mkdir", "mkfifo", "mktemp", "mv", "tee", "touch":
		default:
			return p
		}
	}
	return family[0]
}

// spawnedByUser is false for a test binary, which the go command starts.
func spawnedByUser(p finding.Process) bool {
	return len(p.SpawnedAt) > 0 && !slices.ContainsFunc(p.SpawnedAt, func(f finding.Frame) bool {
		return strings.HasPrefix(f.Function, "cmd/go/")
	})
}

func program(p finding.Process) string {
	if len(p.Command) == 0 {
		return p.Script
	}
	return cmp.Or(p.Script, p.Command[0])
}

// random matches a pid, and what os.CreateTemp and mktemp put in a name.
var random = regexp.MustCompile(`^tmp\.[[:alnum:]]{8,}|\d{4,}`)

// steady returns what stays the same in the path of a file.
func steady(file string) string {
	return random.ReplaceAllString(strings.TrimSuffix(base(file), ".exe"), "*")
}

func base(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }
