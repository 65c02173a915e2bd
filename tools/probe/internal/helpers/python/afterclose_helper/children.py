"""Logs where each child process is started and told to end, and when the program has waited for it."""

from __future__ import annotations

import os
import sys

from . import log, origins
from .imports import on_import, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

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


def _adapt_subprocess(module: ModuleType) -> None:
    wrap(module.Popen, "__init__", _starting)
    # A Popen that is dropped reaps its child if that happens to have ended, which is no wait.
    # This runs at the exit too, when globals may have gone.
    drop, unwaited, was_waited_for = module.Popen.__del__, _unwaited, _was_waited_for

    def dropped(child: object) -> None:
        pid = vars(child).get("pid", 0)
        if pid in unwaited and os and not was_waited_for(pid, child):
            del unwaited[pid]
        drop(child)

    module.Popen.__del__ = dropped


def install() -> None:
    on_import("subprocess", _adapt_subprocess)
    on_import("multiprocessing.process", lambda module: wrap(module.BaseProcess, "start", _starting))
