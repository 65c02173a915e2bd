"""Takes stacks. Each distinct one is a site, which is logged just once."""

from __future__ import annotations

import os
import sys

from . import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType

    Site = tuple[tuple[CodeType, int], ...]

# With more, each stack costs more. With fewer, a library's frames crowd out the user's.
_DEPTH = 30
# Beyond this, the sites are forgotten and logged anew.
_MAX_SITES = 20_000

_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OWN = os.path.dirname(__file__) + os.sep
_ids: dict[Site, int] = {}
log.at_start.append(_ids.clear)


def here() -> Site:
    calls: list[tuple[CodeType, int]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and len(calls) < _DEPTH:
        calls.append((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return tuple(calls)


def is_dependency(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def frames(site: Site) -> list[dict[str, object]]:
    """Returns those that are neither the standard library's nor the helper's."""
    return [
        {"function": getattr(code, "co_qualname", code.co_name), "file": code.co_filename, "line": line}
        for code, line in site
        if is_dependency(code.co_filename) or not code.co_filename.startswith((_LIBRARY, _OWN, "<"))
    ]


def logged(site: Site) -> int:
    """Returns the id of a site in the log."""
    log.begin()  # a fork has logged none
    if len(_ids) >= _MAX_SITES:
        _ids.clear()
    site_id = _ids.get(site) or log.add("site", frames=frames(site))
    _ids[site] = site_id
    return site_id
