//go:build !linux

package teardown

func confine() error { return nil }
