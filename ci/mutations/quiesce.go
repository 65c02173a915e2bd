package main

// quiesceMutations breaks the guarantees of docs/quiesce.md. None may widen whom a
// process tree signals beyond the test's own descendants.
func quiesceMutations() []mutation {
	m := oneEdit("quiesce-", "quiesce", "")
	ofReplace := oneEdit("quiesce-", "quiesce", "quiesce/internal/atomicfile")
	const replace = "internal/atomicfile/atomicfile.go"
	const tree, group = "internal/proctree/proctree.go", "internal/proctree/group_unix.go"
	const tie, output = "internal/proctree/tie_unix.go", "internal/proctree/output.go"
	const order = "TestCloseWaitsAndThenReleasesInReverse"
	const stages = "TestStagesRunInReverseBeforeAnythingIsCancelled"
	return []mutation{
		m("goroutines-not-awaited", order, "close.go", "o.awaited += s.shut()", "s.shut()"),
		m("calls-not-awaited", order, "close.go", "o.awaited += o.calls.shut()", "o.calls.shut()"),
		m("nested-owner-not-stopped", order, "close.go", "child.stop(cause)", "_ = child"),
		m("late-work-dropped", "TestClosingRefusesWork", "work.go", "!s.enter() {\n\t\treturn refusal{o}", "!s.enter() {\n\t\treturn nil"),
		m("context-not-cancelled", "TestFailureStopsTheOwnerAndErrorsAreJoined", "close.go", "o.cancel(cause)", "_ = cause"),
		m("errors-not-joined", "TestFailureStopsTheOwnerAndErrorsAreJoined", "close.go", "return join(errs...)", "return join(errs[:min(1, len(errs))]...)"),
		m("second-close-does-not-wait", "TestFailureStopsTheOwnerAndErrorsAreJoined", "close.go", "o.collected = true", "if o.collected { o.mu.Unlock(); return nil }; o.collected = true"),
		m("panic-loses-its-stack", "TestPanicKeepsItsStack", "errors.go", "debug.Stack()", "debug.Stack()[:0]"),
		m("panic-is-silent", "TestPanicIsSeenWhenItHappens", "errors.go", "fmt.Fprintln(os.Stderr,", "fmt.Sprint(os.Stderr,"),
		m("nested-refusal-swallowed", "TestRefusedWorkIsAnEchoOnlyFromItsOwnOwners", "errors.go", "return o.isWithin(e.by)", "return true"),
		m("refused-write-swallowed", "TestRefusedLastWriteIsAFailure", "errors.go", `fmt.Errorf("%w", ErrClosed)`, "ErrClosed"),
		m("failed-close-swallowed", "TestFailedCloseIsNoEchoToItsCaller", "errors.go", "case failure, ", "case "),
		m("stop-waits-for-its-caller", "TestStopFromInsideClosesWithNoCaller", "close.go", "o.finishing = true\n\t\tgo o.finishAlone()", "o.finishing = true\n\t\to.finish()"),
		m("deadline-returns-nil", "TestShutdownNamesWhatRemains", "close.go", "return failure{join(late, o.failures())}", "_ = late; return nil"),
		m("remains-have-no-place", "TestShutdownNamesWhatRemains", "remains.go", "if r.pc != 0 {", "if false {"),

		m("released-first-in-first-out", order, "owner.go", "append(o.held.resources, r)", "append([]resource{r}, o.held.resources...)"),
		m("released-twice", order, "close.go", "err = protect(release)", "_ = protect(release); err = protect(release)"),
		m("failed-set-up-keeps-resources", "TestSetupIsAllOrNothing", "setup.go", "return join(err, o.Close())", "return err"),
		m("cancelled-set-up-starts-more", "TestSetupIsAllOrNothing", "setup.go", "p.stopIfEnded(s.ctx)", "_ = s"),
		m("closed-children-build-up", "TestRoundsLeaveNothing", "close.go", "delete(o.held.nested, child)", "_ = child"),

		m("stages-first-in-first-out", stages, "drain.go", "stages[b] - stages[a]", "stages[a] - stages[b]"),
		m("failure-skips-the-stages", stages, "work.go", "o.ask(err)", "o.stop(err)"),
		m("signal-skips-the-stages", "TestServiceFinishesAllThatItHasAccepted", "setup.go", "o.ask(cause)", "o.stop(cause)"),
		m("cancelled-stage-not-named", "TestDeadlineCancelsTheRestAndNamesIt", "drain.go", "o.held.failures = append(o.held.failures, failure{err})", "_ = err; o.held.failures = append(o.held.failures, deadline.Err())"),
		m("dropped-job-is-no-failure", "TestAcceptedWorkIsNeverDroppedInSilence", "queue.go", "if waiting+len(running) == 0 {", "if true {"),
		m("failed-job-swallowed", "TestFailedJobLosesNoOther", "queue.go", "return asFailure(err)", "return err"),

		m("pending-timer-fires", "TestPendingTimerNeverFires", "timer.go", "t.due = time.Now().Add(d)", "t.due = time.Now().Add(d); time.AfterFunc(d, func() { t.f(o.ctx) })"),
		m("running-timer-not-awaited", "TestRunningTimerIsAwaited", "timer.go", "t.site.run(t.call)", "t.site.run(func(ctx context.Context) error { go t.call(ctx); return nil })"),
		m("debounced-write-lost", "TestDebounce", "timer.go", "if !now {", "if !now || last {"),

		m("dir-writes-after-close", "TestDirRefusesEverythingAfterClose", "dir.go", "return result, &fs.PathError{Op: op, Path: name, Err: ErrClosed}", "return f()"),
		m("dir-refuses-draining-work", "TestDrainingWorkCanFlush", "dir.go", "operations: New(context.Background())", "operations: New(context.WithValue(o.ctx, 0, 0))"),
		m("files-left-open", "TestDirRefusesEverythingAfterClose", "dir.go", "if err := f.file.Close();", "if _, err := f.file.Stat();"),
		m("removed-dir-comes-back", "TestRemovedDirDoesNotComeBack", "dir.go", "d.root.MkdirAll(name, perm)", "os.MkdirAll(filepath.Join(d.Name(), name), perm)"),
		m("replace-not-atomic", "TestReplaceIsAtomic", replace, "err = root.Rename(temp, name)", "err = errors.Join(root.WriteFile(name, data, perm), root.Remove(temp))"),
		ofReplace("temporary-file-left", "TestFailedSyncLeavesTheOldFileAlone", replace, "return errors.Join(err, root.Remove(temp))", "return err"),
		ofReplace("folder-not-synced", "TestSyncsTheFileAndThenItsFolder", replace, "err = sync(f)\n", "err = nil\n"),
		ofReplace("link-replaced", "TestFollowsLinks", replace, "info.Mode()&fs.ModeSymlink == 0", "true"),
		ofReplace("mode-not-kept", "TestKeepsTheMode", replace, "if old == nil {", "if true {"),
		ofReplace("open-for-a-moment", "TestTemporaryFileBeginsPrivate", "internal/atomicfile/system_other.go", "&0o700)", ")"),

		m("killed-with-no-grace", "TestAskedTreeHasItsGrace", tree, "living = t.askToStop(grace)", ""),
		m("not-asked-to-stop", "TestAskedTreeStopsCleanly", tree, "groupAsked = t.sys.askGroup(living)", "grace = min(grace, time.Second)"),
		m("kill-not-reported", "TestDeafTreeIsKilled", "process.go", "len(end.Killed) > 0", "false"),
		m("grandchildren-left", "TestDeafTreeIsKilled", tree, "t.kill(living, &end)", "t.cmd.Process.Kill(); end.Killed = []string{living[0].String()}"),
		m("detached-descendant-left", "TestDescendantThatLeftTheGroupIsEnded", group, "&& strings.Contains(entry, s.mark)", "&& false"),
		m("neighbour-signalled", "TestOtherProcessesAreLeftAlone", group, "mark: rand.Text()", `mark: fmt.Sprint("mutant", os.Getpid(), "tree", rand.Text()[:0])`),
		m("orphan-with-output-hangs", "TestUntraceableHolderOfOutputIsReported", "process.go", "cmd.WaitDelay == 0", "cmd.WaitDelay = 0; false"),
		m("slow-writer-cut-off", "TestSlowWriterGetsAllOutput", output, "close(o.treeGone)", "_ = o"),
		m("writer-error-lost", "TestFailedWriteOfOutputIsReported", output, "errors.Join(outputErr, o.err)", "nil"),
		m("hidden-descendant-passed-over", "TestHiddenDescendantIsReported", tree, "t.sys.hasHiddenMember()", "false"),
		m("tie-leaves-its-group", "TestTiedChildThatExitsPolitelyTakesItsGroupAlong", tie, "armTripwire()", ""),
		m("tie-misses-an-early-death", "TestLauncherKilledBeforeTheChildsFirstLine", tie, "if hasEnded(fd, 0) {\n\t\tdie()", "if hasEnded(fd, 0) {\n\t\treturn context.Background(), true"),
		m("tie-misses-a-later-death", "TestLauncherKilledAtRandomMoments", tie, "for !hasEnded(fd, -1) {", "for hasEnded(fd, -1) { return"),
		m("tied-child-gets-no-grace", "TestTiedChildGetsItsGrace", tie, "cancel(errLauncherGone)", "_ = cancel; die()"),
	}
}
