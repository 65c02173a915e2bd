package saved

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/afterclose/afterclose/quiesce/support/secret"
	"github.com/afterclose/afterclose/tools/probe/internal/rm/rmreport"
)

// A masking writes one report again without its secrets, which older releases saved.
// It works on the JSON, so that fields which it does not know are masked and kept.
type masking struct {
	kind      string // of the report
	masker    *secret.Masker
	strangers map[int]bool // of probe rm, by pid
	replay    func(string) string

	out     bytes.Buffer
	scratch bytes.Buffer
}

func (r *Reader) newMasking(kind string, c Content, commands []value) *masking {
	// A secret in a command can be in the output too, with nothing to mark it there.
	var withSecrets [][]string
	for _, command := range commands {
		if args := wordsOf(command); !slices.Equal(r.masker.Args(args), args) {
			withSecrets = append(withSecrets, args)
		}
	}
	m := &masking{kind: kind, masker: r.masker}
	if withSecrets != nil { // a new one has to go through the environment again
		m.masker = secret.New(r.environ, withSecrets...)
	}
	m.replay = m.masker.Text
	if c.Stress != nil {
		m.replay = replayMasker(m.masker, c.Stress)
	}
	if c.Removal != nil {
		m.strangers = c.Removal.Strangers()
	}
	return m
}

// isCommand knows the lists in which one word can mark the next as a secret.
func isCommand(key, v value) bool { return v.isList() && key.is("command") }

func wordsOf(list value) (words []string) {
	for _, word := range list.members() {
		words = append(words, word.text())
	}
	return words
}

// apply returns the report on one line. Two copies that differ only in space or escapes come out equal.
func (m *masking) apply(report value) []byte {
	m.out.Grow(len(report))
	m.write(nil, report, false)
	return m.out.Bytes()
}

func (m *masking) write(key, v value, ofStranger bool) {
	switch {
	case isTimings(m.kind, key):
		_ = json.Compact(&m.out, v) // it is valid
	case isCommand(key, v):
		m.writeCommand(wordsOf(v), ofStranger)
	case v.isObject() || v.isList():
		isStranger := len(m.strangers) > 0 && m.strangers[v.field("pid").number()]
		m.out.WriteByte(v[0])
		separator := ""
		for key, member := range v.members() {
			m.out.WriteString(separator)
			separator = ","
			if key != nil {
				m.out.Write(key)
				m.out.WriteByte(':')
			}
			m.write(key, member, isStranger)
		}
		m.out.WriteByte(v[len(v)-1])
	case !v.isString() || isKeyword(m.kind, key):
		m.out.Write(v)
	case key.is("replay"):
		m.writeText(m.replay(v.text()))
	default:
		m.writeText(m.masker.Text(v.text()))
	}
}

// isKeyword knows the fields that hold a word of ours or of the source code. A password
// may happen to equal one, as "postgres" does.
func isKeyword(kind string, key value) bool {
	// The "cause" in a matrix is a test's own words.
	if hasFlakes(kind) && slices.ContainsFunc([]string{"cause", "at", "shape", "goroutine"}, key.is) {
		return true
	}
	return slices.ContainsFunc([]string{
		"function", "file", "kind", "verdict", "severity", "outcome", "writer", "op", "load", "state", "type", "by",
		"start", // a time, which must still decode
	}, key.is)
}

func (m *masking) writeCommand(args []string, ofStranger bool) {
	if ofStranger {
		args = rmreport.ProgramOnly(args)
	}
	m.out.WriteByte('[')
	for i, arg := range m.masker.Args(args) {
		if i > 0 {
			m.out.WriteByte(',')
		}
		m.writeText(arg)
	}
	m.out.WriteByte(']')
}

func (m *masking) writeText(text string) {
	m.scratch.Reset()
	encoder := json.NewEncoder(&m.scratch)
	encoder.SetEscapeHTML(false) // or one byte could become six
	_ = encoder.Encode(text)     // every string has an encoding
	m.out.Write(bytes.TrimSuffix(m.scratch.Bytes(), []byte("\n")))
}
