//go:build ignore && !go1.26

package runtime

func probeCollect() { GC() }
