"""Logs where each child process is started and told to end, and when it has ended."""

from __future__ import annotations

import _thread
import sys

from . import log, origins
from .imports import on_import, wrap
from .real import Real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# SIGINT, SIGQUIT, SIGKILL and SIGTERM. Others, such as SIGHUP, ask a process to go on in another way.
_ENDING = (2, 3, 9, 15)
_CATCHABLE = (2, 3, 15)
# With more, a test that gives its child a time to end fails. With less, a slow runner has not reached its teardown.
_SLOW_EXIT_SECONDS = 0.1
_PF_EXITING = 4  # in linux/sched.h

_unwaited: dict[int, Callable[[], object]] = {}  # by pid, a weak reference to what has its return code
_killed: set[int] = set()
_asked: set[int] = set()  # they have been sent a signal that they can catch
log.at_start.append(_unwaited.clear)


def _read_proc(pid: int, name: str) -> bytes:
    """Returns nothing if the process has gone, or if this is not Linux."""
    try:
        fd = Real.open(f"/proc/{pid}/{name}", 0)
        try:
            return Real.read(fd, 65536)
        finally:
            Real.close(fd)
    except OSError:
        return b""


def _has_taken_signal(pid: int) -> bool:
    pending = _read_proc(pid, "status").partition(b"\nShdPnd:")[2].partition(b"\n")[0]
    return bool(pending) and not any(int(pending, 16) >> (signal - 1) & 1 for signal in _CATCHABLE)


def _has_ended(pid: int, child: object) -> bool:
    """A program can wait in many ways, as for the end of a pipe. Each shows in the child's state."""
    if sys.platform != "linux":
        return getattr(child, "returncode", 0) is not None or getattr(child, "stdout", None) is not None
    stat = _read_proc(pid, "stat")
    return not stat or bool(int(stat.rpartition(b")")[2].split()[6]) & _PF_EXITING)


def report_exits() -> None:
    for pid, reference in _unwaited.copy().items():
        child = reference()
        if _has_ended(pid, child):
            _unwaited.pop(pid, None)
            if pid in _killed and getattr(child, "returncode", None) is None:
                log.add("unheard", child=pid)
            _killed.discard(pid)
            _asked.discard(pid)
            log.add("waited", child=pid)
        elif pid in _asked and _has_taken_signal(pid):
            _asked.discard(pid)
            log.add("handled", child=pid)


def _note_kill(pid: int) -> None:
    if pid not in _killed:
        _killed.add(pid)
        log.add("kill", child=pid, **origins.who_is_here())


def signalled(args: tuple[object, ...]) -> None:
    pid, signal = args
    if isinstance(pid, int) and pid in _unwaited and signal in _ENDING:
        _note_kill(pid)
        if signal in _CATCHABLE:
            _asked.add(pid)


def ran(_: tuple[object, ...]) -> None:
    log.add("run", **origins.who_is_here())


def _starting(call: Callable[[], object], args: tuple[object, ...]) -> object:
    __tracebackhide__ = True
    result = call()
    with log.safely:
        import weakref

        child = getattr(args[0], "_popen", args[0])  # a Process of multiprocessing has one
        pid = vars(child)["pid"]
        report_exits()
        log.add("spawn", child=pid, **origins.who_is_here())
        _unwaited[pid] = weakref.ref(child)
    return result


def _waiting(call: Callable[[], object], _: tuple[object, ...]) -> object:
    __tracebackhide__ = True
    result = call()
    with log.safely:
        report_exits()  # the child may be dropped before the next report, and its return code with it
    return result


def _slow_to_end(send: Callable[[int, int], None]) -> Callable[[int, int], None]:
    """In a hidden run a child is first stopped for a while, so that a test which does not wait cannot be lucky."""
    from _signal import SIGCONT, SIGSTOP  # type: ignore[import-not-found]

    def finish(pid: int, signal: int) -> None:
        never = _thread.allocate_lock()
        never.acquire()
        never.acquire(timeout=_SLOW_EXIT_SECONDS)
        try:
            send(pid, signal)
            send(pid, SIGCONT)
        except OSError:
            pass  # it has gone

    def send_slowly(pid: int, signal: int) -> None:
        if pid not in _unwaited or signal not in _ENDING or _has_ended(pid, None):
            return send(pid, signal)
        _note_kill(pid)
        send(pid, SIGSTOP)
        _thread.start_new_thread(finish, (pid, signal))

    return send_slowly


def _adapt(owner: object, start: str, wait: str) -> None:
    wrap(owner, start, _starting)
    wrap(owner, wait, _waiting)


def install() -> None:
    on_import("subprocess", lambda module: _adapt(module.Popen, "__init__", "wait"))
    on_import("multiprocessing.process", lambda module: _adapt(module.BaseProcess, "start", "join"))
    if "drain_ms" in log.orders:
        for name in ("kill", "killpg"):
            setattr(sys.modules["os"], name, _slow_to_end(getattr(sys.modules["os"], name)))
