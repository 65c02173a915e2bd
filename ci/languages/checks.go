package main

import (
	"maps"
	"slices"
)

// The limits are long, so that a slow machine cannot make the probe give up on a fault.
const probe = "JSON --fail-on warning --kill-survivors --hold 1s --settle 3s "

func checks() []check {
	return slices.Concat(whyChecks(), nodeChecks(), typeScriptChecks(), pythonChecks(), batsChecks(), otherChecks())
}

var nodeFindings = map[string]string{
	"floats": "race error task", "calls back": "race error task", "wins by luck": "race error task",
	"debounces": "race error timer", "leaves a writer": "race error process", "kills": "race error process",
	"leaves a stream": "file warning", "leaves a FIFO": "file warning", "leaves a socket": "file warning",
	"leaves a child": "process warning", "leaves a grandchild": "process warning",
	"leaves a quick writer": "race error process",
}

func nodeChecks() (all []check) {
	// Bun's rm starts again if a directory is not empty, so no single write can fail it.
	inBun := maps.Clone(nodeFindings)
	for _, test := range []string{"floats", "calls back", "wins by luck", "debounces", "leaves a writer"} {
		inBun[test] = "race warning"
	}
	delete(inBun, "leaves a quick writer")
	preload := []string{"SHAPES=sound", `NODE_OPTIONS=--require "HERE/preload.cjs"`, "BUN_OPTIONS=--preload=./preload.cjs"}
	for _, runner := range []struct {
		name, command string
		want          map[string]string
	}{
		{"node:test", "node --test node.test.mjs", nodeFindings},
		{"jest", "jest globals.test.js", nodeFindings},
		{"vitest", "vitest run vitest.test.mjs", nodeFindings},
		{"mocha through npm", "npm test", nodeFindings},
		{"playwright", "playwright test playwright.spec.js shapes.cjs", nodeFindings},
		{"bun", "bun test ./bun.test.mjs", inBun},
	} {
		all = append(all,
			check{name: runner.name + "/racy", folder: "node", args: probe + runner.command, judge: finds(runner.want)},
			check{name: runner.name + "/sound", folder: "node", env: preload, args: probe + runner.command, judge: isClean})
	}
	return all
}

// typeScriptChecks are also those of workers, and of tests that run side by side.
func typeScriptChecks() (all []check) {
	const compile = "tsc --sourceMap --noCheck --target es2022 --module commonjs --outDir out store.ts mocha.test.ts"
	for _, c := range []check{
		{name: "node:test", args: "node --import tsx --test node.test.ts"},
		{name: "jest", args: "jest --maxWorkers 2 --no-cache /jest.test.ts /other.test.js"},
		{name: "vitest", args: "vitest run vitest.test.ts"},
		{name: "vitest in threads", args: "vitest run --pool threads vitest.test.ts"},
		{name: "mocha after tsc", before: compile, args: "mocha --parallel --jobs 2 out/mocha.test.js other.test.js"},
		{name: "playwright", args: "playwright test --workers 2 playwright.spec.ts"},
		{name: "bun", args: "bun test ./bun.test.ts"},
	} {
		c.name += "/typescript"
		c.folder = "typescript"
		c.args = probe + c.args
		c.judge = finds(map[string]string{"careless": "race .* task"})
		all = append(all, c)
	}
	return all
}

func pythonChecks() (all []check) {
	const pytest = "pytest-3 -q -p no:cacheprovider "
	late := func(severity string) map[string]string {
		return map[string]string{
			"test_thread": "race " + severity + " thread", "test_timer": "race " + severity + " timer",
			"test_pool": "race " + severity + " thread", "test_asyncio": "race " + severity + " thread",
			"test_writer": "race " + severity + " process", "test_survivor": "process warning",
		}
	}
	removed := late("error")
	maps.Copy(removed, map[string]string{
		"test_kills": "race error process", "test_file": "file", "test_fifo": "file", "test_socket": "file",
	})
	for _, runner := range [][2]string{
		{"pytest", pytest + "test_with_pytest.py"}, {"unittest", "python3 -m unittest test_with_unittest"},
	} {
		all = append(all,
			check{name: runner[0] + "/racy", env: []string{"SHAPES=racy"}, args: runner[1], judge: finds(removed)},
			check{name: runner[0] + "/sound", env: []string{"SHAPES=sound", "PYTHONPATH=site"}, args: runner[1], judge: isClean})
	}
	all = append(all,
		check{name: "pytest/tmp_path", env: []string{"SHAPES=kept"}, args: pytest + "test_with_pytest.py", judge: finds(late("warning"))},
		check{name: "unittest/asyncio", args: "python3 -m unittest test_isolated", judge: finds(map[string]string{"test_isolated": "race"})},
		check{name: "pytest/native", args: pytest + "test_native.py", judge: says(`written by a thread of the test "test_native"`)},
		check{name: "pytest/loop", args: pytest + "test_loop.py", judge: finds(map[string]string{"test_task": "race warning task"})})
	for i := range all {
		all[i].folder = "python"
		all[i].args = probe + all[i].args
	}
	return all
}

func batsChecks() []check {
	want := map[string]string{
		"leaves a script": "race error process", "leaves a subshell": "race error process",
		`runs a "starter" (of a job)`: "race error process", "removes another": "race .* process",
		"kills": "race error process", "leaves a FIFO": "file warning", "leaves a child": "process warning",
	}
	own := []string{"BASH_ENV=HERE/own.bash", "BATS_TEST_TIMEOUT=600"}
	return []check{
		{name: "bats/racy", folder: "bats", args: probe + "bats racy.bats", judge: finds(want)},
		{name: "bats/sound", folder: "bats", env: own, args: probe + "bats sound.bats", judge: isClean},
	}
}

func otherChecks() []check {
	careless := finds(map[string]string{"careless": "race"})
	// These need no delay to be late.
	alone := map[string]string{"test_task": "race warning task"}
	return []check{
		{name: "in a script", folder: "typescript", args: probe + "sh -c 'bun test ./bun.test.ts && true'", judge: careless},
		{name: "no traps/node", folder: "typescript", args: "--engine hooks " + probe + "node --import tsx --test node.test.ts", judge: careless},
		{name: "no traps/no runner", folder: "node", args: "--engine hooks " + probe + "node script.cjs", judge: notes("no test is named")},
		{name: "no traps/python", folder: "python", args: "--engine hooks " + probe + "pytest-3 test_loop.py", judge: finds(alone)},
		{name: "no runner", folder: "node", args: probe + "node script.cjs", judge: notes("no test is named")},
		{name: "no helper", folder: "node", args: probe + "env -u NODE_OPTIONS node script.cjs", judge: notes("no line is named")},
	}
}

func whyChecks() []check {
	const (
		why    = "why JSON --budget 5m "
		node   = "node --test stop.test.js"
		pytest = "pytest-3 -q -p no:cacheprovider test_slow.py"
	)
	return []check{
		// Each run that writes a log has the pause that the search is to find.
		{
			name: "why/slow start", folder: "why", before: "! probe --pause start:server.js,for=2s " + node + " >ci.log",
			args: why + "--log ci.log " + node, judge: explains("sleeps, and stops its server", "child-start"),
		},
		{
			name: "why/slow call", folder: "why", args: why + "node --test --test-name-pattern reads stop.test.js",
			judge: explains("sleeps, and reads", "file-call"),
		},
		{name: "why/slow exit", folder: "why", args: why + pytest + " -k exit", judge: explains("test_exit", "child-end")},
		{name: "why/slow signal", folder: "why", args: why + pytest + " -k signal", judge: explains("test_signal", "child-signal")},
		{name: "why/slow thread", folder: "why", args: why + pytest + " -k thread", judge: explains("test_thread", "thread-start")},
		{name: "why/slow write", folder: "why", args: why + "bats slow.bats", judge: explains("reads what a job writes", "child-write")},
		{name: "why/sound", folder: "why", args: why + "node --test --test-name-pattern waits stop.test.js", judge: explainsNothing},
	}
}
