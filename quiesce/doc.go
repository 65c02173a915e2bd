// Package quiesce gives a type a Close after which nothing of it runs, writes
// or lives.
//
// An [Owner] holds goroutines, calls in flight, timers, directories, process
// trees, other owners and any other resource. Closing it has three steps:
//
//  1. It refuses new work with [ErrClosed], cancels its context, drops pending
//     timers, and tells its processes and nested owners to stop.
//  2. It waits until all of that has ended. Meanwhile the work can still write
//     through a [Dir].
//  3. It releases its resources, last in, first out.
//
// A type usually keeps an Owner in a field, and has its own Close call
// [Owner.Close].
//
// Everything here is safe for concurrent use, and works inside a
// [testing/synctest] bubble, where processes go by the real clock. The
// repository's docs/quiesce.md gives each guarantee for each system.
package quiesce
