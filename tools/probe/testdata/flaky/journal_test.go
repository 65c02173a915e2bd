package journal

import "testing"

func TestAdd(t *testing.T) {
	j := Open(t.TempDir())
	defer j.Close()
	j.Add("hello")
}
