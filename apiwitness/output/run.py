"""The result of `run` in words."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from ..findings.models import ClaimReport, PackageReport, ReleaseReport, Report
from ..findings.ranges.claims import show_result
from ..findings.wording import describe
from ..support.words import code, count, listing, sentence, short_name, shorten, spans
from .changes import change_lines
from .document import (
    Bullets,
    Document,
    Grid,
    Heading,
    Paragraph,
    cut_short,
    explained_grid,
    section,
)
from .findings import (
    DETAILS,
    advice_section,
    basis_paragraph,
    by_release,
    cause_sections,
    caveats,
    coverage_paragraph,
    deprecation_lines,
    has_tests,
    not_run_section,
    package_table,
    tests_cell,
    unchecked_section,
    verdict_cell,
    why_cell,
    window_paragraph,
)

FEW, MANY = 5, 20


def describe_report(report: Report, brief: bool) -> Document:
    """`brief` cuts the long lists short, for a terminal."""
    packages = (block for package in report.packages for block in _describe_package(package, brief))
    return [
        *describe_news(report),
        *packages,
        *unchecked_section(report.unchecked),
        *advice_section(report),
    ]


def summarize_run(report: Report) -> Document:
    """The news and each package's table, with findings by cause and a count of the rest."""
    document = describe_news(report)
    if report.packages[1:]:
        document.append(package_table(report.packages, "Supported"))
    for package in report.packages:
        # The table has the reason why a release could not be checked.
        unchecked = [entry for entry in package.unchecked if entry.path != package.name]
        document += [*_answer(package, is_brief=True), *cause_sections([package])]
        document += [*unchecked_section(unchecked, DETAILS), *caveats(package)]
        document += section(
            "What this rests on", [*deprecation_lines([package]), *_left_out(package)]
        )
    return [*document, *advice_section(report)]


def _left_out(package: PackageReport) -> list[str]:
    releases = package.releases
    conflicts = {conflict.path for release in releases for conflict in release.conflicts}
    unverified = {gap.path for release in releases for gap in release.unverified}
    breaks = sum(change.severity == "breaking" for r in releases for change in r.changes)
    counted = [
        count(number, noun) + rest
        for number, noun, rest in (
            (breaks, "breaking change", " to the API"),
            (len(conflicts), "conflict", " between source and run time"),
            (len(unverified), "module", " that did not import"),
        )
        if number
    ]
    return [f"{code(DETAILS)} lists {listing(counted)}."] if counted else []


def describe_news(report: Report) -> Document:
    """Nothing on a first run, and one line on a quiet one."""
    runs = [(p, p.run) for p in report.packages if p.run and p.run.previous]
    if not runs:
        return []
    since = f"{min(run.previous or run.time for _, run in runs):%Y-%m-%d %H:%M} UTC"
    lines = [
        (f"{package.name}: " if len(report.packages) > 1 else "") + news.message
        for package in report.packages
        for news in package.news
    ] + [
        f"{p.name} was tried for the first time."
        for p in report.packages
        if p.run and not p.run.previous
    ]
    if lines:
        return [Heading(f"News since {since}", 1), Bullets(lines)]
    if any(run.parameters.offline for _, run in runs):
        return [Paragraph(f"Nothing new is known since {since}, but this run was offline.")]
    return [Paragraph(f"Nothing new since {since}.")]


def describe_tables(report: Report, names: Collection[str], titled: bool) -> Document:
    """For the user's own docs: no time is in it, so that it changes only with the facts."""
    chosen = [package for package in report.packages if package.name in names]
    document: Document = []
    for package in chosen:
        document += [Heading(package.name)] if titled else []
        document += [release_table(package), window_paragraph(package)]
        document += basis_paragraph(package, advises=False)
    return document


def release_table(package: PackageReport) -> Grid:
    """The per-version table."""
    has_events = any(release.events is not None for release in package.releases)
    header = ["Release", "Verdict", "Tests", "Python", "Events", "Verified", "Key differences"]
    rows = [
        [
            release.version,
            verdict_cell(release),
            tests_cell(release),
            release.python or "-",
            "-" if release.events is None else str(release.events),
            f"{release.symbols.verified:,} of {release.symbols.total:,}" if release.digest else "-",
            _remarks(release, package),
        ]
        for release in package.releases
    ]
    is_shown = {"Events": has_events, "Tests": has_tests(package)}
    keep = [at for at, title in enumerate(header) if is_shown.get(title, True)]
    return Grid(
        [header[at] for at in keep], [[row[at] for at in keep] for row in rows], prose_last=True
    )


def _answer(package: PackageReport, is_brief: bool = False) -> Document:
    """The per-version table, and what became of the claims and probes."""
    document: Document = [
        Heading(f"{package.name}: {count(len(package.versions), 'release')}", 1),
        release_table(package),
        window_paragraph(package),
        *basis_paragraph(package),
        *coverage_paragraph(package, is_brief),
    ]
    if package.claims:
        rows = [
            [code(short_name(c.claim)), c.first or "-", c.last or "-", _gaps(c, package.versions)]
            for c in package.claims
        ]
        header = ["Claim", "First", "Last", "But"]
        document += [Heading("Claims"), explained_grid(header, rows, prose=False)]
    return document + section("Probes", _probe_lines(package))


def _describe_package(package: PackageReport, brief: bool) -> Document:
    document = _answer(package)
    for title, lines in (
        ("Findings", _finding_lines(package)),
        ("Conflicts between source and run time", _conflict_lines(package)),
        ("Unverified", _unverified_lines(package)),
    ):
        document += section(title, cut_short(lines, MANY, "--format markdown") if brief else lines)
    document += [*not_run_section(package.not_run), *caveats(package)]
    details = [block for release in package.releases for block in _details(release, package, brief)]
    return (
        [*document, Heading("Breaking changes" if brief else "Changes"), *details]
        if details
        else document
    )


def _remarks(release: ReleaseReport, package: PackageReport) -> str:
    differences = release.key_differences
    at = package.versions.index(release.version)
    if release.compared_with and release.compared_with != package.versions[at - 1]:
        differences = f"Since {release.compared_with}: {differences}"
    elif not release.compared_with and release.digest and not release.reason:
        differences = (
            "The first release that imports." if at else "The first release that was seen."
        )
    return " ".join(filter(None, (why_cell(release), differences)))


def _gaps(claim: ClaimReport, versions: list[str]) -> str:
    between = (
        versions[versions.index(claim.first) : versions.index(claim.last)]
        if claim.first and claim.last
        else []
    )
    holes = [version for version in claim.absent if version in between]
    parts = [
        f"not in {spans(holes, versions)}" if holes else "",
        f"not checked on {spans(claim.unknown, versions)}" if claim.unknown else "",
    ]
    return "; ".join(filter(None, parts)) or ("" if claim.first else "in no release")


def _probe_lines(package: PackageReport) -> list[str]:
    def results(name: str) -> Callable[[ReleaseReport], list[str]]:
        def of(release: ReleaseReport) -> list[str]:
            result = release.probes.get(name)
            detail = f" ({shorten(result.detail, 120)})" if result and result.detail else ""
            return [code(shorten(show_result(result), 200)) + detail] if result else []

        return of

    names = dict.fromkeys(name for release in package.releases for name in release.probes)
    return [
        f"{name}: "
        + "; ".join(f"{text} on {where}" for text, where in by_release(package, results(name)))
        + "."
        for name in names
    ]


def _finding_lines(package: PackageReport) -> list[str]:
    return [
        f"{f.severity}: "
        + (f"{f.file}:{f.line}: " if f.source else "")
        + describe(f.message, f.hint, spans(f.releases, package.versions))
        for f in package.findings
    ]


def _conflict_lines(package: PackageReport) -> list[str]:
    found = by_release(
        package,
        lambda r: (
            f"{code(c.path)}: the source says {code(c.source)}, the running release {code(c.live)}"
            for c in r.conflicts
        ),
    )
    return [f"{text}, on {where}." for text, where in found]


def _unverified_lines(package: PackageReport) -> list[str]:
    def gaps(release: ReleaseReport) -> Iterable[str]:
        causes: defaultdict[str, list[str]] = defaultdict(list)
        for gap in release.unverified if release.state == "ok" or release.own_day else ():
            advice = f" The extra {code(gap.extra)} fixes it." if gap.extra else ""
            causes[sentence(shorten(gap.error, 160)) + advice].append(code(gap.path))
        return (f"{listing(paths, 3)}\0{cause}" for cause, paths in causes.items())

    return [
        text.replace("\0", f" did not import on {where}. ")
        for text, where in by_release(package, gaps)
    ]


def _details(release: ReleaseReport, package: PackageReport, brief: bool) -> Document:
    shown = ("breaking",) if brief else ("breaking", "risky")
    lines = change_lines(
        [change for change in release.changes if change.severity in shown],
        with_severity=not brief,
        brief=brief,
    )
    added = [
        code(short_name(c.path))
        for c in release.changes
        if c.kind in ("module-added", "name-added", "event-added")
    ]
    if brief:
        lines = cut_short(
            lines, FEW, f"apiwitness diff {package.name}=={release.compared_with} {release.version}"
        )
    elif added:
        lines.append(f"added: {listing(added, 40)}")
    python = f" on Python {release.python}" if len(package.releases) > len(package.versions) else ""
    return (
        [Heading(f"{release.compared_with} → {release.version}{python}", 3), Bullets(lines)]
        if lines
        else []
    )
