package whyany

// This file makes one run with its pauses: for a search, in a process of its own, or for a replay.

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/stress/support/cmdline"
	"github.com/afterclose/afterclose/tools/probe/internal/helpers"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/delay"
)

// Argument makes the probe carry out one run of a search. A folder follows, and then the command.
const Argument = "** paused run **"

// The files in that folder.
const (
	planFile   = "plan.json"
	visitsFile = "visits.json"
)

// Serve is that probe's main function.
func Serve(args []string) (status int, err error) {
	if len(args) < 2 {
		return 0, errors.New("a paused run needs a folder and a command")
	}
	var plan delay.Plan
	if err := load(filepath.Join(args[0], planFile), &plan); err != nil {
		return 0, err
	}
	status, visits, err := delay.Run(args[1], args[1:], os.Environ(), plan)
	if err != nil {
		return 0, err
	}
	return status, save(filepath.Join(args[0], visitsFile), visits)
}

func save[T delay.Plan | []delay.Visit](file string, value T) error {
	text, err := json.Marshal(value)
	return errors.Join(err, os.WriteFile(file, text, 0o600))
}

func load[T delay.Plan | []delay.Visit](file string, value *T) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

// threadPrefix comes before a line at which Python starts a thread, as it does before a go statement.
const threadPrefix = "go:"

// siteOf spells a helper's place as --pause takes it.
func siteOf(p helpers.Pause) string {
	site := fmt.Sprintf("%s:%d", p.File, p.Line)
	if relative, err := filepath.Rel(realPath("."), realPath(p.File)); err == nil && filepath.IsLocal(relative) {
		site = fmt.Sprintf("%s:%d", relative, p.Line)
	}
	if p.Start {
		return threadPrefix + site
	}
	return site
}

// realPath returns a file's name as Node and Python have it.
func realPath(name string) string {
	name, _ = filepath.Abs(name) // with no working directory, no site matches
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

// split shares some pauses out between the tracer and the helpers.
func split(pauses map[string]time.Duration) (plan delay.Plan, helped []helpers.Pause) {
	plan.Pauses = map[string]time.Duration{}
	for site, pause := range pauses {
		if delay.IsSite(site) {
			plan.Pauses[site] = pause
			continue
		}
		place, start := strings.CutPrefix(site, threadPrefix)
		colon := strings.LastIndexByte(place, ':')
		line, _ := strconv.Atoi(place[colon+1:]) // one that is no number matches nothing
		if pause > 0 {
			ms := float64(pause) / float64(time.Millisecond)
			helped = append(helped, helpers.Pause{File: realPath(place[:max(colon, 0)]), Line: line, Start: start, MS: ms})
		}
	}
	return plan, helped
}

// Replay runs a command once with some pauses, and returns its exit status.
func Replay(args []string, pauses map[string]time.Duration) (status int, err error) {
	if !delay.Supported {
		return 0, errUnsupported
	}
	path, status, err := cmdline.LookPath(args[0])
	if err != nil {
		return status, err
	}
	plan, helped := split(pauses)
	session, err := helpers.Open(helpers.Orders{Pauses: helped})
	if err != nil {
		return 0, err
	}
	defer session.Close()
	status, visits, err := delay.Run(path, args, session.Env(os.Environ()), plan)
	if status != 0 || err != nil {
		return status, err
	}
	// A pass is no proof of a fix, if the fix has only moved the line.
	places := session.Read().Places
	for site := range pauses {
		_, wanted := split(map[string]time.Duration{site: pauses[site]})
		made := slices.ContainsFunc(visits, func(v delay.Visit) bool { return v.Site == site }) ||
			slices.ContainsFunc(places, func(p *helpers.Place) bool { return slices.Contains(wanted, p.Pause) })
		if !made {
			const format = "the command passed, but never came to a pause at %s. If the code has changed, run probe why again"
			return 0, fmt.Errorf(format, site)
		}
	}
	return 0, nil
}
