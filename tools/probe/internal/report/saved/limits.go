package saved

import (
	"fmt"
	"slices"

	"github.com/afterclose/afterclose/quiesce/support/display"
)

// These keep probe report within 1 GB of memory, whatever it is given. docs/report.md states them.
const (
	mostHeld       = 256 << 20 // all reports together, and the zip archives that are open
	reportOverhead = 256       // bytes that a report costs beside its text, so that tiny ones count too
	mostNamed      = 1000      // files of each sort that were not read
	longestName    = 4096      // of a file in an archive or a merged report; the rest is dropped

	mostUnpacked   = 4 << 30 // bounds the time that a bomb takes
	memberOverhead = 4 << 10 // so that empty files count towards it too
	mostLayers     = 8       // an archive can hold itself
)

// The limits of one report. Decoded, the three bytes of "{}," can take hundreds.
const (
	mostEntries = 250_000   // in its own lists, which hold the large structs
	mostItems   = 1_000_000 // in all its lists
	mostText    = 32 << 20  // in all its values, as a terminal would show them
	longestText = 2 << 20   // of one value; a replay is as long as its command
	mostNesting = 32
)

var (
	errNoRoom = fmt.Errorf("it would take the reports beyond the limit of %d MiB", mostHeld>>20)
	errBomb   = fmt.Errorf("the archives unpack to more than the limit of %d GiB", mostUnpacked>>30)
)

// isTimings knows the lists that grow with the length of a run. They are never decoded.
// The "pauses" of a flake are another thing: they are the result.
func isTimings(kind string, key value) bool {
	return !hasFlakes(kind) && (key.is("stalls") || key.is("pauses"))
}

// A tally is what the decoding of a report would have to hold.
type tally struct {
	kind                 string // of the report
	entries, items, text int
	commands             []value
}

// measure returns an error if a report passes a limit.
func measure(report value, kind string) (*tally, error) {
	t := &tally{kind: kind}
	return t, t.add(report, 0, true)
}

func (t *tally) add(v value, depth int, decoded bool) error {
	if depth > mostNesting {
		return fmt.Errorf("it is nested more deeply than the limit of %d", mostNesting)
	}
	if !v.isList() && !v.isObject() {
		return t.addText(v, decoded)
	}
	for key, member := range v.members() {
		if err := t.addText(key, false); err != nil {
			return err
		}
		if v.isList() && decoded {
			if err := t.addItem(depth); err != nil {
				return err
			}
		}
		if decoded && isCommand(key, member) {
			if err := t.addItem(0); err != nil { // an object can repeat a key without end
				return err
			}
			t.commands = append(t.commands, member)
		}
		if err := t.add(member, depth+1, decoded && !isTimings(t.kind, key)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) addItem(depth int) error {
	t.items++
	if depth == 1 {
		t.entries++
	}
	switch {
	case t.entries > mostEntries:
		return fmt.Errorf("it has more findings or other entries than the limit of %d", mostEntries)
	case t.items > mostItems:
		return fmt.Errorf("its lists have more items than the limit of %d", mostItems)
	}
	return nil
}

func (t *tally) addText(v value, decoded bool) error {
	if len(v) > longestText {
		return fmt.Errorf("it has a value that is longer than the limit of %d MiB", longestText>>20)
	}
	if !decoded {
		return nil
	}
	if slices.ContainsFunc(v, func(c byte) bool { return c > '~' }) { // one such byte can be shown as four
		t.text += len(display.Safe(v.text()))
	} else {
		t.text += len(v)
	}
	if t.text > mostText {
		return fmt.Errorf("it has more text than the limit of %d MiB", mostText>>20)
	}
	return nil
}
