//go:build !linux

package main

func fixturePrograms() map[string]func() { return map[string]func(){} }
