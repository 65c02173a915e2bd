"""Carries, from where work is scheduled to where it runs, which test it belongs to and what set it off."""

from __future__ import annotations

import _thread
import sys
from _contextvars import ContextVar

from . import log, stacks
from .imports import on_import, wrap
from .pauses import pause_at
from .real import Real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from concurrent.futures import Future
    from threading import Thread
    from types import ModuleType

    from .stacks import Site


class Running:
    """The test that runs now. Python's runners run one at a time in a process."""

    test: int | None = None
    in_hook = False


class Origin:
    """Where a thread, a timer or a task was set off."""

    def __init__(self, how: str) -> None:
        outer = current()
        self.how = how
        self.site = stacks.here()
        self.since = log.latest
        self.test: int | None = outer.test if outer else Running.test
        self.due = 0.0


_main = _thread.get_ident()
_of_task: ContextVar[Origin | None] = ContextVar("afterclose", default=None)
_of_job: dict[int, Origin] = {}  # by thread, while it does a job of an executor's
_of_thread: dict[int, tuple[Callable[[], Thread | None], Origin]] = {}  # by id, with a weak reference
_unreported: dict[Origin, Callable[[], bool]] = {}  # with a test of whether it is still pending
writers: set[int] = set()  # the threads that have logged a write
# Those that have ended are dropped when there are so many.
_MAX_UNREPORTED = 1000


def background_thread() -> int | None:
    """Returns the caller's, unless that is the main one."""
    thread = _thread.get_ident()
    return None if thread == _main else thread


def current() -> Origin | None:
    thread = getattr(sys.modules.get("threading"), "_active", {}).get(_thread.get_ident())
    _, of_thread = _of_thread.get(id(thread), (None, None))
    return _of_job.get(_thread.get_ident()) or _of_task.get() or of_thread


def who(site: Site, origin: Origin | None) -> dict[str, object]:
    """Returns the fields that say who makes an event."""
    if origin is None:
        return {"site": stacks.logged(site), "test": Running.test, "hook": Running.in_hook}
    described = {"how": origin.how, "site": stacks.logged(origin.site), "since": origin.since}
    return {"site": stacks.logged(site), "test": origin.test, "hook": Running.in_hook, "origin": described}


def who_is_here() -> dict[str, object]:
    return who(stacks.here(), current())


def _expect(origin: Origin, is_pending: Callable[[], bool]) -> None:
    if len(_unreported) >= _MAX_UNREPORTED:
        _unreported.pop(next(iter(_unreported.copy())), None)
    _unreported[origin] = is_pending


def report_pending() -> None:
    """Logs the work that has not ended, the first time that it is seen so."""
    for origin, is_pending in _unreported.copy().items():
        _unreported.pop(origin, None)
        if is_pending():
            wait_ms = max(origin.due - Real.monotonic(), 0) * 1000
            log.add("pending", ms=wait_ms, site=stacks.logged(origin.site), test=origin.test)


def drain(test: int) -> None:
    """In a hidden run, waits for the timers that a test has left. The process may exit before they fire."""
    limit = Real.monotonic() + log.orders.get("drain_ms", 0) / 1000
    for reference, origin in _of_thread.copy().values():
        thread = reference()
        if thread and origin.test == test and origin.how == "timer" and origin.due < limit and "drain_ms" in log.orders:
            thread.join(limit - Real.monotonic())


def _adapt_threading(threading: ModuleType) -> None:
    import weakref

    def start(call: Callable[[], object], args: tuple[object, ...]) -> object:
        __tracebackhide__ = True
        with log.safely:
            thread: Thread = args[0]  # type: ignore[assignment]
            key = id(thread)
            origin = Origin("timer" if isinstance(thread, threading.Timer) else "thread")
            if origin.how == "timer":
                origin.due = Real.monotonic() + (vars(thread)["interval"] or 0)
            reference = weakref.ref(thread, lambda _: _of_thread.pop(key, None))
            _of_thread[key] = (reference, origin)
            _expect(origin, lambda: _is_at_work(reference()))
            _pause_at_start(thread, origin)
        return call()

    def join(call: Callable[[], object], args: tuple[object, ...]) -> object:
        __tracebackhide__ = True
        result = call()
        thread: Thread = args[0]  # type: ignore[assignment]
        if thread.ident in writers and not thread.is_alive():
            writers.discard(thread.ident)
            log.add("joined", thread=thread.ident)
        return result

    wrap(threading.Thread, "start", start)
    wrap(threading.Thread, "join", join)


def _is_at_work(thread: Thread | None) -> bool:
    if thread is None or not thread.is_alive():
        return False
    # An executor's jobs are followed one by one, and a timer that has been cancelled only has to wake.
    idles = getattr(getattr(thread, "_target", None), "__module__", "") == "concurrent.futures.thread"
    cancelled = type(thread).__name__ == "Timer" and vars(thread)["finished"].is_set()
    return not idles and not cancelled


def _pause_at_start(thread: Thread, origin: Origin) -> None:
    pause = pause_at(origin.site, origin.test, start=True)
    if pause is None:
        return
    run = thread.run

    def run_late() -> None:
        pause()
        run()

    vars(thread)["run"] = run_late


def _adapt_executor(module: ModuleType) -> None:
    import functools

    submit = module.ThreadPoolExecutor.submit

    def run(origin: Origin, job: Callable[[], object]) -> object:
        __tracebackhide__ = True
        _of_job[_thread.get_ident()] = origin
        try:
            return job()
        finally:
            del _of_job[_thread.get_ident()]

    @functools.wraps(submit)
    def submit_job(self: object, job: Callable[[], object], /, *args: object, **named: object) -> Future[object]:
        origin = Origin("thread")
        future: Future[object] = submit(self, run, origin, lambda: job(*args, **named))
        future.add_done_callback(lambda _: _unreported.pop(origin, None))
        _expect(origin, lambda: True)
        return future

    module.ThreadPoolExecutor.submit = submit_job


def _adapt_asyncio(module: ModuleType) -> None:
    import weakref

    def scheduling(call: Callable[[], object], how: str) -> object:
        __tracebackhide__ = True
        origin = Origin(how)
        token = _of_task.set(origin)  # the task or the timer takes a copy of this context
        try:
            made = call()
        finally:
            _of_task.reset(token)
        if how == "task":
            task = weakref.ref(made)
            _expect(origin, lambda: not getattr(task(), "done", lambda: True)())
        return made

    wrap(module.BaseEventLoop, "create_task", lambda call, _: scheduling(call, "task"))
    wrap(module.BaseEventLoop, "call_at", lambda call, _: scheduling(call, "timer"))


def install() -> None:
    on_import("threading", _adapt_threading)
    on_import("concurrent.futures.thread", _adapt_executor)
    on_import("asyncio.base_events", _adapt_asyncio)
