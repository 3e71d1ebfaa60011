"""A result's findings and verdicts, as CI systems want them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from reconcile.verdicts import Verdict

from ...analysis.models import Finding, Unreadable
from ...analysis.problems import NOT_CHECKED
from ...findings.models import Report, Unchecked, is_supported
from ...manifests.config.settings import Settings
from ...snapshots.store.runs import FailedTest
from ...support.files import shown_path
from ...support.words import listing, shorten
from ..findings import explain

PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")
MOST_TESTS, LONGEST_VALUE = 5, 600


class Annotation(NamedTuple):
    """A finding, or something that was not checked, at one place."""

    finding: Finding
    level: Literal["error", "warning"]
    text: str

    @property
    def whole_text(self) -> str:
        """With a line for each thing that running the project showed, unless the text has it."""
        finding = self.finding
        tests = listing(finding.tests, MOST_TESTS)
        seen = {"Before": finding.before, "After": finding.after, "Seen in": tests}
        if all(value in self.text for value in (finding.before, finding.after) if value):
            seen = {"Seen in": "" if tests in self.text else tests}
        lines = (
            f"{name}: {shorten(value, LONGEST_VALUE)}" for name, value in seen.items() if value
        )
        return "\n".join([self.text, *lines])


class Row(NamedTuple):
    """The verdict on one release of one package."""

    package: str
    label: str
    verdict: Verdict
    reason: str
    counts: bool
    """It has a say in the exit code."""
    annotations: Sequence[Annotation]
    failures: Sequence[FailedTest] = ()


@dataclass(frozen=True)
class Results:
    """The findings and verdicts of `run`, `check` or `upgrade`."""

    rows: Sequence[Row]
    findings: Sequence[Annotation]
    unchecked: Sequence[Unchecked]
    unreadable: Sequence[Unreadable]
    project_file: str
    """The file that stands for the whole project, in a format that needs one for each finding."""
    is_unknown: bool

    @property
    def annotations(self) -> Iterator[Annotation]:
        """The findings, and then all that was not checked."""
        yield from (each for each in self.findings if each.finding.kind != NOT_CHECKED)
        unreadable = {file.file for file in self.unreadable}
        for entry in self.unchecked:
            kind = "unreadable" if entry.path in unreadable else NOT_CHECKED
            for file, line in entry.places or [(entry.path if kind != NOT_CHECKED else None, None)]:
                finding = Finding(
                    kind=kind,
                    severity="risky",
                    path=entry.path,
                    file=file,
                    line=line,
                    releases=(),
                    message=entry.text,
                )
                yield Annotation(finding, "warning", entry.text)


@singledispatch
def results_of(result: object) -> Results | None:
    """The findings of a command's result, or None if it is not a kind that has any."""
    return None


@results_of.register
def _of_releases(report: Report) -> Results:
    """The results of `run` or `check`. A break outside the supported range fails nothing."""
    rows, findings = [], []
    for package in report.packages:
        own = []
        for finding in package.findings:
            supported = (is_supported(version, package.supports) for version in finding.releases)
            is_error = finding.severity == "breaking" and any(s is not False for s in supported)
            level: Literal["error", "warning"] = "error" if is_error else "warning"
            own.append(Annotation(finding, level, explain(finding, package)))
        findings += own
        rows += [
            Row(
                package.name,
                f"{release.version} on Python {release.python}",
                release.verdict,
                release.reason,
                release.counts and release.supported is not False,
                [each for each in own if release.version in each.finding.releases],
                release.tests.failures if release.tests else (),
            )
            for release in package.releases
        ]
    unreadable = report.packages[0].unreadable if report.packages else ()
    is_unknown = report.standing == "unknown"
    return Results(rows, findings, report.unchecked, unreadable, report.project_file, is_unknown)


def project_file(settings: Settings, sources: Iterable[Path]) -> str:
    """Where to show a finding that is in no file, such as a command's failure."""
    usual = [settings.project / name for name in PROJECT_FILES]
    files = chain(usual, [settings.config_file], sources)
    found = next((file for file in files if file and file.is_file()), usual[0])
    return shown_path(found, settings.shown_from)
