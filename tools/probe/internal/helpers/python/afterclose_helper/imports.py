"""Adapts a module once the program has imported it, so that the helper need import none itself."""

from __future__ import annotations

import sys

from . import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    Around = Callable[[Callable[[], object], tuple[object, ...]], object]

_waiting: dict[str, Callable[[ModuleType], None]] = {}


def on_import(name: str, adapt: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        adapt(sys.modules[name])
    else:
        _waiting[name] = adapt


def wrap(owner: object, name: str, around: Around) -> None:
    """Has the calls of a function go through around, which gets the call itself and its arguments."""
    import functools  # each module that is adapted has imported it

    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: object, **named: object) -> object:
        __tracebackhide__ = True
        return around(functools.partial(original, *args, **named), args)

    setattr(owner, name, wrapper)


class _Finder:
    """Finds what the other finders do, and adapts it when it has been loaded."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader = spec.loader if spec else None
        # A loader that is a class, or an archive's, serves other modules too.
        if loader is None or getattr(loader, "name", None) != name:
            return spec
        load = loader.exec_module

        def load_and_adapt(module: ModuleType) -> None:
            del vars(loader)["exec_module"]
            load(module)
            with log.safely:
                _waiting.pop(name)(module)

        vars(loader)["exec_module"] = load_and_adapt
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
