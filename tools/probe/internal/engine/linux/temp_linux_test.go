package linux

import "testing"

func TestRunnersOwnPaths(t *testing.T) {
	for path, want := range map[string]bool{
		"/tmp/bats-run-a1B2c3": true, "/tmp/bats-run-a1B2c3/bats.12.out": true, "/tmp/bats-run-a1B2c3/test/3.name": true,
		"/tmp/bats-run-a1B2c3/test/3": false, "/tmp/bats-run-a1B2c3/file/1/repo": false, "/tmp/bats-run-a1B2c3/suite/x": false,
		"/tmp/pytest-of-me": true, "/tmp/pytest-of-me/pytest-4/popen-gw0": true, "/tmp/pytest-of-me/pytest-4/test_a0": false,
		"/tmp/other": false,
	} {
		if isRunnersOwn(path) != want {
			t.Errorf("%s: got %v", path, !want)
		}
	}
}
