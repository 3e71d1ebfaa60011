"""The modules that a release imports without requiring them, and so missed in the sandbox."""

from collections.abc import Collection

from ..analysis.flow.references import is_under
from ..execution.results import MISSING_MODULE
from ..snapshots.matrix.jobs import Outcome

MOST_ROUNDS = 3
"""How often a release is taken again, since one missing module can hide the next."""
# Until Python 3.12, `venv` put setuptools in, and no list of packages names it.
SEEDED, SEEDED_MODULES = "setuptools<80", frozenset({"pkg_resources", "setuptools"})


def missing_modules(outcome: Outcome, used: Collection[str]) -> set[str]:
    """The modules for want of which a release, or a part of it that is `used`, did not import."""
    if outcome.record is None:
        return set()
    errors = [outcome.record.error or "", *import_errors(outcome, used).values()]
    return {name for error in errors for name in MISSING_MODULE.findall(error)}


def import_errors(outcome: Outcome, paths: Collection[str]) -> dict[str, str]:
    """For each path into a part that failed, in a release that imports otherwise, the error."""
    record = outcome.record
    if not (paths and record and record.may_have_gaps) or record.error:
        return {}
    api = outcome.load().api
    blockers = {path: api.resolve(path).blocker for path in paths if is_under(path, record.roots)}
    return {path: part.error for path, part in blockers.items() if part and part.error}
