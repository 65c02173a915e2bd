package report

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func zipped(namesAndTexts ...string) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		must(io.WriteString(must(w.Create(pair[0])), pair[1]))
	}
	must(0, w.Close())
	return data.String()
}

func gzipped(text string) string {
	var data bytes.Buffer
	w := must(gzip.NewWriterLevel(&data, gzip.BestSpeed))
	must(io.WriteString(w, text))
	must(0, w.Close())
	return data.String()
}

func tarred(namesAndTexts ...string) string {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		must(0, w.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))}))
		must(io.WriteString(w, pair[1]))
	}
	must(0, w.Close())
	return data.String()
}

func TestReportCountsWhateverItsNameAndPacking(t *testing.T) {
	shard := probed(race("hub.save", 1))
	sorted := strings.Replace(shard, `"schema":1,`, `"a":"`+strings.Repeat("x", 1<<15)+`","schema":1,`, 1)
	in(t, map[string]string{
		"out/shard-1": shard, "out/2.log": shard, "out/3.json.gz": gzipped(shard), "out/4.json": gzipped(shard),
		"out/5.tar":    tarred("a/five", shard, "a/._five.json", "\x00\x05\x16\x07", "a/test.log", ""),
		"out/6.tgz":    gzipped(tarred("six.gz", gzipped(shard))),
		"out/artifact": zipped("dir/", "", "a.tgz", gzipped(tarred("outputs.zip", zipped("b", zipped("seven", shard))))),
		"out/sorted":   sorted,
		"out/events":   strings.Repeat(`{"a": "`+strings.Repeat("x", 1<<15)+`"}`+"\n", 2),
		"out/log.gz":   gzipped("PASS"),
	})
	r := try("out")
	if r.err != nil || strings.Contains(r.out, "INCONCLUSIVE") || !strings.Contains(r.out, "in 8 reports") {
		t.Errorf("got %+v", r)
	}
}

func TestWhatMayHaveBeenAReportIsNeverClean(t *testing.T) {
	packed := gzipped(tarred("a", probed()))
	bomb := probed()
	for range 9 {
		bomb = gzipped(bomb)
	}
	for _, c := range []struct {
		name, text, want string
		isError          bool // even without --fail-on
	}{
		{"shard", "", "it is empty", false},
		{"shard", "\x00\x00\x00", "it is empty", false},
		{"shard.json", "", "it is empty", true},
		{"shard.log", probed()[:20], "it is cut short", true},
		{"shard", `{"command": ["go", "te`, "it is cut short", false},
		{"shard", "PASS\n" + probed(), "does not begin as one", false},
		{"shard.json", "[" + probed() + "]", "does not begin as one", true},
		{"shard.json", "<html>404", "it is not JSON", false},
		{"shard", `{"schema": 1, "kind": "future"}`, `its kind is "future"`, false},
		{"shard", `{"schema": "1", "verdict": "clean"}`, `it has no "schema"`, false},
		{"shard", `{"schema": 2, "kind": "future"}`, "it has schema 2", true},
		{"shard.tar.zst", "\x28\xb5\x2f\xfd..", "packed with zstd", true},
		{"shard", zipped("inner", ""), "shard/inner: it is empty", false},
		{"shard", packed[:len(packed)-4], "unexpected EOF", true},
		{"shard", tarred("a", probed(), "b", probed())[:1024], "unexpected EOF", true},
		{"shard", bomb, "limit of 8 times", true},
		{"shard", `{"schema": 1, "kind": "merged"}`, `no list of "reports"`, true},
	} {
		in(t, map[string]string{"out/good": probed(), "out/" + c.name: c.text})
		r := try("out")
		wantText(t, r.out, "INCONCLUSIVE could not read out", c.want, "probe report: inconclusive")
		if (r.err != nil) != c.isError || try("--fail-on=error", "out").err == nil {
			t.Errorf("%s, with %q: got %v, or it passes --fail-on", c.name, c.text, r.err)
		}
		// A merge does not make it clean either.
		try("--format=json", "--output=merged.json", "out")
		wantText(t, fmt.Sprint(try("--fail-on=error", "merged.json").err), c.want)
	}
}

func TestShardWithNoReportIsNotClean(t *testing.T) {
	in(t, map[string]string{"1/a.json": probed(), "2/test.log": "killed"})
	wantText(t, run(t, "1", "2"), "could not read 2: there is no report in it", "inconclusive in 1 report")
}

func TestBazelTestlogsAndArtifacts(t *testing.T) {
	one, two := stressed(1, "idle", 0, 10, ""), stressed(2, "idle", 0, 20, "")
	in(t, map[string]string{
		"logs/a/test.outputs/outputs.zip": zipped("stress.json", one),
		"logs/a/test.log":                 "PASS",
		"logs/a/test.xml":                 "<testsuites/>",
		"logs/b/test.log":                 "",
		"logs/c/test.log":                 `{"Action": "start"}` + "\n" + probed(),
		"logs/c/test.cache_status":        "\x08\x01",
		"logs/b/test.outputs/stress.json": two,
		"logs/b/test.outputs/other.json":  `[1, 2]`,
		"artifact.zip":                    zipped("a/outputs.zip", zipped("stress.json", stressed(3, "idle", 0, 40, ""))),
		"copy.json":                       strings.ReplaceAll(one, " ", "\r\n"),
	})
	must(0, os.Symlink("logs", "bazel-testlogs"))
	must(0, os.Symlink("..", "logs/a/loop"))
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
		"":                                  "it is empty",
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

func TestReportBeyondALimitIsRefused(t *testing.T) {
	with := func(field string) string { return `{"schema": 1, "verdict": "clean", ` + field + "}" }
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count) + item + "]" }
	var cells []string
	for i := range 1024 { // each adds a row and a column
		cells = append(cells, fmt.Sprintf(`{"load": "%c%c%c", "procs": %d}`, 'a'+i/100, 'a'+i/10%10, 'a'+i%10, i+1))
	}
	for want, text := range map[string]string{
		"entries than the limit": with(`"findings": ` + list("{}", 250_000)),
		"items than the limit":   with(`"findings": [{"stack": ` + list("0", 1_000_000) + "}]"),
		"longer than the limit":  with(`"engine": "` + strings.Repeat("x", 2<<20) + `"`),
		"text than the limit":    with(`"command": ` + list(`"`+strings.Repeat("\x7f", 1<<20)+`"`, 8)),
		"nested more deeply":     with(`"x": ` + strings.Repeat("[", 40) + strings.Repeat("]", 40)),
		"give fewer at a time":   `{"schema": 1, "kind": "stress", "cells": [` + strings.Join(cells, ",") + "]}",
	} {
		in(t, map[string]string{"a.json": text})
		wantText(t, fmt.Sprint(try("a.json").err), want)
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
	for _, name := range []string{"probe", "stress", "rm", "why", "shake", "merged"} {
		f.Add(example("schema1/" + name + ".json"))
	}
	f.Add(gzipped(tarred("a.zip", zipped("b", probed()))))
	for _, text := range oddFlakes() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in(t, map[string]string{"a.json": text, "b.json": probed()})
		for _, format := range formats {
			if r := try("--format", format, "--base=a.json", "--base=b.json", "a.json", "b.json"); r.out == "" || strings.ContainsAny(r.out, "\x00\x1b\r") {
				t.Errorf("%s: got %q and %v", format, r.out, r.err)
			}
		}
	})
}
