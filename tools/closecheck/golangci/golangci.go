// Package golangci is closecheck as a module plugin of golangci-lint. To import it registers the linter "closecheck".
package golangci

import (
	"errors"
	"fmt"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/afterclose/afterclose/tools/closecheck/internal/rules"
)

func init() { register.Plugin("closecheck", newPlugin) }

// A plugin is the settings of .golangci.yml, which are closecheck's flags.
type plugin struct {
	Openers []string `json:"openers"`
	Closers []string `json:"closers"`
}

func newPlugin(settings any) (register.LinterPlugin, error) {
	p, err := register.DecodeSettings[plugin](settings)
	if err != nil {
		return nil, fmt.Errorf("closecheck takes the lists openers and closers: %w", err)
	}
	return p, nil
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }

func (p plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	a := rules.NewAnalyzer()
	run := a.Run
	a.Run = func(pass *analysis.Pass) (any, error) { return run(withoutRelated(pass)) }
	var err error
	for _, name := range p.Openers {
		err = errors.Join(err, a.Flags.Set("openers", name))
	}
	for _, name := range p.Closers {
		err = errors.Join(err, a.Flags.Set("closers", name))
	}
	return []*analysis.Analyzer{a}, err
}

// withoutRelated returns a pass that reports only the first end of a fault, whose message names the second.
// golangci-lint would make a further issue of that, which the first one's nolint does not silence.
func withoutRelated(pass *analysis.Pass) *analysis.Pass {
	brief := *pass
	brief.Report = func(d analysis.Diagnostic) {
		d.Related = nil
		pass.Report(d)
	}
	return &brief
}
