//go:build go1.25 && unix

package hooked

import "testing"

// Wine lacks what these need.

func TestRacyRootRename(t *testing.T) {
	root, dir := outer(t)
	go root.Rename(dir+"/old", dir+"/late")
}

func TestRacyRootLink(t *testing.T) {
	root, dir := outer(t)
	go root.Link(dir+"/old", dir+"/late")
}

func TestRacyRootSymlink(t *testing.T) {
	root, dir := outer(t)
	go root.Symlink("old", dir+"/late")
}
