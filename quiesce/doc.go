// Package quiesce gives a type a Close after which nothing of it runs, writes
// or lives.
//
// An [Owner] holds goroutines, calls in flight, timers, directories, process
// trees, other owners and any other resource. Closing it has four steps:
//
//  1. It runs its stages, if it has any, last added first: a server stops taking
//     requests, a [Queue] finishes its jobs. See [Owner.Drain] and package serve.
//     Meanwhile all else goes on as before. Where these pages say that closing has
//     begun, they mean the next step.
//  2. It refuses new work with [ErrClosed], cancels its context, drops pending
//     timers, and tells its processes and nested owners to stop.
//  3. It waits until all of that has ended. Meanwhile the work can still write
//     through a [Dir].
//  4. It releases its resources, last in, first out.
//
// A type usually keeps an Owner in a field, and has its own Close call
// [Owner.Close]. A service ends with [Owner.Wait].
//
// Everything here is safe for concurrent use, and works inside a
// [testing/synctest] bubble, where processes go by the real clock. The
// repository's docs/quiesce.md gives each guarantee for each system.
package quiesce
