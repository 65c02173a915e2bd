package finding_test

import (
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

func TestIgnoreCoversTestAndItsSubtests(t *testing.T) {
	for _, c := range []struct {
		glob, test string
		want       bool
	}{
		{"TestSave", "TestSave", true},
		{"TestSave", "TestSave/big/cold", true},
		{"TestSave", "TestSaveAll", false},
		{"TestSave", "TestOther/TestSave", false},
		{"TestSave*", "TestSaveAll/big", true},
		{"TestSave/big", "TestSave", false},
		{"TestSave/big", "TestSave/small", false},
		{"*/big file", "TestSave/big_file/cold", true},
		{"*", "", false},
	} {
		ignore := finding.Ignore{Tests: []string{c.glob}}
		if got := ignore.CoversTest(c.test); got != c.want {
			t.Errorf("%q covers %q: %t, want %t", c.glob, c.test, got, c.want)
		}
	}
}

func TestIgnoreKeepsFindingThatAnotherTestShows(t *testing.T) {
	ignore := finding.Ignore{Tests: []string{"TestA"}}
	if !ignore.CoversFinding(finding.Finding{Test: "TestA", Tests: []string{"TestA", "TestA/sub"}}) {
		t.Error("a finding of the ignored test is not covered")
	}
	if ignore.CoversFinding(finding.Finding{Test: "TestA", Tests: []string{"TestA", "TestB"}}) {
		t.Error("a finding of another test is covered")
	}
}

func TestRulesForTestsOutsideGo(t *testing.T) {
	for _, tt := range []struct {
		rule, test string
		want       bool
	}{
		{"store", "store > saves it", true}, {"saves it", "store > saves it", true}, {"store > *", "store > saves it", true},
		{"TestC", "TestC::test_a[x y]", true}, {"test_a", "TestC::test_a[x y]", true}, {"test_a[x y]", "test_a[x y]", true},
		{"saves", "store > saves it", false}, {"TestA/b", "TestA/b[1]", false},
	} {
		if got := (finding.Ignore{Tests: []string{tt.rule}}).CoversTest(tt.test); got != tt.want {
			t.Errorf("%q covers %q: %v", tt.rule, tt.test, got)
		}
	}
}
