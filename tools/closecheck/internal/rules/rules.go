// Package rules holds closecheck's rules.
package rules

import (
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/tools/go/analysis"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/summary"
)

//go:embed doc.txt
var doc string

const manual = "https://github.com/afterclose/afterclose/blob/main/docs/closecheck"

// NewAnalyzer returns an analyzer with flags of its own.
func NewAnalyzer() *analysis.Analyzer {
	config := new(known.Config)
	facts := summary.NewAnalyzer(config)
	a := &analysis.Analyzer{
		Name:     "closecheck",
		Doc:      doc,
		URL:      manual + ".md",
		Requires: []*analysis.Analyzer{facts},
		Run: func(pass *analysis.Pass) (any, error) {
			c := &checker{Package: pass.ResultOf[facts].(summary.Loader)()}
			c.collects = sync.OnceValue(c.runsCollector)
			c.workers = sync.OnceValue(c.findWorkers)
			c.links = sync.OnceValue(c.link)
			c.duties()
			c.order()
			c.closers()
			c.detached()
			c.outlived()
			c.earlyDone()
			c.lateUses()
			c.lateLogs()
			c.refusals()
			c.report(pass)
			return nil, nil
		},
	}
	a.Flags.Var(&config.Openers, "openers",
		"`functions` whose first result a test must close, with commas, such as example.com/db.Open,example.com/db.Pool.Get")
	a.Flags.Var(&config.Closers, "closers",
		"`functions` that close their receiver or argument, with commas, such as Release,example.com/db.Pool.Put")
	return a
}

// A checker gathers the findings of one package.
type checker struct {
	*summary.Package
	findings []finding
	collects func() bool     // runsCollector, worked out once
	workers  func() []worker // findWorkers, likewise
	links    func() links    // link, likewise
}

// A finding is a fault with two ends.
type finding struct {
	rule    string // the name of its page
	at      ast.Node
	message string
	other   token.Pos
	note    string // about the other end
	fix     []analysis.SuggestedFix
}

func (c *checker) add(f finding) { c.findings = append(c.findings, f) }

// place names pos briefly. Messages have it, and the page's address, because
// some drivers print nothing but the message.
func (c *checker) place(pos token.Pos) string {
	position := c.Fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(position.Filename), position.Line)
}

func (c *checker) report(pass *analysis.Pass) {
	silenced := silencedLines(pass)
	slices.SortStableFunc(c.findings, func(a, b finding) int { return cmp.Compare(a.at.Pos(), b.at.Pos()) })
	for _, f := range slices.CompactFunc(c.findings, func(a, b finding) bool { return a.at == b.at && a.rule == b.rule }) {
		if silenced[lineOf(pass.Fset, f.at.Pos())] {
			continue
		}
		page := manual + "/" + f.rule + ".md"
		pass.Report(analysis.Diagnostic{
			Pos: f.at.Pos(), End: f.at.End(), Category: f.rule, URL: page,
			Message:        fmt.Sprintf("%s (%s)", f.message, page),
			Related:        []analysis.RelatedInformation{{Pos: f.other, Message: f.note}},
			SuggestedFixes: f.fix,
		})
	}
}
