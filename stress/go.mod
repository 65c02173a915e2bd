module github.com/afterclose/afterclose/stress

go 1.26.0

require (
	github.com/bazelbuild/rules_go v0.63.0
	github.com/afterclose/afterclose/quiesce v0.0.0-20261231024402-594db6fdef28
	golang.org/x/sys v0.50.0
	golang.org/x/term v0.48.0
	gonum.org/v1/gonum v0.18.0
)

require go.uber.org/goleak v1.3.0 // indirect
