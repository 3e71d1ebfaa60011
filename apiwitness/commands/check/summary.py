"""A check's result on one screen: the answer first."""

from collections.abc import Sequence

from ...analysis.models import Uses
from ...findings.models import PackageReport, Report
from ...output.document import Document, Paragraph
from ...output.findings import (
    DETAILS,
    NO_BEHAVIOUR,
    cause_sections,
    coverage,
    deprecation_lines,
    is_doubt,
    package_table,
    section,
    unchecked_section,
)
from ...support.words import code, count, listing
from .text import bounds_advice, names_table, unfollowed_lines


def summarize_check(report: Report) -> Document:
    """The answer, a row for each package, the findings by cause, and what it all rests on."""
    packages = report.packages
    document: Document = [Paragraph(_answer(report)), package_table(packages, "Range")]
    document += section(
        "What to declare", [bounds_advice(p.name, p.bounds) for p in packages if p.bounds]
    )
    document += cause_sections(packages)
    for package in packages:
        named = [cited for cited in package.citations if cited.file in report.named_documents]
        document += names_table(package, named)
    document += section("Not followed", [line for p in packages for line in unfollowed_lines(p)])
    document += unchecked_section(report.unchecked, DETAILS)
    notes = [*_coverage(packages), *deprecation_lines(packages), *_trials(packages)]
    return [*document, *section("What this rests on", notes)]


def _answer(report: Report) -> str:
    packages = report.packages
    uses = sum(package.uses.checked for package in packages if package.uses)
    findings = [finding for package in packages for finding in package.findings]
    tried = f"the {count(sum(len(package.versions) for package in packages), 'release')} tried"
    if wrong := [package for package in packages if package.standing == "wrong"]:
        places = {(f.file, f.line) for p in wrong for f in p.findings if f.severity == "breaking"}
        names = listing((package.name for package in wrong), 4)
        return f"Your project breaks in {count(len(places), 'place')}, on releases of {names}."
    if any(finding.severity == "breaking" for finding in findings):
        return "Your project breaks, but only on releases outside the supported range."
    if report.standing == "unknown":
        return f"No break was found in {count(uses, 'use')}, but not all could be checked."
    basis = f"{code(report.command)} shows no new failure." if report.command else NO_BEHAVIOUR
    if not uses:
        return f"No break was found on {tried}. {basis}"
    outcome = "is seen to break" if any(map(is_doubt, findings)) else "is affected"
    return f"On {tried}, none of your {count(uses, 'use')} {outcome}. {basis}"


def _coverage(packages: Sequence[PackageReport]) -> list[str]:
    counted = [(package, package.uses) for package in packages if package.uses]
    total = Uses(
        files=max((uses.files for _, uses in counted), default=0),
        checked=sum(uses.checked for _, uses in counted),
        unresolved=sum(uses.unresolved for _, uses in counted),
        doubts=sum(uses.doubts for _, uses in counted),
    )
    unused = [p.name for p, u in counted if not (u.checked or u.unresolved or p.citations)]
    files = count(total.files, "file")
    lines = [f"No use of {listing(unused)} was found in {files}."] if unused else []
    if len(unused) == len(counted):
        return lines
    is_listed = any(package.unfollowed for package in packages)
    text = coverage(total, "" if is_listed else "`--show-unresolved` lists them")
    if cited := sum(len(package.citations) for package in packages):
        text += f" Documents cite {count(cited, 'name')}."
    return [text, *lines]


def _trials(packages: Sequence[PackageReport]) -> list[str]:
    lines = []
    if untried := sum(len(package.untried) for package in packages):
        tried = sum(len(package.versions) for package in packages)
        lines.append(
            f"Tried {tried:,} of {tried + untried:,} releases; `--all-releases` tries the rest."
        )
    if late := [f"{p.name} {p.searched_from}" for p in packages if p.searched_from]:
        lines.append(f"Nothing was tried before {listing(late, 4)}: too old, or no wheel.")
    releases = [release for package in packages for release in package.releases]
    if unprotected := sum(release.isolation == "process" for release in releases):
        lines.append(f"The code of {count(unprotected, 'release')} ran without a sandbox.")
    notes = len({note for release in releases for note in release.notes})
    skipped = len(packages[0].skipped)
    also = [
        *(
            [count(skipped, "skipped file or folder", "skipped files or folders")]
            if skipped
            else []
        ),
        *([f"{count(notes, 'note')} on the releases"] if notes else []),
    ]
    return [*lines, f"{code(DETAILS)} lists {listing(['every finding', 'each release', *also])}."]
