"""Import many modules in one process, with the outcome that each would have in a fresh one."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from .alterations import Alterations
from .failures import describe_failure
from .journal import Journal


def import_all(
    names: list[str], fatal: dict[str, Any], journal: Journal, alterations: Alterations
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the modules that imported and the failures of the rest. Parents come first."""
    modules: dict[str, Any] = {}
    failures: dict[str, Any] = {}
    for name in names:
        known = fatal.get(f"import {name}") or failures.get(name.rpartition(".")[0])
        if known:
            failures[name] = known
            continue
        if name not in sys.modules:
            journal.note("import", name)
        count = len(sys.modules)
        try:
            modules[name] = importlib.import_module(name)
        except BaseException as error:
            failures[name] = describe_failure(error)
        journal.leave_if_forked()
        if len(sys.modules) != count and name in failures:
            _forget_orphans(list(sys.modules)[count:])
        alterations.after_import(name)
    return modules, failures


def _forget_orphans(names: list[str]) -> None:
    """Drop submodules of a package that failed: they would go on to import without it."""
    for name in sorted(name for name in names if type(name) is str):
        parent = name.rpartition(".")[0]
        if parent and parent not in sys.modules:
            del sys.modules[name]
