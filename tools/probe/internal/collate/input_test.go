package collate

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func zipped(name, text string) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	must(must(w.Create(name)).Write([]byte(text)))
	must(0, w.Close())
	return data.String()
}

func TestBazelTestlogsAndArtifacts(t *testing.T) {
	one, two := stressed(1, "idle", 0, 10, ""), stressed(2, "idle", 0, 20, "")
	in(t, map[string]string{
		"logs/a/test.outputs/outputs.zip": zipped("stress.json", one),
		"logs/a/test.log":                 "PASS",
		"logs/b/test.outputs/stress.json": two,
		"logs/b/test.outputs/other.json":  `[1, 2]`,
		"artifact.zip":                    zipped("a/outputs.zip", zipped("stress.json", stressed(3, "idle", 0, 40, ""))),
		"copy.json":                       strings.ReplaceAll(one, " ", "\r\n"),
	})
	must(0, os.Symlink("logs", "bazel-testlogs"))
	must(0, os.Symlink("..", "logs/a/loop"))
	must(0, os.Symlink("missing", "logs/dangling"))
	r := try("bazel-testlogs", "artifact.zip", "logs/b", "copy.json")
	wantText(t, r.out, "idle   0/70 ", "clean in 3 reports")
	wantText(t, r.notes, "other.json: not a report")
	wantEqual(t, r.err, nil)
}

func TestEncodings(t *testing.T) {
	text := probed(race("hub.späte", 1))
	wide := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	in(t, map[string]string{"bom ü.json": "\ufeff" + text + "\r\n", "WIDE.JSON": wide})
	wantText(t, run(t, "."), "späte", "1 error, 0 warnings in 2 reports")
}

func TestBadFileIsNamedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "cut short",
		"<testsuites/>":                     "not a report that probe has saved: it is not JSON",
		`{"name": "package"}`:               "not a report",
		`{"schema": "other", "kind": "rm"}`: "not a report",
		`{"schema": 1, "kind": "Pod"}`:      "not a report",
		"null":                              "not a report",
		`{"schema": 2, "verdict": ["new"]}`: "it has schema 2, and this probe reads up to 1",
		`{"schema": 2, "kind": "stress"}`:   "it has schema 2",
		`{"schema": 1, ?`:                   "damaged at byte 15",
		probed() + probed():                 "damaged",
		stressed(1, "idle", 3, 2, ""):       "3 failures in 2 runs",
		stressed(1, "a|b", 0, 2, ""):        `load "a|b"`,
		`{"schema":1,"kind":"rm","dirs":1}`: `"dirs" cannot be the number`,
		`{"schema":1,"verdict":"findings","findings":[{"kind":"x"}]}`: `a finding of kind "x"`,
		`{"schema":1,"kind":"merged","reports":[{"report":{}}]}`:      "its report 1: not a report",
	} {
		in(t, map[string]string{"bad.json": text, "good.json": probed()})
		r := try("bad.json", "good.json")
		wantText(t, fmt.Sprint(r.err), "cannot read bad.json: ", want)
		wantText(t, r.out, "INCONCLUSIVE could not read bad.json", "inconclusive in 1 report")
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	whole := strings.TrimSpace(example("schema1/rm.json"))
	in(t, map[string]string{"cut.zip": zipped("a.json", whole)[:100]})
	wantText(t, fmt.Sprint(try(".").err), "cut.zip: zip: not a valid zip file")
	for size := range len(whole) {
		must(0, os.WriteFile("cut.json", []byte(whole[:size]), 0o666))
		if err := try(".").err; !strings.Contains(fmt.Sprint(err), "cut.json: it is cut short") {
			t.Fatalf("%d bytes: %v", size, err)
		}
	}
}

func TestNoReportIsAnError(t *testing.T) {
	in(t, map[string]string{"empty/test.log": "", "a.json": probed()})
	for args, want := range map[string]string{
		"": "no report to read", "empty": "there is no report in empty", "--base=empty a.json": "there is no report in empty",
		"missing.json": "cannot read missing.json: ", "--format=pdf a.json": "want one of text",
	} {
		r := try(strings.Fields(args)...)
		wantText(t, fmt.Sprint(r.err), want)
		wantEqual(t, r.out, "")
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"probe", "stress", "rm", "merged"} {
		f.Add(example("schema1/" + name + ".json"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		in(t, map[string]string{"a.json": text, "b.json": probed()})
		for _, format := range []string{"text", "markdown", "github", "junit", "html", "json"} {
			if r := try("--format", format, "--base=a.json", "--base=b.json", "a.json", "b.json"); r.out == "" || strings.ContainsAny(r.out, "\x00\x1b\r") {
				t.Errorf("%s: got %q and %v", format, r.out, r.err)
			}
		}
	})
}
