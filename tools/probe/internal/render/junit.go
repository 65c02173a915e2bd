package render

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/afterclose/afterclose/tools/probe/internal/digest"
	"github.com/afterclose/afterclose/tools/probe/internal/report"
)

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	File    string     `xml:"file,attr,omitempty"`
	Line    int        `xml:"line,attr,omitempty"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a case for each problem of head, which fails if that is an error,
// and a skipped one for each doubt. A last case holds the matrices, so that a
// clean run is not an empty file.
func JUnit(w io.Writer, d *digest.Digest) error {
	var cases []junitCase
	named := map[string]int{}
	for _, p := range d.Problems {
		if p.Change == digest.Gone {
			continue
		}
		c := junitCase{Name: p.Title, Class: p.Test, File: p.File, Line: p.Line}
		if named[p.Title]++; named[p.Title] > 1 { // most readers take a repeated name for a retry
			c.Name += fmt.Sprintf(" (%d)", named[p.Title])
		}
		if p.Severity == report.Error {
			c.Failure = &junitNote{headline(p), body(p)}
		} else {
			c.Output = headline(p) + "\n" + body(p)
		}
		cases = append(cases, c)
	}
	for _, doubt := range d.Doubts {
		cases = append(cases, junitCase{Name: doubt, Skipped: &junitNote{Message: "inconclusive"}})
	}
	summary := junitCase{Name: "summary", Output: d.Summary() + "\n"}
	for _, m := range d.Matrices {
		summary.Output += matrixText(m)
	}
	cases = append(cases, summary)
	const suiteName = "afterclose"
	for i := range cases {
		if cases[i].Class == "" {
			cases[i].Class = suiteName
		}
	}

	type suite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   suite    `xml:"testsuite"`
	}{Suite: suite{suiteName, len(cases), d.Count(report.Error), len(d.Doubts), cases}}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}
