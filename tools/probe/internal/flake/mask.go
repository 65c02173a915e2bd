package flake

import (
	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// maxText is how many characters of a failure are kept. The replay shows the rest.
const maxText = 400

// Mask takes the secrets out of a report, and only then shortens its failure, since the
// start of a secret would not be recognised. Stacks come from source code, and stay.
func (r *Report) Mask(environ []string) {
	masker := secret.New(environ, r.Command)
	r.Command = masker.Args(r.Command)
	r.Log = masker.Text(r.Log)
	for i := range r.Notes {
		r.Notes[i] = clip(masker.Text(r.Notes[i]))
	}
	r.mask(masker)
}

// Mask is like that of a [Report].
func (r *Shaken) Mask(environ []string) {
	masker := secret.New(environ, r.Command)
	leaks := finding.Report{Command: r.Command, Findings: r.Findings}
	leaks.Mask(environ)
	r.Command = leaks.Command
	for i := range r.Notes {
		r.Notes[i] = clip(masker.Text(r.Notes[i]))
	}
	for _, flakes := range [][]Flake{r.Flakes, r.Failed} {
		for i := range flakes {
			flakes[i].mask(masker)
		}
	}
}

func (f *Flake) mask(masker *secret.Masker) {
	f.Test = masker.Text(f.Test)
	f.Replay = masker.Text(f.Replay)
	for _, tests := range [][]string{f.After, f.Needs} {
		for i := range tests {
			tests[i] = clip(masker.Text(tests[i]))
		}
	}
	for i := range f.Pauses {
		f.Pauses[i].Program = masker.Text(f.Pauses[i].Program)
	}
	if f.Failure != nil {
		f.Failure.Text = clip(masker.Text(f.Failure.Text))
	}
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxText {
		return string(runes[:maxText]) + "…"
	}
	return text
}
