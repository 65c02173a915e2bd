package delay

import "testing"

func TestSteadyNames(t *testing.T) {
	for path, want := range map[string]string{
		"/tmp/a-x1Y2z3/state.json": "state.json", "beat-17.log": "beat-N.log", "tmp.Ab3xQ9": "tmp.N",
		"3f2a9c1e-77b0-4c1d-9e55-0a1b2c3d4e5f.lock": "N.lock",
	} {
		if got := steady(path); got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
