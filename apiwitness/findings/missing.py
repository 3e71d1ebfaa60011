"""The modules that a release imports without requiring them, and so missed in the sandbox."""

import re
import sys
from collections.abc import Collection

from ..analysis.flow.references import is_under
from ..snapshots.matrix.jobs import Outcome

MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")
MOST_ROUNDS = 3
"""How often a release is taken again, since one missing module can hide the next."""
# Until Python 3.12, `venv` put setuptools in, and no list of packages names it.
SEEDED, SEEDED_MODULES = "setuptools<80", frozenset({"pkg_resources", "setuptools"})


def lacked_package(message: str) -> str | None:
    """The top-level module that an error misses, unless that is the standard library's."""
    name = match[1] if (match := MISSING_MODULE.match(message)) else None
    return None if name is None or "." in name or name in sys.stdlib_module_names else name


def missing_modules(outcome: Outcome, used: Collection[str]) -> set[str]:
    """The modules for want of which a release, or a part of it that is `used`, did not import."""
    if outcome.record is None:
        return set()
    errors = [outcome.record.error or "", *import_errors(outcome, used).values()]
    return {name for error in errors for name in MISSING_MODULE.findall(error)}


def import_errors(outcome: Outcome, paths: Collection[str]) -> dict[str, str]:
    """For each path into a part that failed, in a release that imports otherwise, the error."""
    record = outcome.record
    if not (paths and record and record.symbols.unverified) or record.error:
        return {}
    api = outcome.load().api
    blockers = {path: api.resolve(path).blocker for path in paths if is_under(path, record.roots)}
    return {path: part.error for path, part in blockers.items() if part and part.error}
