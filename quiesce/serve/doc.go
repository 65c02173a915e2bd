// Package serve runs a server as part of a [quiesce.Owner], in one call.
//
// Each is a stage of the owner's closing: see [quiesce.Owner.Drain]. So start a server after
// whatever its handlers use. In its turn it stops taking work, and waits for the work that it has taken.
//
// It is apart from package quiesce so that a program with no server need not link net/http.
package serve
