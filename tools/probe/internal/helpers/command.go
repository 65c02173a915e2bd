package helpers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Runners names those that the helpers know, for a message.
const Runners = "node:test, jest, vitest, mocha, Playwright, bun test, pytest, unittest and bats"

// IsRunner reports whether a command runs one of the runners, itself or as the last step of a script in
// the package.json of dir. The helpers then hear of all its tests.
func IsRunner(args []string, dir string) bool {
	const maxScripts = 5 // that call one another
	for range maxScripts {
		script, isScript := packageScript(args, dir)
		if !isScript {
			break
		}
		steps := strings.Split(script, "&&")
		args = strings.Fields(steps[len(steps)-1])
	}
	// What comes before the runner may only set variables, or start it in some way.
	for i, word := range args {
		switch name, rest := program(word), args[i+1:]; name {
		case "jest", "vitest", "mocha", "_mocha", "pytest", "py.test", "unittest", "bats":
			return true
		case "playwright", "bun":
			if slices.Contains(rest, "test") {
				return true
			}
		case "node", "tsx":
			if slices.Contains(rest, "--test") {
				return true
			}
		case "npx", "npm", "pnpm", "yarn", "bunx", "c8", "nyc", "cross-env", "python", "uv", "poetry", "coverage",
			"env", "timeout", "nice", "exec", "run", "x", "":
		default:
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return false
			}
		}
	}
	return false
}

// program returns the name of a program without its folder, its extension and its version. That of a number is "".
func program(word string) string {
	name := filepath.Base(word)
	if slices.Contains([]string{".exe", ".cmd", ".js", ".mjs"}, filepath.Ext(name)) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	if name == "c8" {
		return name
	}
	return strings.TrimRight(name, "0123456789.")
}

// packageScript returns the text of the script that a command such as npm test runs.
func packageScript(args []string, dir string) (script string, ok bool) {
	if len(args) < 2 {
		return "", false
	}
	name := args[1]
	switch manager := program(args[0]); {
	case !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, manager), manager == "bun" && name == "test":
		return "", false
	case name == "run" && len(args) > 2:
		name = args[2]
	}
	var manifest struct{ Scripts map[string]string }
	text, _ := os.ReadFile(filepath.Join(dir, "package.json")) // the package manager says what is wrong with it
	_ = json.Unmarshal(text, &manifest)
	script, ok = manifest.Scripts[name]
	return script, ok
}
