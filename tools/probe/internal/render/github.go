package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/afterclose/afterclose/tools/probe/internal/digest"
	"github.com/afterclose/afterclose/tools/probe/internal/rate"
)

// GitHub writes the workflow commands that make annotations in GitHub Actions.
// The escapes are those of command.ts in actions/toolkit.
func GitHub(w io.Writer, d *digest.Digest) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C").Replace
	var b strings.Builder
	annotate := func(level, place, title, text string) {
		fmt.Fprintf(&b, "::%s %stitle=%s::%s\n", level, place, property(title), message(strings.TrimSuffix(text, "\n")))
	}
	for _, p := range d.Problems {
		place := ""
		if p.File != "" {
			place = "file=" + property(p.File) + ","
		}
		if p.Line > 0 {
			place += fmt.Sprintf("line=%d,", p.Line)
		}
		if p.Change != digest.Gone {
			annotate(string(p.Severity), place, headline(p), p.Title+"\n"+body(p)) // the log shows no title
		}
	}
	for _, m := range d.Matrices {
		if m.Shift != nil && m.Shift.Trend == rate.Higher {
			annotate("error", "", "More runs fail than in base", matrixText(m))
		}
	}
	for _, doubt := range d.Doubts {
		annotate("warning", "", "Inconclusive", doubt)
	}
	_, err := fmt.Fprintf(w, "%sprobe report: %s\n", b.String(), d.Summary())
	return err
}
