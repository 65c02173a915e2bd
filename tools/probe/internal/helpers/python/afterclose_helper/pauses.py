"""Delays a thread for probe why, as a busy scheduler may."""

from __future__ import annotations

import _thread

from . import log, stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .stacks import Site

WANTED = "survey" in log.orders or "pauses" in log.orders
_logged: set[tuple[Site, int | None]] = set()


def pause_at(site: Site, test: int | None, start: bool) -> Callable[[], object] | None:
    """Returns what makes the pause, if there is to be one at this site, or in the thread that it starts."""
    own = [frame for frame in stacks.frames(site) if not stacks.is_dependency(str(frame["file"]))] if WANTED else []
    if not own:
        return None
    place = (own[0]["file"], own[0]["line"], start)
    ms = next((p["ms"] for p in log.orders.get("pauses", []) if (p["file"], p["line"], p["start"]) == place), None)
    if (site, test) not in _logged:
        _logged.add((site, test))
        log.add("place", path=place[0], line=place[1], start=start, ms=ms, site=stacks.logged(site), test=test)
    if ms is None:
        return None
    # Tests replace time.sleep.
    taken = _thread.allocate_lock()
    taken.acquire()
    return lambda: taken.acquire(timeout=ms / 1000)
