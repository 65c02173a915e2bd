// Package goleak stands in for the real one, of which the probe only reads the calls.
package goleak

func IgnoreTopFunction(name string) string { return name }
func IgnoreAnyFunction(name string) string { return name }
