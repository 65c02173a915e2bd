"""Knows who opened each file and each Unix socket, and lists those that are open in a directory."""

from __future__ import annotations

from _weakref import ref

from . import log, origins, stacks
from .real import Real, exists, resolved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .stacks import Site

    Opener = tuple[Site, int | None]  # with its test

# The oldest are forgotten beyond this, and a file that they left open is then reported with no line.
_MAX_PATHS = 10_000

_openers: dict[str, Opener] = {}
_sockets: dict[str, Callable[[], object]] = {}


def _open_paths() -> list[str]:
    paths = []
    for fd in Real.listdir("/proc/self/fd") if exists("/proc/self/fd") else []:
        try:
            paths.append(Real.readlink("/proc/self/fd/" + fd))
        except OSError:
            continue  # it was the listing's own
    return paths


def note(path: str) -> None:
    """Takes a path that is about to be opened. The event does not tell which descriptor it gets."""
    site = stacks.here()
    before = _openers.get(path)
    # A test often reads the file that the code has left open.
    if before and before[0] != site and resolved(path) in _open_paths():
        return
    if len(_openers) >= _MAX_PATHS:
        for old in list(_openers)[: _MAX_PATHS // 2]:
            _openers.pop(old, None)
    _openers[path] = (site, origins.Running.test)


def note_socket(socket: object, path: str) -> None:
    if path and hasattr(socket, "__weakref__"):
        note(path)
        _sockets[path] = ref(socket)


def _report_one(path: str) -> None:
    site, test = _openers.get(path, ((), None))
    log.add("open", path=path, held=True, site=stacks.logged(site), test=test)


def report(folder: str) -> None:
    """Takes a directory that is about to be removed."""
    for path, socket in _sockets.copy().items():
        if getattr(socket(), "fileno", lambda: -1)() < 0:
            del _sockets[path]
        elif path.startswith(folder + Real.sep) and exists(path):
            _report_one(path)
    real = resolved(folder)
    for path in dict.fromkeys(_open_paths()):
        # A file that has been unlinked is in nobody's way.
        if path.startswith(real + Real.sep) and exists(path):
            _report_one(folder + path[len(real) :])
