package explain

// This file spells a plan as flags, and reads it back.

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
	"github.com/afterclose/afterclose/tools/probe/internal/search"
	"github.com/afterclose/afterclose/tools/probe/internal/search/trials"
	"github.com/afterclose/afterclose/tools/probe/internal/whyany/delay"
)

// maxPause keeps a slip of the unit from looking like a hang.
const maxPause = time.Hour

func replayFlags(plan pause.Plan, project *trials.Project) (flags []string) {
	for _, rule := range plan.Rules {
		rule.Site = localSite(rule.Site, project)
		if arm, ok := strings.CutPrefix(rule.Site, pause.CasePrefix); ok {
			flags = append(flags, "--choose", arm)
		} else {
			flags = append(flags, "--pause", Spell(rule))
		}
	}
	if plan.OneCPU {
		flags = append(flags, "--one-cpu")
	}
	return flags
}

// localSite names a file below the working directory by its path, and leaves any other after
// its package's import path, which is the same on every machine.
func localSite(site string, project *trials.Project) string {
	file, _ := search.Line(site)
	here, _ := os.Getwd() // without it, Rel fails
	relative, err := filepath.Rel(here, project.File(file))
	if err != nil || !filepath.IsLocal(relative) || !project.IsOwn(PackageOf(site)) {
		return site
	}
	prefix, rest := pause.Split(site)
	return prefix + filepath.ToSlash(relative) + strings.TrimPrefix(rest, file)
}

// Spell writes a rule as --pause takes it.
func Spell(rule pause.Rule) string {
	spec := rule.Site
	if rule.In != "" {
		spec += ",in=" + rule.In
	}
	if rule.Hit > 0 {
		spec += ",hit=" + strconv.Itoa(rule.Hit)
	}
	if rule.For > 0 {
		spec += ",for=" + strings.Replace(rule.For.String(), "µ", "u", 1)
	}
	return spec
}

// ParseRule reads what Spell writes. The site's file is still as the user has named it.
func ParseRule(spec string) (rule pause.Rule, err error) {
	option := regexp.MustCompile(`,(\w+)=([^,]*)$`) // a file's name may have commas too
	for match := option.FindStringSubmatch(spec); match != nil; match = option.FindStringSubmatch(spec) {
		spec = strings.TrimSuffix(spec, match[0])
		if err := setOption(&rule, match[1], match[2]); err != nil {
			return rule, err
		}
	}
	rule.Site = spec
	_, place := pause.Split(spec)
	switch sort, name, _ := strings.Cut(spec, ":"); {
	case !delay.IsSite(spec):
		if !regexp.MustCompile(`^.+:[1-9]\d{0,8}(#[1-9]\d{0,8})?$`).MatchString(place) {
			return rule, errors.New("want FILE:LINE, such as pool/pool.go:12")
		}
	case name == "" || rule.For == 0:
		return rule, fmt.Errorf("want a program and a time, such as %s:server,for=100ms", sort)
	}
	return rule, nil
}

func setOption(rule *pause.Rule, name, value string) (err error) {
	switch name {
	case "in":
		rule.In = value
	case "hit":
		rule.Hit, err = strconv.Atoi(value)
		if err != nil || rule.Hit < 1 {
			return errors.New("hit= takes a number from 1")
		}
	case "for":
		rule.For, err = time.ParseDuration(value)
		if err != nil || rule.For < 0 || rule.For > maxPause {
			return fmt.Errorf("for= takes a time with its unit, such as 20ms, up to %v", maxPause)
		}
	default:
		return fmt.Errorf("%s= is not in=, hit= or for=", name)
	}
	return nil
}

// Resolve puts the import path in place of a site's folder.
func Resolve(site string, project *trials.Project) (string, error) {
	file, _ := search.Line(site)
	if file == "" {
		return site, nil
	}
	prefix, rest := pause.Split(site)
	// A //line directive can name a grammar or a template that is elsewhere.
	isThere := exists(file) || filepath.Ext(file) != ".go"
	if importPath := project.PackageIn(filepath.Dir(file)); importPath != "" && isThere {
		return prefix + importPath + "/" + filepath.Base(file) + strings.TrimPrefix(rest, file), nil
	}
	if project.Has(path.Dir(file)) {
		return site, nil
	}
	if !exists(file) {
		return "", fmt.Errorf("there is no file %s; run the replay in the folder where probe why ran", file)
	}
	return "", fmt.Errorf("these tests are not built from %s", file)
}
