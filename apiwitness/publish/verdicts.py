"""Which verdicts a site shows: for each release, the latest that answered the same question."""

from collections import defaultdict
from collections.abc import Sequence

from packaging.version import Version

from reconcile.verdicts import window_of_rows

from ..store.manifest import Package
from ..store.runs import Row, Run


def with_verdicts(package: Package, runs: Sequence[Run], former: Package | None) -> Package:
    """The question is that of the last run of the configuration, else of the last run at all."""
    chosen = max(runs, key=lambda run: (run.configured, run.time), default=None)
    leader = chosen or former
    if leader is None or leader.parameters is None:
        return package
    question = leader.parameters.question
    sources = [run.rows for run in runs if run.parameters.question == question]
    if former and former.parameters and former.parameters.question == question:
        sources.insert(0, former.releases)
    by_version: dict[str, list[Row]] = {}
    for source in sources:
        said: defaultdict[str, list[Row]] = defaultdict(list)
        for row in source:
            said[row.version].append(row)
        by_version.update(said)
    rows = [row for version in sorted(by_version, key=Version) for row in by_version[version]]
    window = window_of_rows(
        (row.version, row.verdict) for row in rows if row.counts and not row.yanked
    )
    return package.model_copy(
        update={
            "parameters": leader.parameters,
            "asked": leader.asked,
            "window": window,
            "releases": tuple(rows),
        }
    )
