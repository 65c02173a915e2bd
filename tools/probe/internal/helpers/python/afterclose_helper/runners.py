"""Tells when the tests of pytest and unittest begin and end."""

from __future__ import annotations

import os
import sys

from . import files, log, origins
from .imports import on_import, wrap
from .origins import Running
from .real import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from pathlib import Path
    from types import ModuleType
    from unittest import TestCase, TestResult

    from pytest import FixtureDef, Item, PytestPluginManager, TestReport

# A runner that a test starts is only a child, and is left as it is.
_NESTED = "AFTERCLOSE_HELPERS_NESTED"


def _begin(file: str, name: str) -> None:
    os.environ[_NESTED] = "1"
    Running.test = log.add("begin", path=file, text=name)


def _end(failure: str | None) -> None:
    test = Running.test
    Running.test = None
    Running.in_hook = False
    with log.safely:
        files.report_unfinished()
        # Only probe why needs the words of a failure.
        log.add("end", test=test, failed=failure is not None, text=failure if "survey" in log.orders else None)
        origins.drain(test or 0)


def _is_picked(file: str, name: str) -> bool:
    return "picked" not in log.orders or name in log.orders["picked"].get(file, [])


def _describe_item(item: Item) -> tuple[str, str]:
    return str(getattr(item, "path", None) or item.location[0]), item.nodeid.partition("::")[2] or item.nodeid


class _Plugin:
    failure: str | None = None

    # These three are wrappers, since a plugin that answers first keeps the plain hooks from being called.
    def pytest_runtest_protocol(self, item: Item) -> Iterator[None]:
        self.failure = None
        _begin(*_describe_item(item))
        Running.in_hook = True
        yield
        _end(self.failure)

    def pytest_fixture_setup(self, fixturedef: FixtureDef[object]) -> Iterator[None]:
        yield
        if fixturedef.argname == "tmp_path" and fixturedef.cached_result:
            log.add("keep", path=str(fixturedef.cached_result[0]), test=Running.test)

    def pytest_runtest_call(self) -> Iterator[None]:
        Running.in_hook = False
        yield
        Running.in_hook = True

    def pytest_runtest_logreport(self, report: TestReport) -> None:
        if report.failed and self.failure is None:
            self.failure = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")[:2000]


class _Picker:
    """Leaves a hidden run only its tests, and spares it the import of the others."""

    def pytest_collection_modifyitems(self, items: list[Item]) -> None:
        items[:] = [item for item in items if _is_picked(*_describe_item(item))]

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_tests = collection_path.match("test_*.py") or collection_path.match("*_test.py")
        return True if is_tests and str(collection_path) not in log.orders["picked"] else None


def _adapt_pytest(config: ModuleType) -> None:
    for hook in (_Plugin.pytest_runtest_protocol, _Plugin.pytest_fixture_setup, _Plugin.pytest_runtest_call):
        config.hookimpl(hookwrapper=True)(hook)

    def register(call: Callable[[], object], args: tuple[object, ...]) -> object:
        result = call()
        manager: PytestPluginManager = args[0]  # type: ignore[assignment]
        if Running.test is None:  # or else a test runs a pytest of its own
            with log.safely:
                manager.register(_Plugin(), "afterclose")
                if "picked" in log.orders:
                    manager.register(_Picker(), "afterclose-picker")
        return result

    wrap(config.PytestPluginManager, "__init__", register)


def _describe_case(case: TestCase) -> tuple[str, str]:
    module = type(case).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or module
    return absolute(file), case.id().removeprefix(module + ".")


def _adapt_results(module: ModuleType) -> None:
    running: list[tuple[object, int, int]] = []  # the test, and how many errors and failures came before it

    def start(call: Callable[[], object], args: tuple[object, ...]) -> object:
        result: TestResult = args[0]  # type: ignore[assignment]
        if Running.test is None:
            with log.safely:
                _begin(*_describe_case(args[1]))  # type: ignore[arg-type]
                running.append((args[1], len(result.errors), len(result.failures)))
        return call()

    def stop(call: Callable[[], object], args: tuple[object, ...]) -> object:
        result: TestResult = args[0]  # type: ignore[assignment]
        if running and running[0][0] is args[1]:
            _, errors, failures = running.pop()
            texts = [text for _, text in result.errors[errors:] + result.failures[failures:]]
            _end(texts[0].strip().rpartition("\n")[2] if texts else None)
        return call()

    wrap(module.TestResult, "startTest", start)
    wrap(module.TestResult, "stopTest", stop)


def _adapt_case(case: object) -> None:
    def clean_up(call: Callable[[], object], _: tuple[object, ...]) -> object:
        Running.in_hook = True
        return call()

    wrap(case, "_callTearDown", clean_up)


def _adapt_suites(module: ModuleType) -> None:
    def add(call: Callable[[], object], args: tuple[object, ...]) -> object:
        case: TestCase = args[1]  # type: ignore[assignment]
        wanted = Running.test or isinstance(case, module.BaseTestSuite) or _is_picked(*_describe_case(case))
        return call() if wanted else None

    wrap(module.BaseTestSuite, "addTest", add)


def install() -> None:
    if os.environ.get(_NESTED):
        return
    on_import("_pytest.config", _adapt_pytest)
    on_import("unittest.result", _adapt_results)
    on_import("unittest.case", lambda module: _adapt_case(module.TestCase))
    on_import("unittest.async_case", lambda module: _adapt_case(module.IsolatedAsyncioTestCase))
    if "picked" in log.orders:
        on_import("unittest.suite", _adapt_suites)
