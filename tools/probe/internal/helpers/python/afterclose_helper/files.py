"""Logs the calls that add a name to a directory, and those that remove a directory.

Python tells of most by audit events.
"""

from __future__ import annotations

import os
import sys

from . import children, log, opens, origins, stacks
from .imports import on_import, wrap
from .pauses import WANTED, pause_at
from .real import Real, absolute, exists

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

    Args = tuple[object, ...]

_ONLY_A_PATH = getattr(os, "O_PATH", 0)


def path_of(name: object) -> str:
    """Returns the path that an argument names, or "" if it is a descriptor or an address."""
    if isinstance(name, (str, bytes)) or hasattr(type(name), "__fspath__"):
        text: str = Real.fsdecode(name)  # type: ignore[arg-type]
        if text and not text.startswith(("\0", ":memory:")):
            return absolute(text)
    return ""


def _write(op: str, path: str) -> None:
    if not path or "__pycache__" in path:
        return
    _pause()
    thread = origins.background_thread()
    if thread:
        origins.writers.add(thread)
    log.add("write", op=op, path=path, background=bool(thread), thread=thread, **origins.who_is_here())


def _pause() -> None:
    if WANTED and origins.background_thread():
        origin = origins.current()
        pause = pause_at(stacks.here(), origin.test if origin else None, start=False)
        if pause:
            pause()


def _open(args: Args) -> None:
    name, _, flags = args
    if not isinstance(flags, int) or flags & _ONLY_A_PATH or name == log.FILE:
        return  # the helper opens such files itself
    if isinstance(name, str) and (name.endswith((".py", ".pyc")) or name.startswith("/proc/")):
        return
    path = path_of(name)
    opens.note(path)
    if flags & os.O_CREAT:
        _write("create", path)
    else:
        _pause()


def _connect(args: Args) -> None:
    opens.note(path_of(args[0]))
    _write("create", path_of(args[0]))


def _bind(args: Args) -> None:
    path = path_of(args[1])
    opens.note_socket(args[0], path)
    _write("bind", path)


def _writing(op: str, name_at: int, folder_at: int) -> Callable[[Args], None]:
    def handle(args: Args) -> None:
        if args[folder_at] in (-1, None):  # or else the name starts from a descriptor
            _write(op, path_of(args[name_at]))

    return handle


def _unique(args: Args) -> None:
    log.add("unique", path=path_of(args[0]))


_handlers: dict[str, Callable[[Args], None]] = {
    "open": _open,
    "os.mkdir": _writing("mkdir", 0, 2),
    "os.rename": _writing("rename", 1, 3),
    "os.link": _writing("link", 1, 3),
    "os.symlink": _writing("symlink", 1, 2),
    "socket.bind": _bind,
    "sqlite3.connect": _connect,
    "tempfile.mkdtemp": _unique,
    "os.kill": children.signalled,
    "os.killpg": children.signalled,
    "os.system": children.ran,
}


def _hear(event: str, args: Args, handlers: dict[str, Callable[[Args], None]] = _handlers) -> None:
    # This is called millions of times, and at the exit, when the module's globals may have gone.
    if event in handlers and log:
        with log.safely:
            handlers[event](args)


def report_unfinished() -> None:
    origins.report_pending()
    children.report_exits()


def _remove(call: Callable[[], object], args: Args) -> object:
    __tracebackhide__ = True
    removal = 0
    with log.safely:
        path = path_of(args[0]) if args else ""
        if path and exists(path):
            report_unfinished()
            opens.report(path)
            removal = log.add("remove", path=path, recursive=True, **origins.who_is_here())
    failed = True
    try:
        result = call()
        failed = False
        return result
    finally:
        if removal:
            log.add("done", of=removal, failed=failed)


def _adapt_shutil(shutil: ModuleType) -> None:
    wrap(shutil, "rmtree", _remove)  # its audit event does not tell when or how it ends


def install() -> None:
    sys.addaudithook(_hear)
    on_import("shutil", _adapt_shutil)
