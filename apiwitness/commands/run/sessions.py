"""The nox session of a release, in a project that has a command."""

import dataclasses
import functools
from collections.abc import Sequence

import nox

from ...findings.models import Report
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...output.findings import tests_cell, why_cell
from ...output.formats import render
from ...snapshots.matrix.sessions import TAG
from ...snapshots.store.key import SnapshotKey
from ...support.errors import ApiwitnessError
from ...support.progress import Progress
from ...support.redaction import redacted
from . import try_releases

OPTIONS = ("--trust", "--rerun")


def register_test_session(
    package: PackageConfig, wanted: SnapshotKey, versions: Sequence[str], settings: Settings
) -> None:
    """Register a session that fails unless the release is compatible. `versions` is its range."""

    def test(session: nox.Session) -> None:
        if unknown := [word for word in session.posargs if word not in OPTIONS]:
            session.warn(f"{unknown[0]} was ignored. This session takes {' and '.join(OPTIONS)}.")
        trust, rerun = (option in session.posargs for option in OPTIONS)
        own = settings.on_python(wanted.python)
        own = dataclasses.replace(own, trust=trust, rerun=rerun, read=functools.cache(own.read))
        try:
            report = redacted(_report(package, wanted.version, versions, own))
        except ApiwitnessError as error:
            session.error(redacted(str(error)))
        (row,) = (row for row in report.packages[0].releases if row.version == wanted.version)
        said = f"{row.verdict}. Tests passed: {tests_cell(row)}. {why_cell(row)}".strip()
        if row.verdict != "compatible":
            session.log(render(report, "text", 80, False))
            session.error(said)
        session.log(said)

    test.__doc__ = f"Run your tests on {wanted.requirement}."
    nox.session(name=wanted.label, python=False, tags=[TAG], allow_parallel=True)(test)


def _report(
    package: PackageConfig, version: str, versions: Sequence[str], settings: Settings
) -> Report:
    """A test that fails is also tried beside the release and at the ends of the range, since it
    counts only if it passes somewhere."""
    report, _ = try_releases([package], [version], settings, Progress())
    at = versions.index(version)
    wider = {versions[0], *versions[max(at - 1, 0) : at + 2], versions[-1]}
    if wider != {version} and any(
        r.tests and r.tests.failures for r in report.packages[0].releases
    ):
        report, _ = try_releases([package], sorted(wider), settings, Progress())
    return report
