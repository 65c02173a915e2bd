// The first tests always fail, and most of them end the process. That must not hide the last.
package broken

import (
	"os"
	"testing"
)

var isVerbose bool

func TestFails(t *testing.T) { t.Error("the token is", os.Getenv("API_TOKEN")) }
func TestPanics(*testing.T)  { panic("always") }
func TestHangs(*testing.T)   { select {} }
func TestExits(*testing.T)   { os.Exit(3) }

func TestPanicsElsewhere(t *testing.T) {
	t.Parallel()
	go panic("in a goroutine")
	select {}
}

func TestQuiet(t *testing.T) {
	if isVerbose {
		t.Error("it is verbose")
	}
}

func TestVerbose(*testing.T) { isVerbose = true }
