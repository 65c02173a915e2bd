package render

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/report/merge"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	home        = "https://github.com/afterclose/afterclose"
)

// These are the objects of SARIF 2.1.0, under their names in its section 3.
type (
	sarifMessage struct {
		Text string `json:"text"`
	}
	sarifToolComponent struct {
		Name           string      `json:"name"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               merge.Rule   `json:"id"`
		ShortDescription sarifMessage `json:"shortDescription"`
		FullDescription  sarifMessage `json:"fullDescription"`
		Help             sarifMessage `json:"help"`
		HelpURI          string       `json:"helpUri"`
	}
	sarifResult struct {
		RuleID              merge.Rule        `json:"ruleId"`
		RuleIndex           int               `json:"ruleIndex"`
		Level               finding.Severity  `json:"level"`
		Message             sarifMessage      `json:"message"`
		Locations           []sarifLocation   `json:"locations"`
		RelatedLocations    []sarifLocation   `json:"relatedLocations,omitempty"`
		PartialFingerprints sarifFingerprints `json:"partialFingerprints"`
		BaselineState       string            `json:"baselineState,omitempty"`
	}
	sarifFingerprints struct {
		Hash string `json:"primaryLocationLineHash"` // the only one that GitHub reads
	}
	sarifLocation struct {
		ID       int `json:"id,omitempty"`
		Physical struct {
			Artifact struct {
				URI  string `json:"uri"`
				Base string `json:"uriBaseId"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Message sarifMessage `json:"message,omitzero"`
	}
	sarifNotification struct {
		Level   string       `json:"level"`
		Message sarifMessage `json:"message"`
	}
)

// sarifRules has each rule whose problems can have a place. Those of probe rm have none.
func sarifRules() []sarifRule {
	rule := func(id merge.Rule, page, short, full string) sarifRule {
		link := home + "/blob/main/docs/" + page
		return sarifRule{id, sarifMessage{short}, sarifMessage{full}, sarifMessage{full + " See " + link}, link}
	}
	return []sarifRule{
		rule(merge.LateWrite, "fixing.md", "A write races with the removal of a test's directory",
			"Nothing waits for a goroutine, timer or process that writes into a directory which a test removes."),
		rule(merge.LateLog, "fixing.md#late-logs", "A goroutine uses its test after the end",
			"Nothing waits for a goroutine that logs to its test or fails it, so package testing can panic."),
		rule(merge.OpenFile, "fixing.md#open-files", "A file is still open when its directory is removed",
			"A file is not closed before its directory is removed. On Windows that removal fails."),
		rule(merge.SurvivingProcess, "fixing.md#processes", "A process outlives the tests",
			"Nothing stops and waits for a process that the command started."),
		rule(merge.Leak, "fixing.md#leaks", "A test leaves a goroutine or a socket behind",
			"Nothing stops a goroutine, or closes a listener or a connection, that a test started."),
		rule(merge.PlainFailure, "shake.md", "A test fails in a plain run",
			"A test failed under probe shake with no pause, so it was not shaken."),
		rule(merge.Failure, "stress.md", "A test fails",
			"A test failed in at least one run of probe stress."),
		rule(merge.Leftover, "stress.md", "A run leaves something behind",
			"A process or a file was left after a run of probe stress."),
		rule(merge.FlakyPause, "why.md", "A test depends on timing",
			"A test fails whenever a goroutine or a process is late at one place, or a select takes one arm."),
		rule(merge.FlakyOrder, "why.md", "A test depends on the order of tests",
			"A test fails whenever it runs after certain others, or unless it does."),
		rule(merge.FlakyOther, "why.md", "A test fails by itself",
			"A test fails, and neither timing nor the order of tests changes that."),
		rule(merge.FlakyUnconfirmed, "why.md", "A test fails, with no confirmed cause",
			"A test failed under probe why, which could not confirm a cause."),
	}
}

// SARIF writes one run for code scanning. A problem with no place in the checkout is a
// notification, since GitHub refuses the whole file for one result without a location.
func SARIF(w *bufio.Writer, d *merge.Digest) error {
	var placed, unplaced []*merge.Problem
	for _, p := range d.Problems {
		switch {
		case p.Change == merge.Gone: // an alert closes by being left out
		case p.File != "":
			placed = append(placed, p)
		default:
			unplaced = append(unplaced, p)
		}
	}
	rules := sarifRules()
	writeResult := func(w *bufio.Writer, p *merge.Problem) error { return writeValue(w, newResult(p, rules)) }
	fmt.Fprintf(w, `{"$schema":%q,"version":"2.1.0","runs":[{"tool":{"driver":`, sarifSchema)
	return errors.Join(
		writeValue(w, sarifToolComponent{Name: suiteName, InformationURI: home, Rules: rules}),
		writeText(w, "}"),
		writeList(w, "results", placed, writeResult),
		writeText(w, `,"invocations":[{"executionSuccessful":true`),
		writeList(w, "toolExecutionNotifications", notifications(d, unplaced), writeValue),
		writeText(w, "}]}]}\n"),
	)
}

func notifications(d *merge.Digest, unplaced []*merge.Problem) (all []sarifNotification) {
	add := func(level, text string) { all = append(all, sarifNotification{level, sarifText(text)}) }
	for _, p := range unplaced {
		add(string(p.Severity), headline(p)+"\n"+body(p))
	}
	for _, doubt := range d.Doubts {
		add("warning", "Inconclusive: "+doubt)
	}
	for _, notice := range d.Notices {
		add("note", notice)
	}
	return all
}

func newResult(p *merge.Problem, rules []sarifRule) sarifResult {
	sum := sha256.Sum256([]byte(p.Name))
	r := sarifResult{
		RuleID:              p.Rule,
		RuleIndex:           slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == p.Rule }),
		Level:               p.Severity,
		Message:             sarifText(p.Title + "\n" + body(p)),
		Locations:           []sarifLocation{newLocation(p.File, p.Line)},
		PartialFingerprints: sarifFingerprints{fmt.Sprintf("%x:1", sum[:8])},
		BaselineState:       map[merge.Change]string{merge.New: "new", merge.Known: "unchanged"}[p.Change],
	}
	escapeLabel := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace // a generic function has brackets
	for i, frame := range p.Frames {
		related := newLocation(frame.File, frame.Line)
		related.ID = i + 1
		related.Message = sarifText(frame.Function)
		r.RelatedLocations = append(r.RelatedLocations, related)

		// GitHub shows a related location only where the message links to it.
		label := sarifText(fmt.Sprint(finding.ShortName(frame.Function), ":", frame.Line))
		r.Message.Text += fmt.Sprintf("\n[%s](%d)", escapeLabel(label.Text), related.ID)
	}
	return r
}

func newLocation(file string, line int) (l sarifLocation) {
	l.Physical.Artifact.URI = (&url.URL{Path: file}).String()
	l.Physical.Artifact.Base = "%SRCROOT%"
	l.Physical.Region.StartLine = max(line, 1) // a script has no line, and GitHub needs one
	return l
}

// sarifText keeps text from being read as a placeholder or a link: see sections 3.11.5 and 3.11.6.
func sarifText(text string) sarifMessage {
	escape := strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
	return sarifMessage{escape.Replace(strings.TrimSuffix(text, "\n"))}
}
