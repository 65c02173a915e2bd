package inject

// A hookPoint is a place in the standard library, and what is put there. Nothing
// that is put there takes a line of its own, so line numbers stay as they are.
type hookPoint struct {
	// In is a function, such as "OpenFile" or "Root.Mkdir", or a struct type. It
	// is "" for any function.
	In string
	// Before is how the statement begins before which Code goes. Without it,
	// Code goes at the start of the function or at the end of the struct.
	Before string
	// Code may say $0, $1… for the parameters, the receiver first, and $r0, $r1…
	// for the results.
	Code string
	// Only is a build constraint, for a point that not every Go has.
	Only string
}

// call announces a call that takes a name, and root one that takes it in an os.Root.
func call(function, kind string) hookPoint {
	return hookPoint{In: function, Code: "defer probeCall(probe" + kind + `, nil, $0, "")()`}
}

func root(method, kind, only string) hookPoint {
	return hookPoint{In: "Root." + method, Code: "defer probeCall(probe" + kind + `, $0, $1, "")()`, Only: only}
}

// removesAt is where RemoveAll works by descriptor. Elsewhere it calls Remove.
const removesAt = "unix || go1.25"

// pointsOf returns the points of a package, or none if it has no hooks.
func pointsOf(pkg string) []hookPoint {
	switch pkg {
	case "runtime":
		return []hookPoint{
			{In: "g", Code: "probe probeG; probeLink probeLink"},
			{In: "casgstatus", Before: "if !gp.tracking {", Code: "probeStirred($0)"},
			{In: "cgocall", Code: "probeGoesUnseen()", Only: "linux"},
			{In: "timer", Code: "probe probeLineage"},
			{In: "newproc", Code: "probeGo(); if probeStartsLate($0, sys.GetCallerPC()) { return }"},
			{
				In: "selectgo", Before: "lockorder = lockorder[:",
				Code: "probeSelect(scases, pollorder, nsends, sys.GetCallerPC())",
			},
			{In: "newproc", Before: "runqput(", Code: "if probeBorn(gp, newg) { return }"},
			{In: "ready", Before: "runqput(", Code: "if probeWoken($0) { releasem(mp); return }"},
			{In: "park_m", Before: "schedule()", Code: "probeParked($0)"},
			{In: "Gosched", Code: "probeYield(getg())"},
			{In: "reentersyscall", Code: "getg().probe.syscalls++"},
			{In: "newTimer", Before: "t.modify(", Code: "probeArm(&t.timer)"},
			{In: "resetTimer", Code: "probeArm(&$0.timer)"},
			{In: "timer.unlockAndRun", Code: "probeFire($0)"},
			{In: "timer.unlockAndRun", Before: "ts.unlock(", Code: "probeFiring.Add(1)"},
			{In: "timer.unlockAndRun", Before: "ts.lock(", Code: "probeFiring.Add(-1)"},
			{In: "preprintpanics", Code: "probeCrash()"},
		}
	case "syscall":
		return []hookPoint{
			{In: "Bind", Code: "defer probeBind($1)()"},
			{In: "Mknod", Code: "defer probeMknod($0)()", Only: "unix"},
			{In: "Mkfifo", Code: "defer probeMknod($0)()", Only: "unix && !linux"}, // Linux's calls Mknod
			{In: "Syscall", Code: "probeSyscall($0)", Only: "linux"},
			{In: "Syscall6", Code: "probeSyscall($0)", Only: "linux"},
			{In: "forkExec", Code: "defer probeSpawned($0, &$r1)", Only: "linux"},
			{In: "Chdir", Code: "defer probeMoved()"},
			{In: "Fchdir", Code: "defer probeMoved()"},
		}
	case "os":
		return []hookPoint{
			{In: "OpenFile", Code: "defer probeOpened(nil, $0, &$r0); defer probeOpen(nil, $0, $1)()"},
			{In: "OpenRoot", Code: "defer probeOpenedRoot(nil, $0, &$r0)"},
			call("Mkdir", "Mkdir"), call("MkdirAll", "MkdirAll"), call("Remove", "Remove"),
			call("Stat", "Look"), call("Lstat", "Look"), call("Readlink", "Look"), call("ReadDir", "List"),
			{In: "Rename", Code: "defer probeCall(probeRename, nil, $1, $0)()"},
			{In: "Truncate", Code: "probeChange(nil, $0)"},
			{In: "Chmod", Code: "probeTouch(nil, $0)"},
			{In: "Chtimes", Code: "probeTouch(nil, $0)"},
			{In: "Link", Code: "defer probeCall(probeLink, nil, $1, $0)()"},
			{In: "Symlink", Code: `defer probeCall(probeSymlink, nil, $1, "")()`},
			{In: "Remove", Code: "defer probeRemoved(&$r0)"},
			{In: "RemoveAll", Code: "probeRemoveAll(nil, $0); defer probeRemovedAll(&$r0)"},
			{In: "removeAllFrom", Code: "probeDescend($1); defer probeAscend()", Only: removesAt},
			{In: "removeAllFrom", Before: "unlinkError :=", Code: "probeEmptied()", Only: removesAt},

			{In: "Root.OpenFile", Code: "defer probeOpened($0, $1, &$r0); defer probeOpen($0, $1, $2)()"},
			{In: "Root.OpenRoot", Code: "defer probeOpenedRoot($0, $1, &$r0)"},
			root("Mkdir", "Mkdir", ""), root("MkdirAll", "MkdirAll", "go1.25"), root("Remove", "Remove", ""),
			root("Stat", "Look", ""), root("Lstat", "Look", ""), root("Readlink", "Look", "go1.25"),
			{In: "Root.Rename", Code: "defer probeCall(probeRename, $0, $2, $1)()", Only: "go1.25"},
			{In: "Root.Link", Code: "defer probeCall(probeLink, $0, $2, $1)()", Only: "go1.25"},
			{In: "Root.Symlink", Code: `defer probeCall(probeSymlink, $0, $2, "")()`, Only: "go1.25"},
			// These open directories on their way, which must not pass for calls out of the hooks' sight.
			root("Chmod", "Look", "go1.25"), root("Chown", "Look", "go1.25"),
			root("Lchown", "Look", "go1.25"), root("Chtimes", "Look", "go1.25"),
			{In: "Root.Chmod", Code: "probeTouch($0, $1)", Only: "go1.25"},
			{In: "Root.Chtimes", Code: "probeTouch($0, $1)", Only: "go1.25"},
			{In: "Root.Remove", Code: "defer probeRemoved(&$r0)"},
			{In: "Root.RemoveAll", Code: "probeRemoveAll($0, $1); defer probeRemovedAll(&$r0)", Only: "go1.25"},

			{In: "file.close", Code: "probeCloseFile($0)"},
			{In: "root.Close", Code: "probeCloseRoot($0)"},
			{In: "File.Sync", Code: "defer probeDisk()()"},
			{In: "Process.Wait", Code: "defer probeReaped()", Only: "linux"},
			{In: "StartProcess", Code: "defer probeStarted($0, &$r0)"},
			{In: "StartProcess", Code: "if p := probeStartsSlowly($0, $1, $2); p != nil { return p, nil }"},
			{In: "Process.Signal", Code: "if probeSignalsLate($0, $1) { return nil }"},
			{In: "Exit", Before: "runtime_beforeExit(", Code: "probeExit($0)"},
		}
	case "net":
		return []hookPoint{
			{In: "netFD.setAddr", Code: "probeOpened($0, $2)"},
			{In: "netFD.Close", Code: "probeClosed($0)"},
		}
	case "testing":
		return []hookPoint{
			{In: "common", Code: "probe probeTest"},
			{In: "M.Run", Code: "probeBeginRun($0); defer probeEndRun()"},
			{In: "M.Run", Before: "parseCpuList(", Code: "probeListed($0)"},
			{In: "T.Run", Before: "if !ok || shouldFailFast() {", Code: "ok = ok && !probeSkips(testName)"},
			{In: "tRunner", Code: "probeBegin(&$0.common)"},
			{In: "tRunner", Before: "t.report()", Code: "probeEnding(&$0.common)"},
			{In: "tRunner", Before: "t.signal <-", Code: "probeEnd(&$0.common)"},
			{In: "fRunner", Code: "probeBegin(&$0.common)"},
			{In: "fRunner", Before: "f.signal <-", Code: "probeEnd(&$0.common)"},
			{In: "runExample", Code: `probeExample($0.Name); defer probeExample("")`},
			{In: "T.Parallel", Code: "probeParallel()"},
			{In: "B.runN", Code: "probeBenchmark()"},
			{In: "common.log", Code: "probeLog($0)"},
			{In: "outputWriter.Write", Code: "if $0 != nil && $0.c != nil { probeLog($0.c) }", Only: "go1.25"},
			{In: "common.Fail", Code: "probeFail($0)"},
			{Before: "if err := removeAll(", Code: "probeRemoveTempDir(c)"},
			{In: "AllocsPerRun", Code: "defer probePause()()"},
		}
	case ginkgo:
		return []hookPoint{{In: "Suite.runNode", Code: "probeSpec($0)"}}
	}
	return nil
}
