"""Which verdicts a site shows: for each release, the latest that answered the same question."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from packaging.version import Version

from reconcile.verdicts import window_of_rows

from ...manifests.config.settings import Settings
from ...snapshots.store.manifest import SitePackage
from ...snapshots.store.runs import Row, Run, read_runs


def own_runs(name: str, origins: Collection[str | None], settings: Settings) -> list[Run]:
    """Those of one project: this one, else the last to run. A configured package takes another
    project's verdicts only if they would be its own."""
    runs = [
        run
        for run in read_runs(settings.store, name)
        if run.origin is None or not {None, run.origin}.isdisjoint(origins)
    ]
    package = next((package for package in settings.packages if package.name == name), None)
    if any(run.project == settings.project_key != "" for run in runs):
        project = settings.project_key
    else:
        others = [
            run.project
            for run in runs
            if run.project
            if package is None
            or (run.parameters.claims == package.claims and not run.parameters.paths)
        ]
        project = others[-1] if others else ""
    return [run for run in runs if run.project in (project, "")]


def with_verdicts(
    package: SitePackage, runs: Sequence[Run], former: SitePackage | None
) -> SitePackage:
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
