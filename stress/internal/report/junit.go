package report

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Seconds float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns r with a test case for each cell. A case for each run would
// repeat names, which most readers take for retries.
func (r *Report) JUnit() ([]byte, error) {
	suite := junitSuite{Name: strings.Join(r.Command, " "), Tests: len(r.Cells)}
	for _, c := range r.Cells {
		test := junitCase{Name: c.String(), Class: suite.Name, Seconds: round(c.Elapsed).Seconds()}
		test.Output = c.Summary() + "\n" + details(r.Leftovers, "LEFT", c.Place)
		switch {
		case c.Runs == 0:
			suite.Skipped++
			test.Skipped = &junitNote{Message: r.Stopped}
		case c.Failures > 0:
			suite.Failures++
			test.Failure = &junitNote{fmt.Sprintf("%d of %d runs failed", c.Failures, c.Runs), details(r.Failures, "FAIL", c.Place)}
		}
		suite.Cases, suite.Seconds = append(suite.Cases, test), suite.Seconds+test.Seconds
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}

func details(groups []*Group, word string, p Place) (text string) {
	for _, g := range groups {
		if slices.ContainsFunc(g.Cells, func(s Share) bool { return s.Place == p }) {
			text += g.text(word) + SafeLines(g.First.Output)
		}
	}
	return text
}
