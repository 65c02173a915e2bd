"""Logs where each child process is started and told to end, and when the program has waited for it."""

from __future__ import annotations

import os
import sys

from . import log, origins
from .imports import on_import, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# SIGINT, SIGQUIT, SIGKILL and SIGTERM. Others, such as SIGHUP, ask a process to go on in another way.
_ENDING = (2, 3, 9, 15)

_unwaited: dict[int, Callable[[], object]] = {}  # by pid, a weak reference to what has its return code
log.at_start.append(_unwaited.clear)


def _was_waited_for(pid: int, child: object) -> bool:
    if sys.platform == "linux":
        return not os.path.exists(f"/proc/{pid}")  # in whatever way, since it is there until then
    return getattr(child, "returncode", 0) is not None


def report_exits() -> None:
    for pid, child in _unwaited.copy().items():
        if _was_waited_for(pid, child()):
            _unwaited.pop(pid, None)
            log.add("waited", child=pid)


def signalled(args: tuple[object, ...]) -> None:
    pid, signal = args
    if pid in _unwaited and signal in _ENDING:
        log.add("kill", child=pid, **origins.who_is_here())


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


def install() -> None:
    on_import("subprocess", lambda module: wrap(module.Popen, "__init__", _starting))
    on_import("multiprocessing.process", lambda module: wrap(module.BaseProcess, "start", _starting))
