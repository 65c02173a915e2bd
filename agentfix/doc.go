// Agentfix is a small agent host that closes properly. It is there to be read
// and copied from.
//
//	agentfix chat [-settings FILE] [-owned] DIR
//	agentfix serve [-settings FILE] DIR
//
// An [Agent] keeps a journal, a heartbeat and a log in its directory, and runs
// each turn in a worker process. A [Host] serves it to each [Client] over a
// loopback connection, in the caller's process or, with [Launch], in a child.
//
// Each has one [quiesce.Owner], and nothing is started except through it. The
// calls of [barrier.Reach] mark the points at which the tests hold the program.
// The repository's docs/agentfix.md lists the faults that they guard against.
package main
