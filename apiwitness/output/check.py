"""The result of `check` in words: on one screen, or with every detail."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from ..analysis.models import Citation, Uses
from ..findings.models import Bounds, PackageReport, ReleaseReport, Report
from ..findings.wording import place_of
from ..snapshots.sandbox.box import no_sandbox_note
from ..support.words import code, count, listing, spans
from .document import Bullets, Code, Document, Grid, Heading, Paragraph, explained_grid, section
from .findings import (
    DETAILS,
    advice_section,
    basis,
    basis_paragraph,
    by_release,
    cause_sections,
    caveats,
    coverage,
    coverage_paragraph,
    deprecation_lines,
    explain,
    has_tests,
    not_run_section,
    outcome_of_uses,
    package_table,
    share_run,
    tests_cell,
    unchecked_section,
    verdict_cell,
    why_cell,
    window_paragraph,
)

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


def summarize_check(report: Report) -> Document:
    """The answer, a row for each package, the findings by cause, and what it all rests on."""
    packages = report.packages
    document: Document = [Paragraph(_answer(report)), package_table(packages, "Range")]
    document += section("Tests passed", [_test_line(p) for p in packages if has_tests(p)])
    document += section(
        "What to declare", [bounds_advice(p.name, p.bounds) for p in packages if p.bounds]
    )
    document += cause_sections(packages)
    for package in packages:
        named = [cited for cited in package.citations if cited.file in report.named_documents]
        document += names_table(package, named)
    document += section("Not followed", [line for p in packages for line in unfollowed_lines(p)])
    document += unchecked_section(report.unchecked, DETAILS)
    notes = [*_coverage_lines(packages), *deprecation_lines(packages), *_trials(packages)]
    return [*document, *section("What this rests on", notes), *advice_section(report)]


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
    if not uses:
        return f"No break was found on {tried}. {basis(report.command)}"
    outcome = outcome_of_uses(findings)
    return f"On {tried}, none of your {count(uses, 'use')} {outcome}. {basis(report.command)}"


def _test_line(package: PackageReport) -> str:
    several = len(package.releases) > len(package.versions)
    scores = by_release(
        package,
        lambda r: [tests_cell(r) + f" (Python {r.python})" * several] if r.tests else [],
    )
    return f"{package.name}: {'; '.join(f'{score} on {where}' for score, where in scores)}."


def _coverage_lines(packages: Sequence[PackageReport]) -> list[str]:
    counted = [(package, package.uses) for package in packages if package.uses]
    total = Uses.total(uses for _, uses in counted)
    unused = [p.name for p, u in counted if not (u.checked or u.unresolved or p.citations)]
    files = count(total.files, "file")
    lines = [f"No use of {listing(unused)} was found in {files}."] if unused else []
    if len(unused) == len(counted):
        return lines
    is_listed = any(package.unfollowed for package in packages)
    text = coverage(total, "" if is_listed else "`--show-unresolved` lists them")
    if cited := sum(len(package.citations) for package in packages):
        text += f" Documents cite {count(cited, 'name')}."
    return [text, *filter(None, [share_run(total, is_brief=True)]), *lines]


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
        lines.append(no_sandbox_note(count(unprotected, "release")))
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


def describe_check(report: Report) -> Document:
    """The verdicts, and the findings behind them."""
    document = [block for package in report.packages for block in _describe_package(package)]
    document += [*unchecked_section(report.unchecked), *_skipped(report.packages[0])]
    return [*document, *advice_section(report)]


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
        *not_run_section(package.not_run),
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
    is_tested = has_tests(package)

    def cells(release: ReleaseReport) -> list[str]:
        tests = [tests_cell(release)] * is_tested
        return [verdict_cell(release), *tests, release.python or "-", why_cell(release)]

    rows = [
        [spans({release.version for release in group}, package.versions), *said]
        for said, group in groupby(package.releases, cells)
    ]
    return explained_grid(["Releases", "Verdict", *["Tests"] * is_tested, "Python", "Why"], rows)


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
    document: Document = [window_paragraph(package), *basis_paragraph(package)]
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
