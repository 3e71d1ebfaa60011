"""Try the ranges of several packages in turn, so that one's break does not hide the others'."""

from collections.abc import Callable, Mapping, Sequence

from ...environments.specs.current import CurrentEnvironment
from ...support.progress import Progress
from ..models import PackageReport


def reports_in_turn(
    names: Sequence[str],
    current: CurrentEnvironment | None,
    report_on: Callable[[int, Mapping[str, str]], PackageReport],
    progress: Progress,
) -> list[PackageReport]:
    """`report_on` takes a package's position, and the versions at which to hold the others.

    Those are what the project runs on. A package of which that is not known would be at its newest
    release. If the tests fail on that, it is held at its newest compatible one instead, and the
    packages that it may have made fail are tried again.
    """
    held = dict(current.spec.pins) if current else {}
    reports, held_for = [], []
    for at, name in enumerate(names):
        with progress.step(name):
            reports.append(report_on(at, dict(held)))
        if version := _newest_working(reports[-1]):
            held.setdefault(name, version)
        held_for.append(len(held))
    return [
        report_on(at, held) if held_for[at] < len(held) and _always_fails(report) else report
        for at, report in enumerate(reports)
    ]


def _newest_working(report: PackageReport) -> str | None:
    """None unless a later release fails the tests."""
    rows = [row for row in report.releases if row.tests and row.tests.status == "ran"]
    working = [row.version for row in rows if row.verdict == "compatible"]
    return working[-1] if working and rows[-1].verdict == "incompatible" else None


def _always_fails(report: PackageReport) -> bool:
    return all(row.tests.failures for row in report.releases if row.tests and row.tests.total)
