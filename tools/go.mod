module github.com/afterclose/afterclose/tools

go 1.26.0

require (
	github.com/bazelbuild/rules_go v0.63.0
	github.com/bmatcuk/doublestar/v4 v4.10.7 // not v4.9.1: Gazelle 0.53 builds itself with that, and then only root can fetch it
	github.com/fsnotify/fsnotify v1.10.1
	github.com/google/go-cmp v0.7.0
	github.com/rogpeppe/go-internal v1.16.0
	github.com/afterclose/afterclose/stress v0.0.0-20261231024407-28e330e2e158
	github.com/yuin/goldmark v1.8.7
	golang.org/x/mod v0.43.0
	golang.org/x/sys v0.50.0
	golang.org/x/term v0.48.0
	golang.org/x/text v0.44.0
	golang.org/x/tools v0.52.0 // v0.53 changes internal/facts, and the nogo of rules_go 0.63 does not compile with it
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/golangci/plugin-module-register v0.1.2
	github.com/afterclose/afterclose/quiesce v0.0.0-20261231024407-28e330e2e158
)

require golang.org/x/sync v0.25.0 // indirect
