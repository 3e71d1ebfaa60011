"""What to write instead, for the lines that were read and for those on which a test failed."""

from collections.abc import Sequence

from ...analysis.flow.codebase import read_codebase
from ...analysis.hints import Remark, spell_hints
from ...analysis.models import Finding
from ...analysis.problems import Examined, gather_findings
from ...findings.engine import Engine
from ...findings.models import PackageReport
from ...findings.ranges.comparing import ReleaseRange
from ...findings.ranges.table import Table
from ...findings.ranges.undeclared import UndeclaredDependencies
from ...repair.advice import Adviser
from ...support.words import code


def with_advice(
    report: PackageReport, table: Table, tried: ReleaseRange, taker: UndeclaredDependencies
) -> PackageReport:
    """The releases of the range are the evidence, so no other is installed for it."""
    own, adviser = report.findings, Adviser(tried.snapshots, tried.snapshots.settings)
    both = report.model_copy(update={"findings": (*own, *_behind_failures(own, tried, taker))})
    advised = table.advised(both, adviser, installs=False).findings
    causes = [finding for finding in advised[len(own) :] if finding.replacement]
    findings = (_told(finding, causes) for finding in advised[: len(own)])
    return report.model_copy(update={"findings": tuple(findings)})


def _behind_failures(
    findings: Sequence[Finding], tried: ReleaseRange, taker: UndeclaredDependencies
) -> list[Finding]:
    """What reading finds on the failing lines outside `paths`. It has no say in a verdict."""
    settings, failures = tried.snapshots.settings, list(filter(_is_failure, findings))
    read = {source.path.resolve() for source in tried.codebase.sources}
    files = {(settings.shown_from / (failure.file or "")).resolve() for failure in failures} - read
    if not (unread := sorted(file for file in files if file.suffix == ".py" and file.is_file())):
        return []
    codebase = read_codebase(unread, settings.project, settings.shown_from)
    failing = {version for failure in failures for version in failure.releases}
    with ReleaseRange(tried.package, codebase, taker, str(tried.in_use or ""), {}) as again:
        again.add([s.outcome for s in tried.targets if s.outcome.wanted.version in failing])
        problems = Engine(codebase).examine(again.compare()).problems
        found = [
            (side.outcome.wanted.version, Examined.joined(problems[side].values()))
            for side in again.targets
        ]
    return [f for f in gather_findings(found) if any(_explains(f, one) for one in failures)]


def _is_failure(finding: Finding) -> bool:
    return finding.grounds == "run" and finding.severity == "breaking" and bool(finding.file)


def _explains(cause: Finding, failure: Finding) -> bool:
    is_there = (cause.file, cause.line) == (failure.file, failure.line)
    is_then = not set(cause.releases).isdisjoint(failure.releases)
    return is_there and is_then and cause.severity == "breaking" and _is_failure(failure)


def _told(failure: Finding, causes: Sequence[Finding]) -> Finding:
    if not (own := [cause for cause in causes if _explains(cause, failure)]):
        return failure
    said = (f"For {code(f.parameter or f.path)}, use {code(f.replacement or '')}." for f in own)
    hints = (*failure.hints, *map(Remark, said))
    first = own[0].model_dump(include={"replacement", "evidence"})
    return failure.model_copy(update={"hints": hints, "hint": spell_hints(hints), **first})
