package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// An Outcome is what the engine saw in one process. It is saved as JSON, in a
// file of the configuration's folder whose name ends in OutcomeSuffix.
type Outcome struct {
	Process     *trace.Process
	Package     string // the import path of the one under test, if known
	RuntimeFile string // by which to know the standard library's frames
	Fault       string // why the engine failed, in which case nothing else is set
	Nested      bool   // a test started it
	Stopped     string // the file at which its guard ended it

	RanTests  bool
	Removals  int
	Races     []*policy.Race
	Hidden    []trace.Call
	Truncated bool
	OpenFiles []policy.OpenFile
	Uses      []*policy.LateUse
	Failures  []*Failure
	Origins   []*Origin
	Removers  []Remover
	Runs      []*Run
	Binary    *Binary
}

// OutcomeSuffix ends the name of each saved Outcome.
const OutcomeSuffix = ".outcome"

type saver struct {
	file  string
	found int           // how much there was at the last save
	next  time.Duration // no sooner than this
}

// saveSoon keeps what has been found from being lost with a process that is
// killed. It spends at most a fiftieth of the time on that.
func (e *Engine) saveSoon() {
	const share = 50
	found := e.machine.Races() + len(e.files.opens.found) + len(e.tests.lateUses) + len(e.tests.failures)
	if found != e.saver.found && e.now >= e.saver.next {
		e.save(nil)
		after := time.Duration(e.runtime.Now())
		e.saver.found = found
		e.saver.next = after + share*(after-e.now)
	}
}

func (e *Engine) quit() {
	e.apply(e.machine.Stop(e.now))
	e.noteSuspects(e.machine.Result().Suspects)
	e.dropBinary()
	e.save(e.tests.runs.all)
	e.stop()
}

// save is given the runs only at the end, since there may be very many.
func (e *Engine) save(runs []*Run) {
	result := e.machine.Result()
	o := &Outcome{
		Process: e.process, Package: e.tests.pkg, RuntimeFile: RuntimeFile(),
		Nested: e.config.Nested, Stopped: e.stoppedAt,
		RanTests: e.tests.ranAny, Removals: e.files.removals,
		Races: result.Races, Hidden: result.Hidden, Truncated: result.Truncated,
		Uses: e.tests.lateUses, Failures: e.tests.failures, Runs: runs, Binary: e.binary, Removers: e.files.removers,
	}
	for _, f := range e.files.opens.found {
		if f.Removal.Confirmed || f.Blocked {
			o.OpenFiles = append(o.OpenFiles, f)
		}
	}
	longest := map[*trace.Test]*policy.Delay{}
	for _, d := range result.Delays {
		if before := longest[d.Owner.Test]; before == nil || d.For > before.For {
			longest[d.Owner.Test] = d
		}
	}
	for _, f := range o.Failures {
		if longest[f.test] != nil {
			f.Delay = longest[f.test]
		}
	}
	for _, origin := range e.files.origins.bySite {
		o.Origins = append(o.Origins, origin)
	}
	e.saver.write(e.config.Dir, o)
}

func (s *saver) write(dir string, o *Outcome) { s.file = SaveJSON(dir, s.file, OutcomeSuffix, o) }

// SaveJSON replaces a file or, if that is "", makes one in dir, and returns its name. If it
// cannot, the probe has gone or the process has given up its rights, and there is nobody to tell.
func SaveJSON[T any](dir, file, suffix string, value *T) string {
	f, err := os.CreateTemp(dir, "")
	if err != nil {
		return file
	}
	if file == "" {
		file = filepath.Join(dir, filepath.Base(f.Name())+suffix)
	}
	_, err = f.Write(appendJSON(nil, reflect.ValueOf(value)))
	closeErr := f.Close()
	if err == nil && closeErr == nil {
		_ = os.Rename(f.Name(), file)
	}
	return file
}

// appendJSON stands in for package json, which package testing does not import.
// It knows the kinds that an Outcome and a census are made of.
func appendJSON(out []byte, v reflect.Value) []byte {
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		return append(out, "null"...)
	case v.Kind() == reflect.Pointer:
		return appendJSON(out, v.Elem())
	case v.Kind() == reflect.Struct:
		return append(appendFields(append(out, `{"":0`...), v), '}')
	case v.Kind() == reflect.Slice:
		out = append(out, '[')
		for i := range v.Len() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, v.Index(i))
		}
		return append(out, ']')
	case v.Kind() == reflect.String:
		out = append(out, '"')
		for _, b := range []byte(v.String()) {
			if b < ' ' || b == '"' || b == '\\' {
				out = fmt.Appendf(out, `\u%04x`, b)
			} else {
				out = append(out, b)
			}
		}
		return append(out, '"')
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(out, v.Bool())
	case v.CanInt():
		return strconv.AppendInt(out, v.Int(), 10)
	}
	return strconv.AppendUint(out, v.Uint(), 10)
}

// appendFields puts a comma before each field, which is why an object opens with an empty name.
func appendFields(out []byte, v reflect.Value) []byte {
	for i := range v.NumField() {
		switch field := v.Type().Field(i); {
		case field.Anonymous:
			out = appendFields(out, v.Field(i))
		case field.IsExported() && !v.Field(i).IsZero():
			out = appendJSON(append(out, `,"`+field.Name+`":`...), v.Field(i))
		}
	}
	return out
}
