package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/afterclose/afterclose/tools/probe/internal/digest"
)

// Text writes for a terminal or a log.
func Text(w io.Writer, d *digest.Digest) error {
	var b strings.Builder
	for _, p := range d.Problems {
		b.WriteString(headline(p) + "\n" + body(p) + "\n")
	}
	for _, m := range d.Matrices {
		b.WriteString(matrixText(m) + "\n")
	}
	if len(d.Matrices) > 0 {
		b.WriteString(legend + "\n")
	}
	for _, doubt := range d.Doubts {
		b.WriteString("INCONCLUSIVE " + doubt + "\n")
	}
	_, err := fmt.Fprintf(w, "%sprobe report: %s\n", b.String(), d.Summary())
	return err
}

func matrixText(m *digest.Matrix) string {
	var b strings.Builder
	fmt.Fprintf(&b, "MATRIX %s, on %s\n", m.Name, m.System)
	columns := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	for _, row := range table(m) {
		fmt.Fprintln(columns, "  "+strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a Builder cannot fail
	if m.Shift != nil {
		b.WriteString("  " + shift(m.Shift) + "\n")
	}
	return b.String()
}
