"""Try the ranges of several packages in turn, so that one's break does not hide the others'."""

from collections.abc import Callable, Mapping, Sequence

from ...environments.specs.current import CurrentEnvironment
from ...support.progress import Progress
from ..models import PackageReport
from ..running.side_import import SUBJECT


def reports_in_turn(
    names: Sequence[str],
    current: CurrentEnvironment | None,
    report_on: Callable[[int, Mapping[str, str]], PackageReport],
    progress: Progress,
) -> list[PackageReport]:
    """`report_on` takes a package's position, and the versions at which to hold the others.

    Those are what the project runs on. A package of which that is not known would be at its newest
    release. If that is not compatible, it is held at its newest compatible one instead, and the
    packages whose tests or imports it may have made fail are tried again.
    """
    held = dict(current.spec.pins) if current else {}
    reports: dict[int, PackageReport] = {}
    held_for: dict[int, int] = {}

    def take_turn(at: int) -> None:
        reports[at] = report_on(at, dict(held))
        if version := _newest_working(reports[at]):
            held.setdefault(names[at], version)
        held_for[at] = len(held)

    for at, name in enumerate(names):
        with progress.step(name):
            take_turn(at)
    while due := [at for at in reports if held_for[at] < len(held) and _always_fails(reports[at])]:
        take_turn(due[0])
    return list(reports.values())


def _newest_working(report: PackageReport) -> str | None:
    """None unless an installer would choose a later release, which is not compatible."""
    rows = [row for row in report.releases if row.digest]
    working = [row.version for row in rows if row.verdict == "compatible"]
    return working[-1] if working and rows[-1].verdict != "compatible" else None


def _always_fails(report: PackageReport) -> bool:
    """Whether every release fails a test, or leaves a module unimported."""
    results = [row.tests for row in report.releases if row.tests]
    if any(entry.path == SUBJECT for entry in report.unchecked):
        return True
    return bool(results) and all(result.failures for result in results if result.total)
