"""Tell the standard library's names that are gone from those that another platform has."""

from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from reconcile.api import Presence

from ..binding.values import OpenName
from ..flow.codebase import link_sources
from ..reading.sources import parse_source
from .comparing import TypeChecker
from .running import NEWEST_PYTHON, CheckerError, CheckerSetup

# Launchers and other tools add names to these, which no stub lists.
ADDED_TO = ("sys", "builtins")
SECONDS = 60


def on_no_platform(names: Sequence[OpenName], python: str, cache: Path) -> dict[OpenName, Presence]:
    """Of the names that this build lacks, those that the checker's stubs have for no platform."""
    parts = ((name, *name.path.rpartition(".")[::2]) for name in names)
    asked = [
        (name, module)
        for name, module, last in parts
        if module not in ADDED_TO and not last.startswith("_") and not name.on_instance
    ]
    if not asked or Version(python) > NEWEST_PYTHON:  # the stubs say nothing of that one
        return {}
    text = "\n".join(f"import {module}; {name.path}" for name, module in asked)
    codebase = link_sources([parse_source(cache / "names.py", text.encode())], cache, cache)
    try:
        with TypeChecker(codebase, cache, SECONDS, 1) as checker:
            errors = checker.errors(CheckerSetup(python, "all", ()))
    except CheckerError:
        return {}
    lacking = (error for error in errors if error.message.startswith("Module "))
    return {asked[error.region.line - 1][0]: "absent" for error in lacking}
