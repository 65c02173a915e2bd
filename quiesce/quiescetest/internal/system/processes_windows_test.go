package system

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const asLister = "AFTERCLOSE_TEST_LISTER"

// A lister prints the pids that it sees, once for each line of its input.
func TestMain(m *testing.M) {
	if os.Getenv(asLister) == "" {
		os.Exit(m.Run())
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(strings.Join(pids(), " "))
	}
}

func pids() (all []string) {
	processes, err := Processes()
	if err != nil {
		panic(err)
	}
	for _, p := range processes {
		all = append(all, strconv.Itoa(p.PID))
	}
	return all
}

func startLister(t *testing.T) (pid string, list func() []string) {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	self, err := os.Executable()
	must(err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), asLister+"=1")
	in, err := cmd.StdinPipe()
	must(err)
	out, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	t.Cleanup(func() {
		must(in.Close())
		must(cmd.Wait())
	})
	list = func() []string {
		_, err := io.WriteString(in, "\n")
		must(err)
		line, err := bufio.NewReader(out).ReadString('\n')
		must(err)
		return strings.Fields(line)
	}
	list() // it has started
	return strconv.Itoa(cmd.Process.Pid), list
}

// The listers stand for the tests of two packages, and this process for go test.
func TestAnotherPackagesTestIsLeftAlone(t *testing.T) {
	first, seenByFirst := startLister(t)
	second, _ := startLister(t)
	if seen := pids(); !slices.Contains(seen, first) || !slices.Contains(seen, second) {
		t.Errorf("the parent of %s and %s sees %q", first, second, seen)
	}
	if seen := seenByFirst(); slices.Contains(seen, second) {
		t.Errorf("%s sees its sibling %s", first, second)
	}
}
