package baseline

import (
	"strings"

	"github.com/afterclose/afterclose/quiesce/support/display"
	"github.com/afterclose/afterclose/tools/probe/internal/finding"
	"github.com/afterclose/afterclose/tools/probe/internal/finding/cause"
)

// A Cause is a finding as a baseline names it: its kind and its culprit.
type Cause string

// CauseOf returns the cause of a finding, without the secrets of an environment.
func CauseOf(f finding.Finding, environ []string) Cause {
	culprit := display.Safe(cause.Culprit(f, environ))
	culprit = strings.ReplaceAll(culprit, "#", "%23") // it would begin a comment
	return newCause(string(f.Kind) + " " + culprit)
}

// EntryFor returns the cause under which a finding is listed, or would be. An entry that
// names only a program or a script covers all of it, whatever a helper can tell apart.
func (u *Use) EntryFor(f finding.Finding, environ []string) Cause {
	if f.Language != "" {
		if whole := CauseOf(f.Unnamed(), environ); u.Has(whole) {
			return whole
		}
	}
	return CauseOf(f, environ)
}

// FlakeKind begins the entry of a flaky test.
const FlakeKind = "flake"

// CauseOfFlake names a flake by its top-level test, since the next search may well find another line.
func CauseOfFlake(pkg, test string) Cause {
	top, _, _ := strings.Cut(test, "/")
	return newCause(FlakeKind + " " + display.Safe(pkg+" "+top))
}

// Kind returns the first word of an entry.
func (c Cause) Kind() string {
	kind, _, _ := strings.Cut(string(c), " ")
	return kind
}

func newCause(text string) Cause { return Cause(strings.Join(strings.Fields(text), " ")) }
