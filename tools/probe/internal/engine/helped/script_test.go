package helped

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/engine"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/policy"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/trace"
)

// play concludes a run from a script of its events. Each has a kind and its fields, as in "write path=U/f test=2", and a
// millisecond passes with each. In a path, U is a directory with a random name and F one with a fixed name. The ids count from 1, and
// before the script come the start of process 1, the begin of the test "a" with id 2, and these sites:
//
//	3 in the code under test, 4 in the test's file, 5 in the runner
//
// "engine" is a write that the syscall engine lets go, and has a finding for if it has an outcome.
func play(t *testing.T, traps Traps, script string) *finding.Report {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dirs := strings.NewReplacer("U", filepath.Join(root, "x-a1B2c3"), "F", filepath.Join(root, "fixed"), "/", string(filepath.Separator))
	var log strings.Builder
	seen := newWitness(func() helpers.Position { return helpers.Position(log.Len()) })
	r := new(finding.Report)
	script = "start language=node; begin text=a path=a.test.js; site file=a.js; site file=a.test.js; site file=node_modules/mocha/a.js;" + script
	for i, line := range strings.Split(script, ";") {
		words := strings.Fields(line)
		fields := map[string]string{"kind": strconv.Quote(words[0]), "id": fmt.Sprint(i + 1), "pid": "1", "at": fmt.Sprint(1000 * i)}
		plain := map[string]string{}
		for _, word := range words[1:] {
			name, value, hasValue := strings.Cut(word, "=")
			if name == "path" || name == "dir" {
				value = dirs.Replace(value)
			}
			plain[name] = value
			switch {
			case !hasValue:
				fields[name] = "true"
			case name == "file":
				fields["frames"] = fmt.Sprintf(`[{"function":"f","file":"/p/%s","line":%d}]`, value, i+1)
			case name == "timer" || name == "thread_since":
				fields["origin"] = fmt.Sprintf(`{"how":%q,"site":3,"since":%s}`, strings.TrimSuffix(name, "_since"), value)
			case json.Valid([]byte(value)):
				fields[name] = value
			default:
				fields[name] = strconv.Quote(strings.ReplaceAll(value, "a.test.js", "/p/a.test.js"))
			}
		}
		switch words[0] {
		case "status":
			r.Status = 1
		case "arrives":
			seen.Saw(&trace.Call{At: callTime(i, plain)})
		case "engine":
			seeCall(r, seen, callTime(i, plain), plain)
		default:
			var pairs []string
			for name, value := range fields {
				pairs = append(pairs, strconv.Quote(name)+":"+value)
			}
			fmt.Fprintf(&log, "{%s}\n", strings.Join(pairs, ","))
		}
	}
	config := engine.Config{Limits: policy.Limits{Hold: 100 * time.Millisecond, Settle: time.Second}}
	Engine{Traps: traps}.conclude(r, newStory(helpers.Read(strings.NewReader(log.String())), seen, config, r.Status))
	return r
}

// callTime tells the engine's calls apart. Two events with "held" are of the same call.
func callTime(line int, fields map[string]string) time.Duration {
	if _, held := fields["held"]; held {
		return time.Hour
	}
	return time.Duration(line)
}

func seeCall(r *finding.Report, seen *witness, at time.Duration, fields map[string]string) {
	process := &trace.Process{PID: 1, Args: []string{"node"}}
	seen.Did(&trace.Call{Actor: trace.Actor{Process: process}, At: at, Path: fields["path"]}, true)
	if outcome := finding.Outcome(fields["outcome"]); outcome != "" {
		f := finding.Finding{Kind: finding.Race, Severity: finding.Warning, Outcome: outcome, Path: fields["path"], Dir: fields["dir"]}
		f.Forced = outcome == finding.Dropped
		f.PID = process.PID
		f.WriteAt = at
		r.Findings = append(r.Findings, f)
	}
}

// findings describes each as its kind, severity, outcome, writer and test.
func findings(r *finding.Report) string {
	var all []string
	for _, f := range r.Findings {
		text := strings.Join(strings.Fields(fmt.Sprintln(f.Kind, f.Severity, f.Outcome, f.Writer, f.Test)), " ")
		if f.Tentative {
			text += "?"
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

// suspects returns the names of the tests that have leads.
func suspects(r *finding.Report) (names string) {
	for _, t := range r.Tests {
		if len(t.Leads) > 0 {
			names += t.Name
		}
	}
	return names
}
