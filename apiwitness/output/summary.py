"""The parts of the first screen that `check` and `run` share."""

from collections.abc import Callable, Sequence

from ..analysis.models import Finding
from ..analysis.problems import NOT_CHECKED
from ..findings.models import PackageReport
from ..support.words import code, count, listing, shorten, spans
from .causes import cause_lines
from .document import Document, Grid
from .findings import cut_short, section

DETAILS = "--details"
MOST_BREAKS, FEWEST_BREAKS, MOST_DOUBTS = 15, 5, 2
LONGEST_REASON, LONGEST_CAUSE = 160, 200
VERDICTS = {"fine": "compatible", "wrong": "incompatible", "unknown": "unknown"}


def package_table(packages: Sequence[PackageReport], range_title: str) -> Grid:
    """A row for each package: the range that it should work on, beside the one that it does."""
    rows = [
        [p.name, _range(p.supports, "-"), _range(p.window, "none"), *_fate(p)] for p in packages
    ]
    keep = 5 if any(row[4] for row in rows) else 4
    header = ["Package", range_title, "Works on", "Verdict", "Why"]
    return Grid(header[:keep], [row[:keep] for row in rows], prose_last=keep == 5)


def _range(specifier: str | None, lacking: str) -> str:
    return lacking if specifier is None else code(specifier) if specifier else "any"


def _fate(package: PackageReport) -> tuple[str, str]:
    """The verdict, and the reason of the newest release that has it."""
    verdict = VERDICTS[package.standing]
    judged = [r for r in package.releases if r.counts and (r.supported or r.transient)]
    if not judged:
        return "-", "No release that was tried is declared as supported."
    blamed = [release for release in judged if release.verdict == verdict and release.reason]
    if verdict == "compatible" or not blamed:
        return verdict, ""
    alike = {release.version for release in blamed if release.reason == blamed[-1].reason}
    others = len({release.version for release in blamed} - alike)
    more = f" Also {count(others, 'other release')}." if others else ""
    reason = shorten(blamed[-1].reason, LONGEST_REASON if verdict == "unknown" else 80)
    return verdict, f"{spans(alike, package.versions)}: {reason}{more}"


def cause_sections(packages: Sequence[PackageReport]) -> Document:
    """The breaks and the doubts, by cause. The more rows the table took, the fewer are listed."""
    breaks = _causes(packages, lambda f: f.severity == "breaking")
    doubts = _causes(
        packages, lambda f: f.severity == "risky" and f.kind not in ("deprecated", NOT_CHECKED)
    )
    unchecked = _causes(packages, lambda f: f.kind == NOT_CHECKED)
    most = max(MOST_BREAKS + 1 - len(packages), FEWEST_BREAKS)
    return [
        *section("Breaks", cut_short(breaks, most, DETAILS)),
        *section("May break", cut_short(doubts, MOST_DOUBTS, DETAILS)),
        *section("Could not be checked", cut_short(unchecked, MOST_DOUBTS, DETAILS)),
    ]


def _causes(packages: Sequence[PackageReport], is_wanted: Callable[[Finding], bool]) -> list[str]:
    def with_releases(finding: Finding, package: PackageReport) -> Finding:
        said = shorten(finding.message.rstrip("."), LONGEST_CAUSE)
        where = f"{package.name} {spans(finding.releases, package.versions)}"
        return finding.model_copy(update={"message": f"{said}, on {where}"})

    return cause_lines(with_releases(f, p) for p in packages for f in p.findings if is_wanted(f))


def gap_lines(packages: Sequence[PackageReport]) -> list[str]:
    """What was left out of the verdicts, and what is deprecated, in few words."""
    unreadable = {file.file: file.reason for p in packages for file in p.unreadable}
    lines = [
        f"{code(file)} could not be read: {shorten(why, 120)}" for file, why in unreadable.items()
    ]
    if lines[1:]:
        lines = [
            f"{count(len(lines), 'file')} could not be read: {listing(map(code, unreadable), 3)}."
        ]
    gaps = [(p.name, gap) for p in packages if p.checker for gap in p.checker.gaps]
    if gaps:
        where = listing((f"{name} {listing(gap.releases, 2)}" for name, gap in gaps), 3)
        why = shorten(gaps[0][1].reason, 120) if len({gap.reason for _, gap in gaps}) == 1 else ""
        lines.append(f"The type checker could not run on {where}. {why}".rstrip())
    deprecated = [f for p in packages for f in p.findings if f.kind == "deprecated"]
    if deprecated:
        names = listing((code(finding.path) for finding in deprecated), 2)
        lines.append(f"{count(len(deprecated), 'use is', 'uses are')} deprecated: {names}.")
    return lines
