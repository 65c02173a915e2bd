// Package proctable lists the processes of Linux, macOS and Windows. It only
// reads: it asks nothing by a signal, not even by signal 0.
package proctable

// A Process is one that lives. A zombie does not.
type Process struct {
	PID, Parent int
	Started     int64 // in the system's own unit; 0 if the system does not tell
}
