"""A check's result in words, with every detail."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from ...analysis.models import Citation
from ...findings.models import Bounds, PackageReport, Report
from ...findings.wording import place_of
from ...output.document import Bullets, Code, Document, Grid, Heading, Paragraph
from ...output.findings import (
    caveats,
    coverage_paragraph,
    explain,
    section,
    unchecked_section,
    verdict_cell,
    window_paragraph,
)
from ...support.words import code, count, listing, spans

MOST_SKIPPED = 10
BOUNDS = {
    "lower": "its lower bound is too low",
    "upper": "its upper bound is too high",
    "inner": "it includes releases that do not work",
}
REALITIES = {
    "yes": "yes",
    "partly": "in some",
    "older": "no, an older name",
    "newer": "not yet",
    "never": "no, not in any",
    "unknown": "could not check",
}


def describe_check(report: Report) -> Document:
    """The verdicts, and the findings behind them."""
    document = [block for package in report.packages for block in _describe_package(package)]
    return [*document, *unchecked_section(report.unchecked), *_skipped(report.packages[0])]


def _skipped(package: PackageReport) -> Document:
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for skipped in package.skipped:
        by_reason[skipped.reason].append(code(skipped.file))
    items = [f"{listing(files, MOST_SKIPPED)}: {reason}" for reason, files in by_reason.items()]
    return section("Skipped", items)


def _describe_package(package: PackageReport) -> Document:
    document: Document = [Heading(f"{package.name}: {count(len(package.versions), 'release')}", 1)]
    for place, findings in groupby(
        package.findings, key=lambda finding: (place_of(finding), finding.source)
    ):
        items = [f"{finding.severity}: {explain(finding, package)}" for finding in findings]
        document += [Heading(place[0], 3)] if place[0] else []
        document += [Code(place[1]), Bullets(items)] if place[1] else [Bullets(items)]
    document += names_table(package, package.citations)
    document += section("Not followed", unfollowed_lines(package))
    return [
        *document,
        *([Heading("Verdicts")] if package.findings or package.unfollowed else []),
        _verdict_table(package),
        *_summary(package),
        *caveats(package),
    ]


def names_table(package: PackageReport, citations: Sequence[Citation]) -> Document:
    """The table of these names that documents cite; nothing if all are real."""
    if any(citation.real != "yes" for citation in citations):
        rows = [_citation_row(citation, package) for citation in citations]
        looked_at = (
            spans(package.citations_looked_at, package.citations_looked_at)
            if set(package.citations_looked_at) <= set(package.versions)
            else listing(
                [
                    *(v for v in package.citations_looked_at if v not in package.versions),
                    "those tried",
                ]
            )
        )
        return [
            Heading("Names in documents"),
            Grid(
                ["As written", "Is it real?", "In which releases", "Use instead"],
                rows,
                prose_last=True,
            ),
            Paragraph(f"The releases that were looked at: {looked_at}."),
        ]
    return []


def unfollowed_lines(package: PackageReport) -> list[str]:
    """A line for each use that could not be followed, if those were asked for."""
    return [f"{place_of(use)}: {use.reason}: {code(use.source)}" for use in package.unfollowed]


def _citation_row(citation: Citation, package: PackageReport) -> list[str]:
    order = package.citations_looked_at if citation.real in ("older", "newer") else package.versions
    releases = (
        listing(citation.releases)
        if citation.real in ("older", "newer")
        else spans(citation.releases, order)
    )
    return [
        code(citation.written),
        REALITIES[citation.real],
        releases or "-",
        " or ".join(map(code, citation.instead)),
    ]


def _verdict_table(package: PackageReport) -> Grid:
    rows = []
    for (verdict, python, reason), group in groupby(
        package.releases, lambda r: (verdict_cell(r), r.python, r.reason)
    ):
        rows.append(
            [
                spans({release.version for release in group}, package.versions),
                verdict,
                python or "-",
                reason,
            ]
        )
    keep = 4 if any(row[3] for row in rows) else 3
    return Grid(
        ["Releases", "Verdict", "Python", "Why"][:keep],
        [row[:keep] for row in rows],
        prose_last=keep == 4,
    )


def _checker_paragraph(package: PackageReport) -> Document:
    if (checker := package.checker) is None:
        return []
    if len(checker.ran_on) > 1:
        is_whole = set(checker.ran_on) == set(package.versions)
        which = "each release" if is_whole else listing(checker.ran_on)
        return [Paragraph(f"The type checker, {checker.name}, was also run on {which}.")]
    alone = Paragraph("The type checker had no other release to compare this one with.")
    return [] if checker.gaps else [alone]


def _summary(package: PackageReport) -> Document:
    document: Document = [window_paragraph(package)]
    document += coverage_paragraph(package)
    document += _checker_paragraph(package)
    if package.untried:
        total = len(package.versions) + len(package.untried)
        document.append(
            Paragraph(
                f"Of the {total:,} releases in the range, {len(package.versions)} were tried: "
                f"{listing(package.versions)}. "
                "Nothing is known of the others; `--all-releases` tries them."
            )
        )
    if package.bounds:
        document.append(Paragraph(bounds_advice(package.name, package.bounds)))
    return document


def bounds_advice(name: str, bounds: Bounds) -> str:
    """What is wrong with a declared range, and what to declare instead."""
    declared = code(name + bounds.declared)
    if bounds.specifier is None:
        return f"{declared}: no release in that range is known to work."
    wrong = listing(BOUNDS[which] for which in bounds.wrong)
    return f"{declared}: {wrong}. Declare {code(name + bounds.specifier)}."
