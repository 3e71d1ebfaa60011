"""Run only the tests that the file `selection` names, whatever started pytest or unittest.

It has a line for each test without its parameters, or for a class, module or folder. To choose too
many does no harm, so pytest's files are told apart by their names alone, whatever its root is.
"""

from __future__ import annotations

import os
import sys
from io import FileIO

from . import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NO_TESTS_COLLECTED = 5


def _chosen() -> list[str]:
    try:
        with FileIO(os.path.join(os.environ[journal.VARIABLE], "selection")) as stream:
            return stream.read().decode().split("\n")
    except (OSError, KeyError):
        return []


def apply_to_pytest(config: Any) -> None:
    """Keep the session to the chosen tests, if there is a choice."""
    if chosen := _chosen():
        # One failure must not keep the others from showing.
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        has_paths = hasattr(sys.modules.get("pytest"), "version_tuple")  # from pytest 7
        config.pluginmanager.register((_Chooser if has_paths else _OldChooser)(chosen))


class _Base:
    def __init__(self, chosen: list[str]) -> None:
        self._inside: dict[str, list[str]] = {}
        for name in chosen:
            path, _, rest = name.partition("::")
            self._inside.setdefault(path.rpartition("/")[2], []).append(rest)

    def _wanted_in(self, path: str) -> list[str]:
        parts = [".", *path.replace("\\", "/").split("/")]
        return [rest for part in parts for rest in self._inside.get(part, ())]

    def _ignores(self, path: str) -> bool | None:
        is_module = path.endswith(".py") and not path.endswith("__init__.py")
        return (is_module and not self._wanted_in(path)) or None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        def is_wanted(item: Any) -> bool:
            path, _, name = item.nodeid.partition("[")[0].partition("::")
            wanted = self._wanted_in(path)
            return any(not rest or f"{name}::".startswith(f"{rest}::") for rest in wanted)

        items[:] = filter(is_wanted, items)

    def pytest_sessionfinish(self, session: Any) -> None:
        """The chosen tests may be in a later step of a shell line."""
        if session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0


class _Chooser(_Base):
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return self._ignores(str(collection_path))


class _OldChooser(_Base):
    def pytest_ignore_collect(self, path: Any) -> bool | None:
        return self._ignores(str(path))


def apply_to_suite(suite: Any, name_of: Callable[[Any], str]) -> None:
    """Take the tests that are not chosen out of a suite of unittest, if there is a choice."""
    chosen = [f".{name}." for name in _chosen()]

    def prune(member: Any) -> bool:
        members = getattr(member, "subsuites", None) or getattr(member, "_tests", None)
        if isinstance(members, list):
            members[:] = filter(prune, members)
            return bool(members)
        if not callable(getattr(member, "id", None)):
            return True
        # A module that does not import stands for its tests.
        name = f".{name_of(member)}."
        return any(one in name or name in one for one in chosen)

    if chosen:
        prune(suite)
