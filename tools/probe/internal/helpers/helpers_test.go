package helpers

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/afterclose/afterclose/stress/support/gocmd"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func TestIsRunner(t *testing.T) {
	dir := t.TempDir()
	const manifest = `{"scripts": {"test": "eslint . && npm run unit", "unit": "CI=1 c8 mocha", "e2e": "jest && ./e2e.sh", "loop": "npm run loop"}}`
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]bool{
		"node --test": true, "node --import tsx --test a.ts": true, "node_modules/.bin/jest -i": true, "npx vitest run": true,
		"python3.12 -m pytest": true, "uv run pytest": true, "timeout 60 bats test": true, "bun test": true,
		"playwright test": true, "npm test": true, "yarn unit": true, "bun run unit": true,
		"node server.js": false, "playwright install": false, "docker run image pytest": false, "make jest": false,
		"python3 setup.py pytest": false, "npm run e2e": false, "npm run loop": false, "npm install": false,
	} {
		if got := IsRunner(strings.Fields(command), dir); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func open(t *testing.T, cache string, orders Orders) *Session {
	t.Helper()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, cache)
	}
	s, err := Open(orders)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestEnvKeepsTheUsersOwn(t *testing.T) {
	s := open(t, t.TempDir(), Orders{})
	env := s.Env([]string{"NODE_OPTIONS=--require own", "PYTHONPATH=src", nestedVariable + "=1"})
	for name, want := range map[string]string{"NODE_OPTIONS": `preload\.js" --require own$`, "PYTHONPATH": `python.src$`, nestedVariable: `^$`} {
		if got := gocmd.Getenv(env, name); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestHelpersOutliveTheRunUnlessThereIsNoCache(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for cache, stays := range map[string]bool{t.TempDir(): true, notAFolder: false} {
		s := open(t, cache, Orders{})
		if !isWhole(s.helpers) {
			t.Errorf("%s is not whole", s.helpers)
		}
		s.Close()
		if isWhole(s.helpers) != stays {
			t.Errorf("after the run, %s is whole: %v", s.helpers, !stays)
		}
	}
}

func TestDamagedHelpersAreNotUsed(t *testing.T) {
	cache := t.TempDir()
	if err := os.Remove(filepath.Join(open(t, cache, Orders{}).helpers, "node", "log.js")); err != nil {
		t.Fatal(err)
	}
	if s := open(t, cache, Orders{}); !isWhole(s.helpers) {
		t.Errorf("%s is not whole", s.helpers)
	}
}

func TestBatsFilter(t *testing.T) {
	filter := regexp.MustCompile(batsFilter(map[string][]string{"a.bats": {`says "hi" (twice)`, "plain"}}))
	for spelling, want := range map[string]bool{`says \"hi\" (twice)`: true, "plain": true, "plain too": false} {
		if filter.MatchString(spelling) != want {
			t.Errorf("%s matches %q: %v", filter, spelling, !want)
		}
	}
}

func frames(files ...string) (all []finding.Frame) {
	for i, file := range files {
		all = append(all, finding.Frame{Function: "f", File: "/p/" + file, Line: i + 1})
	}
	return all
}

func lines(frames []finding.Frame) (text string) {
	for _, f := range frames {
		text += fmt.Sprint(f.Line)
	}
	return text
}

func TestWhoseStackItIs(t *testing.T) {
	const library, runner, spy = "node_modules/graceful-fs/a.js", "node_modules/@jest/transform/a.js", "node_modules/jest-mock/a.js"
	for _, tt := range []struct {
		files    []string
		byRunner bool
		lines    string
	}{
		{[]string{library, "a.js", runner}, false, "12"},
		{[]string{library, runner, "a.test.js"}, true, "13"},
		{[]string{spy, "a.js", runner}, false, "2"},
		{[]string{"a.py", "site-packages/flaky/a.py", "site-packages/pluggy/a.py"}, false, "1"},
		{[]string{library, library, "a.js"}, false, "23"},
		{[]string{library}, false, "1"},
	} {
		if s := newStack(frames(tt.files...)); s.ByRunner != tt.byRunner || lines(s.Frames) != tt.lines {
			t.Errorf("%v: got %+v", tt.files, s)
		}
	}
}

func TestSplitAtTheDroppedPromise(t *testing.T) {
	stack := frames("node_modules/x/a.js", "a.js", "a.js", "a.test.js")
	for _, tt := range []struct {
		awaiters      []finding.Frame
		own, setOffBy string
	}{{nil, "12", "34"}, {stack[:3], "123", "4"}, {stack, "1234", ""}} {
		w := Write{Act: Act{Stack: Stack{Frames: stack}}, Awaiters: &Stack{Frames: tt.awaiters}}
		if own, setOffBy := w.Split(); lines(own) != tt.own || lines(setOffBy) != tt.setOffBy {
			t.Errorf("awaited by %s: got %s and %s", lines(tt.awaiters), lines(own), lines(setOffBy))
		}
	}
}

const sample = `{"kind":"start","id":1,"pid":7,"language":"node"}
{"kind":"begin","id":2,"pid":7,"text":"a","path":"/p/a.js"}
{"kind":"site","id":3,"pid":7,"frames":[{"function":"f","file":"/p/a.js","line":3}]}
{"kind":"write","id":4,"pid":7,"test":2,"site":3,"op":"create","path":"/none/d/f","background":true}
{"kind":"spawn","id":5,"pid":7,"child":8}
{"kind":"kill","id":6,"pid":7,"child":8}
{"kind":"remove","id":7,"pid":7,"path":"/none/d","recursive":true,"missing":[4,99]}
{"kind":"remove","id":8,"pid":7,"path":"/none/d/below"}
{"kind":"done","id":9,"pid":7,"of":7,"failed":true}
{"kind":"end","id":10,"pid":7,"test":2}
`

func TestRead(t *testing.T) {
	log := Read(strings.NewReader(`{"kind":"wri` + "\n" + sample))
	if len(log.Removals) != 1 || !log.Removals[0].Failed || !reflect.DeepEqual(log.Removals[0].Missing, log.Writes) {
		t.Fatalf("removals are %+v", log.Removals)
	}
	w := log.Writes[0]
	if w.Test.Name != "a" || w.Test.Failed || w.Stack.Frames[0].Function != "a.f" || log.ChildAt(8, w.Pos).Killed == nil {
		t.Errorf("got %+v", w)
	}
}

func TestBlockingWriteEndsByTheNextEvent(t *testing.T) {
	log := Read(strings.NewReader(strings.Replace(sample, `,"background":true`, "", 1)))
	if w := log.Writes[0]; w.Done <= w.Pos || w.Done != log.ChildAt(8, w.Pos).Pos {
		t.Errorf("it lasts from %d to %d", w.Pos, w.Done)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add(strings.ReplaceAll(sample, "node", "bats"))
	f.Fuzz(func(t *testing.T, text string) {
		last := Position(0)
		for _, w := range Read(strings.NewReader(text)).Writes {
			w.Split()
			if w.Pos <= last || w.Done <= w.Pos {
				t.Errorf("a write from %d to %d follows one at %d", w.Pos, w.Done, last)
			}
			last = w.Pos
		}
	})
}
