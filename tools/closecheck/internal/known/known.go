// Package known says what the standard library and quiesce do, and holds the
// names that a user adds.
//
// It goes by names and not by facts, because Bazel's nogo never analyses the
// standard library.
package known

import (
	"go/types"
	"slices"
	"strings"
)

// Quiesce is the import path of package quiesce.
const Quiesce = "github.com/afterclose/afterclose/quiesce"

// Name returns "path.Func" or "path.Type.Method". An external test package goes
// by the path of the package that it tests, since drivers disagree on its own.
func Name(fn *types.Func) string {
	if fn.Pkg() == nil {
		return fn.Name()
	}
	if recv := fn.Signature().Recv(); recv != nil {
		return TypeName(recv.Type()) + "." + fn.Name()
	}
	return path(fn.Pkg()) + "." + fn.Name()
}

// TypeName returns "path.Type" for a named type or a pointer to one, or else "".
func TypeName(t types.Type) string {
	named := Named(t)
	if named == nil || named.Pkg() == nil {
		return ""
	}
	return path(named.Pkg()) + "." + named.Name()
}

// Named returns the declaration of a named type or of a pointer's, or else nil.
func Named(t types.Type) *types.TypeName {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Origin().Obj()
	}
	return nil
}

func path(pkg *types.Package) string { return strings.TrimSuffix(pkg.Path(), "_test") }

// Standard reports whether a package is in the standard library. A path without
// a dot is not enough: small modules and Bazel's packages have those too.
func Standard(pkg *types.Package) bool {
	if pkg == nil {
		return true
	}
	root, _, _ := strings.Cut(path(pkg), "/")
	switch root {
	case "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug",
		"embed", "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal",
		"io", "iter", "log", "maps", "math", "mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime",
		"slices", "sort", "strconv", "strings", "structs", "sync", "syscall", "testing", "text", "time", "unicode",
		"unique", "unsafe", "vendor", "weak":
		return true
	}
	return false
}

// A Hold is a set of the kinds of thing that a value keeps until it is closed.
type Hold uint8

// The kinds of thing that can be held.
const (
	Descriptor Hold = 1 << iota // a file or socket by itself, which does nothing unasked
	Resource                    // anything else that only a close releases
	Goroutine                   // which may have other ways to end
	Process
)

// Opens returns what result i of the named function holds.
//
// Tickers, compressors and response bodies are left out: an unclosed one is
// collected, or has a checker of its own.
func Opens(name string, i int) Hold {
	if name == "os.Pipe" && i < 2 {
		return Descriptor
	}
	if i != 0 {
		return 0
	}
	switch name {
	case "os.Open", "os.Create", "os.OpenFile", "os.CreateTemp", "os.OpenRoot", "os.OpenInRoot", "io/ioutil.TempFile",
		"os.Root.Open", "os.Root.Create", "os.Root.OpenFile", "os.Root.OpenRoot", "archive/zip.OpenReader",
		"net.Listen", "net.ListenPacket", "net.ListenTCP", "net.ListenUDP", "net.ListenUnix", "net.ListenUnixgram",
		"net.ListenConfig.Listen", "net.ListenConfig.ListenPacket", "crypto/tls.Listen", "crypto/tls.Dial",
		"net.Dial", "net.DialTimeout", "net.DialTCP", "net.DialUDP", "net.DialUnix",
		"net.Dialer.Dial", "net.Dialer.DialContext":
		return Descriptor
	case "net/http/httptest.NewServer", "net/http/httptest.NewTLSServer", "net/http/httptest.NewUnstartedServer",
		"database/sql.Open", "database/sql.OpenDB", "net/rpc.Dial", "net/rpc.DialHTTP", Quiesce + ".New":
		return Resource
	case "os.StartProcess":
		return Process
	}
	return 0
}

// Writes reports whether the named function changes a file or a directory.
func Writes(name string) bool {
	for _, prefix := range []string{"os.Root.", "os.File.", "os.", "io/ioutil.", Quiesce + ".Dir.", Quiesce + ".File."} {
		if op, ok := strings.CutPrefix(name, prefix); ok {
			switch op {
			case "WriteFile", "Create", "CreateTemp", "OpenFile", "Mkdir", "MkdirAll", "MkdirTemp", "Rename", "Remove",
				"RemoveAll", "Link", "Symlink", "Truncate", "CopyFS", "Replace", "TempFile",
				"Write", "WriteAt", "WriteString", "ReadFrom":
				return true
			}
			return false
		}
	}
	return false
}

// Prints reports whether the named function writes to its first argument.
func Prints(name string) bool {
	switch name {
	case "fmt.Fprint", "fmt.Fprintf", "fmt.Fprintln", "io.Copy", "io.CopyN", "io.CopyBuffer", "io.WriteString",
		"encoding/binary.Write":
		return true
	}
	return false
}

// Logs reports whether a method of this name is a logger's way to write a line.
func Logs(method string) bool {
	level := strings.ToLower(method)
	for _, suffix := range []string{"context", "f", "w", "ln"} {
		level = strings.TrimSuffix(level, suffix)
	}
	return slices.Contains([]string{"debug", "info", "warn", "warning", "error", "log", "print", "msg"}, level)
}

// NamesLog reports whether a type or a variable of this name is a logger.
func NamesLog(name string) bool { return HasWord(name, "log", "logf", "logger", "logging") }

// Exits reports whether the named function ends the process or the goroutine.
func Exits(name string) bool {
	switch name {
	case "os.Exit", "syscall.Exit", "syscall.Exec", "runtime.Goexit":
		return true
	}
	return strings.HasPrefix(name, "log.") && HasWord(name, "fatal", "fatalf", "fatalln", "panic", "panicf", "panicln")
}

// IsProcess reports whether t is a command or a process, or points to one.
func IsProcess(t types.Type) bool {
	name := TypeName(t)
	return name == "os/exec.Cmd" || name == "os.Process"
}

// IsTest reports whether t is a test, a benchmark or a stand-in for one.
func IsTest(t types.Type) bool {
	named := Named(t)
	if named == nil {
		return false
	}
	if named.Name() == "TestingT" || Method(t, "Helper") != nil || Method(t, "FailNow") != nil {
		return true
	}
	// A helper may ask for no more than interface{ Cleanup(func()) }.
	cleanup := Method(t, "Cleanup")
	return cleanup != nil && types.IsInterface(t) && cleanup.Signature().Params().Len() == 1
}

// Method returns the method of an addressable t that has this name, or nil.
func Method(t types.Type, name string) *types.Func {
	if t == nil {
		return nil
	}
	var pkg *types.Package
	if named := Named(t); named != nil {
		pkg = named.Pkg()
	}
	found, _, _ := types.LookupFieldOrMethod(t, true, pkg, name)
	method, _ := found.(*types.Func)
	return method
}

// Ending reports whether a name sounds like the end of something. It is only
// ever a reason to stay silent.
func Ending(name string) bool {
	return HasWord(name, "close", "closed", "stop", "shutdown", "shut", "kill", "terminate", "cleanup", "clean", "destroy",
		"teardown", "tear", "release", "quit", "disconnect", "cancel", "finish", "dispose", "abort", "drain", "exit",
		"halt", "wait", "done", "end", "free", "commit", "rollback", "discard", "crash")
}

// HasWord reports whether a mixed-case name has one of these lower-case words.
func HasWord(name string, words ...string) bool {
	start := 0
	for i := 1; i <= len(name); i++ {
		if i < len(name) && continuesWord(name, i) {
			continue
		}
		word := strings.TrimLeft(name[start:i], "._")
		if slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) }) {
			return true
		}
		start = i
	}
	return false
}

// continuesWord reports whether name[i] is in the same word as the byte before it.
func continuesWord(name string, i int) bool {
	// In HTTPServer, the last of the capitals begins the next word.
	beforeLower := i+1 < len(name) && isLower(name[i+1])
	return isLower(name[i]) || (isUpper(name[i]) && isUpper(name[i-1]) && !beforeLower)
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
