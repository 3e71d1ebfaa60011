"""Which import names are the standard library's, and which of them a project gets elsewhere."""

import contextlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..manifests.config.settings import Settings
from ..support.errors import ApiwitnessError
from ..support.standard import PYTHON
from .matrix import Outcome
from .route import Snapshots


class ImportNames(NamedTuple):
    """The top-level modules that matter when code is tried on one package."""

    roots: list[str]
    """Those of any of its releases."""
    supplied: list[str]
    """Those of the project's dependencies, if one may stand in for a standard module."""


def import_names(
    outcomes: Sequence[Outcome], imported: Collection[str], snapshots: Snapshots, settings: Settings
) -> ImportNames:
    """The names for one package's outcomes, given the modules that the code imports.

    A module of any Python at hand is standard, so that it is missed on the releases that lack it.
    """
    records = [outcome.record for outcome in outcomes if outcome.record]
    roots = [root for record in records for root in record.roots]
    if not imported or not records or records[0].name != PYTHON:
        return ImportNames(roots, [])
    roots += snapshots.roots([settings.package(PYTHON)])[PYTHON]
    used = {module.partition(".")[0] for module in imported}.intersection(roots)
    if all(used.issubset(record.roots) for record in records):
        return ImportNames(roots, [])
    # Whatever their markers say: a backport is declared for just the Pythons that need it.
    found = settings.manifest
    names = sorted({declared.name for declared in found.requirements} - found.names - {PYTHON})
    supplied: list[str] = []
    for name in names:
        with contextlib.suppress(ApiwitnessError):  # it cannot be had, so it supplies nothing
            supplied += snapshots.roots([settings.package(name)])[name]
    return ImportNames(roots, supplied)
