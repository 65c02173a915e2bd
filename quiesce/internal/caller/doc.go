// Package caller tells where a function was called from, cheaply enough to ask
// for every goroutine. runtime.Callers takes a third as long as starting one.
package caller
