"""What a format is given to write: a command's answer, or its findings as CI systems want them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from reconcile.verdicts import Verdict

from ...analysis.models import Finding, Unreadable
from ...analysis.problems import NOT_CHECKED
from ...findings.models import (
    PackageUpgrade,
    Report,
    Unchecked,
    UpgradeFinding,
    is_supported,
)
from ...findings.wording import describe
from ...manifests.config.settings import Settings
from ...support.files import shown_path
from ...support.words import sentence
from ..document import Document
from ..findings import explain

PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")


class Answer(NamedTuple):
    """Any command's result."""

    data: BaseModel
    words: Callable[[bool], Document]
    """Given whether to keep it brief, as for a terminal."""
    width: int
    colour: bool


class Annotation(NamedTuple):
    """A finding, or something that was not checked, at one place."""

    finding: Finding
    level: Literal["error", "warning"]
    text: str


class Row(NamedTuple):
    """The verdict on one release of one package."""

    package: str
    label: str
    verdict: Verdict
    reason: str
    counts: bool
    """It has a say in the exit code."""
    annotations: Sequence[Annotation]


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


def of_releases(report: Report) -> Results:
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
            )
            for release in package.releases
        ]
    unreadable = report.packages[0].unreadable if report.packages else ()
    is_unknown = report.standing == "unknown"
    return Results(rows, findings, report.unchecked, unreadable, report.project_file, is_unknown)


def of_move(
    packages: Sequence[PackageUpgrade], findings: Iterable[UpgradeFinding], python: str | None
) -> tuple[list[Row], list[Annotation]]:
    """The rows and findings of an upgrade. What no one package is behind gets a row of its own."""
    by_package: dict[str, list[Annotation]] = {row.name: [] for row in packages}
    for finding in (finding for finding in findings if not finding.fixed):
        on = f"{finding.package} {finding.releases[0]}" if finding.package else ""
        text = describe(finding.message, finding.hint, on)
        annotation = Annotation(
            finding, "error" if finding.severity == "breaking" else "warning", text
        )
        by_package.setdefault(finding.package, []).append(annotation)
    rows = [
        Row(
            row.name,
            f"{row.b or row.a or ''} on Python {python}",
            row.verdict,
            row.reason,
            row.changed,
            by_package[row.name],
        )
        for row in packages
    ]
    if errors := [each for each in by_package.get("", ()) if each.level == "error"]:
        reason, label = sentence(errors[0].finding.message), f"on Python {python}"
        rows.append(Row("the new environment", label, "incompatible", reason, True, errors))
    return rows, list(chain.from_iterable(by_package.values()))


def project_file(settings: Settings, sources: Iterable[Path]) -> str:
    """Where to show a finding that is in no file, such as a command's failure."""
    usual = [settings.project / name for name in PROJECT_FILES]
    files = chain(usual, [settings.config_file], sources)
    found = next((file for file in files if file and file.is_file()), usual[0])
    return shown_path(found, settings.shown_from)
