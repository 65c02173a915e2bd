//go:build unix

package teardown

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func (s *scene) link(target, name string) {
	s.Helper()
	s.must(os.Symlink(target, s.path(name)))
}

func TestLinksAreNotFollowed(t *testing.T) {
	s := newScene(t, "a/sub/", "outside/file")
	s.link("../../outside", "a/sub/relative")
	s.link(s.path("outside"), "a/absolute")
	s.link("loop", "a/loop")
	s.link("outside", "plain")
	s.link("outside", "slashed")
	s.rm(removed, "a", "plain", "slashed/")
	s.wantPresent(false, "a", "plain", "slashed")
	s.wantPresent(true, "outside/file")
}

func TestLinkThatReplacesTheDirectoryIsNotFollowed(t *testing.T) {
	s := newScene(t, "a/file", "outside/file")
	removeAll(meddler{opening: func(path string) {
		s.must(os.Rename(path, s.path("moved")))
		s.link("outside", "a")
	}}, []string{s.path("a")})
	s.wantPresent(true, "outside/file")
}

func TestLookingFollowsNoLink(t *testing.T) {
	s := newScene(t, "a/")
	s.write("outside/real.pid", "7")
	s.link("../outside", "a/dir")
	s.link("../outside/real.pid", "a/link.pid")
	s.must(syscall.Mkfifo(s.path("a/fifo.pid"), 0o666))
	if err := readPIDFiles(t.Context(), []string{s.path("a")}, func(f pidFile) { t.Errorf("read %v", f) }); err != nil {
		t.Error(err)
	}
}

func TestGuardSeesThroughLinks(t *testing.T) {
	s := newScene(t, "users/me/sub/", "links/")
	t.Chdir(s.top)
	s.link("/", "links/root")
	s.link("../users", "links/users")
	s.link("../users/me", "links/me")
	s.link("../users/me/sub", "links/sub")
	s.wantRefused("", "is the root directory", "links/root", "links/root/")
	s.wantRefused(s.path("users/me"), "is the home directory", "links/me", "links/me/", "links/users/me", "links/sub/../../me")
	s.wantRefused(s.path("links/me"), "is the home directory", "users/me")
	s.wantRefused(s.path("links/me"), "contains the home directory", "users", "links")
}

func TestDotDotLeadsOutOfALinksTarget(t *testing.T) {
	s := newScene(t, "deep/target/", "deep/a/", "a/")
	s.link("deep/target", "link")
	s.rm(removed, "link/../a")
	s.wantPresent(false, "deep/a")
	s.wantPresent(true, "a")
}

func TestAccountNamesHome(t *testing.T) {
	const passwd = "# comment\nroot:x:0:7:root:/root:/bin/sh\nshort:x:7\nme:x:7:0:Me:/home/m e:/bin/sh\r\n"
	if got := homesIn(passwd, 7); !slices.Equal(got, []string{"/home/m e"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzHomesIn(f *testing.F) {
	f.Add("me:x:7:0:Me:/home/me:/bin/sh\n::7", 7)
	f.Fuzz(func(t *testing.T, passwd string, uid int) {
		for _, home := range homesIn(passwd, uid) {
			if !strings.Contains(passwd, ":"+home+":") || strings.ContainsAny(home, ":\n") {
				t.Errorf("got %q", home)
			}
		}
	})
}
