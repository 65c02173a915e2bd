"""The log that all processes of a run share, and the orders that the probe has left beside it."""

from __future__ import annotations

import os
import sys
from _json import encode_basestring_ascii
from itertools import count

from .real import Real, absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    class Pause(TypedDict):
        file: str
        line: int
        ms: float
        start: bool

    class Orders(TypedDict, total=False):
        picked: dict[str, list[str]]
        drain_ms: float
        survey: bool
        pauses: list[Pause]


_folder = os.environ.get("AFTERCLOSE_HELPERS", "")
FILE = _folder + "/log"
_FLAGS = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)

_ids = count(1)
_pid = 0  # of the process that has logged its start; a fork must do so again
latest = 0
at_start: list[Callable[[], None]] = []


def _read_orders() -> Orders:
    try:
        with open(_folder + "/orders.json", encoding="utf-8") as file:
            import json

            found: Orders = json.load(file)
            return found
    except OSError:
        return {}  # there are none, the probe has ended, or this is another user's process


orders = _read_orders()


def _encode(value: object) -> str:
    """Package json would add a third to the time that Python takes to start."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f'"{name}":{_encode(item)}' for name, item in value.items() if item is not None) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_encode, value)) + "]"
    return str(value).lower()  # a number, True or False


def begin() -> None:
    """Logs the start of this process, unless that has been done."""
    global _pid
    if _pid == Real.getpid():
        return
    _pid = Real.getpid()
    for forget in at_start:
        forget()
    words = getattr(sys, "orig_argv", None) or [sys.executable]
    # With -c or -m there is no script.
    script = next((word for word in sys.argv[:1] if word in words[1:] and not word.startswith("-")), "")
    add("start", language="python", parent=Real.getppid(), program=words[0], script=script and absolute(script))


def add(kind: str, **fields: object) -> int:
    """Adds an event as event.go describes it, and returns its id."""
    global latest
    begin()
    latest = event_id = next(_ids)
    line = _encode({"kind": kind, "id": event_id, "pid": _pid, "at": Real.time_ns() // 1000, **fields})
    # No descriptor is kept: the program may count its own, or close them all.
    try:
        fd = Real.open(FILE, _FLAGS)
        try:
            Real.write(fd, line.encode() + b"\n")
        finally:
            Real.close(fd)
    except OSError:
        pass  # a test may use up its descriptors
    return event_id


def fault(error: Exception) -> None:
    add("fault", text=repr(error))


class Safely:
    """Keeps a fault in the helper's own work from reaching the program."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        # At the interpreter's exit, or at the limit of recursion, nothing can be relied on.
        if isinstance(error, Exception) and not isinstance(error, RecursionError) and not sys.is_finalizing():
            fault(error)
        return isinstance(error, Exception)


safely = Safely()
