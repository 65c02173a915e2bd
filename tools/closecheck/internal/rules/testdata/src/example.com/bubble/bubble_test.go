package bubble

import (
	"testing"
	"testing/synctest"
)

func TestBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		go func() { t.Log("awaited by the bubble") }()
	})
}
