package unclosed

import (
	"os"
	"testing"
)

func checkedSegment(path string) *segment {
	s := &segment{}
	if _, err := os.Stat(path); err == nil {
		s.file, _ = os.Open(path)
	}
	return s
}

func TestAnErrorIsNoOption(t *testing.T) {
	checkedSegment("a") // want `never closed`
}

func loudFile(t *testing.T, loud bool) *os.File {
	f, err := os.Open("a")
	if err != nil {
		t.Fatal(err)
	}
	if loud {
		t.Log(f.Name())
	}
	return f
}

func TestFlagThatSaysNothingOfTheError(t *testing.T) {
	loudFile(t, false) // want `never closed`
}
