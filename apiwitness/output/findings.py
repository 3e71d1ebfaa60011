"""The parts of a report's text that several commands share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import tomli_w

from ..analysis.models import Finding, UnrunUse, Uses
from ..analysis.problems import NOT_CHECKED
from ..findings.models import PackageReport, ReleaseReport, Report, Unchecked
from ..findings.wording import FEW_PLACES, describe, place_of
from ..snapshots.sandbox.box import no_sandbox_note
from ..support.words import code, count, listing, shorten, spans
from .changes import stale_line
from .document import (
    Code,
    Document,
    Grid,
    Heading,
    Paragraph,
    cut_short,
    explained_grid,
    section,
)

NO_BEHAVIOUR = "Behaviour was not checked; `--command` runs your tests."
DETAILS = "--details"
OF_CHANGED = " of changed packages"
MOST_TO_ACCEPT = 3
MOST_BREAKS, FEWEST_BREAKS, MOST_DOUBTS, MOST_UNCHECKED = 15, 5, 2, 3
LONGEST_REASON, LONGEST_CAUSE, LONGEST_UNCHECKED = 160, 200, 300
VERDICTS = {"fine": "compatible", "wrong": "incompatible", "unknown": "unknown"}


def explain(finding: Finding, package: PackageReport) -> str:
    """A finding's message, releases and hint, in one line."""
    return describe(finding.message, finding.hint, _releases_of(finding, package))


def _releases_of(finding: Finding, package: PackageReport) -> str:
    return f"{package.name} {spans(finding.releases, package.versions)}"


def cause_lines(
    findings: Iterable[tuple[Finding, str]], most_places: int | None = FEW_PLACES
) -> list[str]:
    """One line for each cause, the commonest first. Each finding is given with its releases."""
    by_cause: defaultdict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding, on in findings:
        message = shorten(finding.message, LONGEST_CAUSE) if on else finding.message
        by_cause[message, finding.hint, on].append(finding)
    causes = sorted(by_cause.items(), key=lambda item: -len(item[1]))
    return [
        describe(*cause, map(place_of, found), most_places) + _seen_in(found)
        for cause, found in causes
    ]


def _seen_in(findings: Sequence[Finding]) -> str:
    """The tests that showed a cause, unless its message is about them."""
    tests = sorted({test for f in findings if f.kind != "test-failed" for test in f.tests})
    more = f" and {count(len(tests) - 1, 'more test')}" if tests[1:] else ""
    return f" Seen in {code(shorten(tests[0], LONGEST_REASON))}{more}." if tests else ""


def is_doubt(finding: Finding) -> bool:
    """Whether it belongs under "May break"."""
    return finding.severity == "risky" and finding.kind not in ("deprecated", NOT_CHECKED)


def warning_lines(findings: Sequence[tuple[Finding, str]]) -> list[str]:
    """The deprecations that were seen to warn, but for those on a line that breaks.

    One that has stopped comes first, since the change that it announced may have come.
    """
    broken = {place_of(finding) for finding, _ in findings if finding.severity == "breaking"}
    warned = [pair for pair in findings if is_warning(pair[0]) and place_of(pair[0]) not in broken]
    stopped = cause_lines(pair for pair in warned if not pair[0].after)
    return [*stopped, *cause_lines(pair for pair in warned if pair[0].after)]


def is_warning(finding: Finding) -> bool:
    """Whether it is a deprecation that running the project showed."""
    is_open = finding.kind == "deprecated" and not finding.accepted
    return is_open and bool(finding.before or finding.after)


def outcome_of_uses(findings: Sequence[Finding]) -> str:
    """How a sentence that starts with "none of your uses" ends, where nothing breaks."""
    has_doubts = any(is_doubt(f) or (is_warning(f) and not f.after) for f in findings)
    outcome = "is seen to break" if has_doubts else "is affected"
    return outcome + ", but for what you accepted" * any(f.accepted for f in findings)


def cause_sections(packages: Sequence[PackageReport]) -> Document:
    """The breaks and the doubts, by cause. The more rows the table took, the fewer are listed."""
    found = [(f, _releases_of(f, package)) for package in packages for f in package.findings]
    breaks = cause_lines(pair for pair in found if pair[0].severity == "breaking")
    doubts = cause_lines(pair for pair in found if is_doubt(pair[0]))
    accepted = cause_lines(pair for pair in found if pair[0].accepted)
    most = max(MOST_BREAKS + 1 - len(packages), FEWEST_BREAKS)
    return [
        *section("Breaks", cut_short(breaks, most, DETAILS)),
        *section("May break", cut_short(doubts, MOST_DOUBTS, DETAILS)),
        *section("Warnings", cut_short(warning_lines(found), MOST_DOUBTS, DETAILS)),
        *section("Accepted", cut_short(accepted, MOST_DOUBTS, DETAILS)),
    ]


def unchecked_section(entries: Sequence[Unchecked], whole: str | None = None) -> Document:
    """What was not checked. With `whole`, the option that lists it all, only the first few."""
    lines = [entry.text for entry in entries]
    if whole:
        lines = cut_short(
            [shorten(line, LONGEST_UNCHECKED) for line in lines], MOST_UNCHECKED, whole
        )
    return section("Not checked", lines)


def deprecation_lines(packages: Sequence[PackageReport]) -> list[str]:
    """What is deprecated, in few words."""
    deprecated = [f for p in packages for f in p.findings if f.kind == "deprecated"]
    names = listing((code(finding.path) for finding in deprecated), 2)
    return [f"{count(len(deprecated), 'use is', 'uses are')} deprecated: {names}."] * bool(names)


def package_table(packages: Sequence[PackageReport], range_title: str) -> Grid:
    """A row for each package: the range that it should work on, beside the one that it does."""
    rows = [
        [p.name, _range(p.supports, "-"), _range(p.window, "none"), *_verdict_and_reason(p)]
        for p in packages
    ]
    return explained_grid(["Package", range_title, "Works on", "Verdict", "Why"], rows)


def _range(specifier: str | None, lacking: str) -> str:
    return lacking if specifier is None else code(specifier) if specifier else "any"


def _verdict_and_reason(package: PackageReport) -> tuple[str, str]:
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


def verdict_cell(release: ReleaseReport) -> str:
    """A verdict, with the state where that is not `ok`."""
    return release.verdict + ("" if release.state == "ok" else f" ({release.state})")


def tests_cell(release: ReleaseReport) -> str:
    """How many of the user's tests passed on a release."""
    if (tests := release.tests) is None:
        return "-"
    return tests.score + (f", {tests.skipped:,} skipped" if tests.skipped else "")


def why_cell(release: ReleaseReport) -> str:
    """Why a release is not compatible, and which other tests fail on it."""
    failures = release.tests.failures if release.tests else ()
    others = listing((failure.brief for failure in failures if not failure.blamed), FEW_PLACES)
    remark = others and f"Failing, but not traced to this release: {others}."
    return " ".join(filter(None, [release.reason, remark]))


def has_tests(package: PackageReport) -> bool:
    """Whether the user's command was to run on its releases."""
    return any(release.tests for release in package.releases)


def basis_paragraph(package: PackageReport, advises: bool = True) -> Document:
    """Whether the verdicts rest on tests. With `advises`, a project without any is told how."""
    if not has_tests(package):
        has_project = package.asked or package.supports is not None
        return [Paragraph(NO_BEHAVIOUR)] if advises and has_project else []
    tried = [release for release in package.releases if release.counts]
    idle = {r.version for r in tried if not (r.tests and r.tests.status == "ran")}
    if idle == set(package.versions):
        return [Paragraph("Your tests gave no result, so behaviour was not checked.")]
    but = f" but {spans(idle, package.versions)}" if idle else ""
    return [Paragraph(f"The verdicts rest on your tests, which ran on each release{but}.")]


def window_paragraph(package: PackageReport) -> Paragraph:
    """The window, and how the supported range fares."""
    text = (
        f"Window: {code(package.window)}."
        if package.window
        else "Window: none; no release is known to be compatible."
    )
    if not package.asked:
        text += (
            " Nothing of yours was checked, so compatible means only that a release installs "
            "and imports."
        )
    supported = [release for release in package.releases if release.supported and release.counts]
    if package.supports is None:
        return Paragraph(text)
    text += f" Supported: {code(package.supports) if package.supports else 'any release'}"
    for verdict in ("incompatible", "unknown"):
        if bad := {release.version for release in supported if release.verdict == verdict}:
            return Paragraph(
                f"{text}, of which {spans(bad, package.versions)} "
                f"{'is' if len(bad) == 1 else 'are'} {verdict}."
            )
    return Paragraph(
        text
        + (
            ", and all of those tried are compatible."
            if supported
            else ", of which none was tried."
        )
    )


def coverage_paragraph(package: PackageReport, is_brief: bool = False) -> Document:
    """What the verdicts rest on: the uses checked, those not followed, and the doubts."""
    if (uses := package.uses) is None:
        return []
    if not (uses.checked or uses.unresolved or package.citations):
        files = count(uses.files, "file")
        text = f"No use of {package.name} was found in {files}, so no code was checked."
        return [Paragraph(text)]
    hint = "" if package.unfollowed else "`check --show-unresolved` lists them"
    return [Paragraph(f"{coverage(uses, hint)} {share_run(uses, is_brief)}".rstrip())]


def coverage(uses: Uses, hint: str) -> str:
    """How much of the code was checked. `hint` says how to see what could not be followed."""
    text = f"Checked {count(uses.checked, 'use')} in {count(uses.files, 'file')}"
    if uses.unresolved:
        text += f"; {uses.unresolved:,} more could not be followed" + (f" ({hint})" if hint else "")
    return f"{text}. {count(uses.doubts, 'place')} may break." if uses.doubts else f"{text}."


def share_run(uses: Uses, is_brief: bool, of: str = "") -> str:
    """How many of the uses ran; empty if nothing was recorded. A brief report lists no others."""
    if not (uses.ran_by and uses.checked):
        return ""
    who = "Your tests" if uses.ran_by == "tests" else "Importing"
    rest = f"; {code(DETAILS)} lists the others" if is_brief and uses.ran < uses.checked else ""
    return f"{who} ran {uses.ran:,} of your {count(uses.checked, 'use')}{of}{rest}."


def not_run_section(uses: Iterable[UnrunUse]) -> Document:
    """A line for each place with a use that did not run."""
    lines: dict[str, str] = {}
    for use in uses:
        parts = place_of(use), use.reason, code(use.source)
        lines.setdefault(parts[0], ": ".join(filter(None, parts)))
    return section("Not seen to run", list(lines.values()))


def basis(command: str | None) -> str:
    """What an answer without a break rests on, besides reading."""
    return f"{code(command)} shows no new failure." if command else NO_BEHAVIOUR


def how_to_accept(findings: Iterable[Finding], config_file: str) -> Document:
    """The lines that accept the changes of behaviour; nothing if there are none."""
    found = (f for f in findings if f.kind == "behaviour-changed" and not f.accepted)
    versions: dict[str, str] = {}
    for finding in sorted(found, key=lambda finding: finding.severity != "breaking"):
        versions.setdefault(finding.path, finding.releases[0] or "0")
    if not versions:
        return []
    table = "tool.apiwitness.accepted" if config_file.endswith("pyproject.toml") else "accepted"
    entries = [
        f"[[{table}]]\n"
        + tomli_w.dumps(
            {"version": version, "path": path, "kind": "behaviour-changed", "reason": "We want it."}
        )
        for path, version in list(versions.items())[:MOST_TO_ACCEPT]
    ]
    text = f"If you want a change of behaviour, accept it at the end of {code(config_file)}"
    more = ". JSON gives the `path` of the others" if len(versions) > MOST_TO_ACCEPT else ""
    return [Paragraph(f"{text}{more}:"), Code("\n".join(entries).rstrip())]


def advice_section(report: Report) -> Document:
    """What to do about a range's changes of behaviour."""
    findings = (finding for package in report.packages for finding in package.findings)
    advice = how_to_accept(findings, report.config_file)
    return [Heading("What to do"), *advice] if advice else []


def caveats(package: PackageReport) -> Document:
    """The notes on how the releases were tried."""
    notes = by_release(package, lambda release: release.notes)
    unprotected = by_release(package, lambda r: [r.no_sandbox] if r.isolation == "process" else [])
    lines = [f"{where}: {note}" for note, where in notes]
    lines += (no_sandbox_note(f"{package.name} {where}", why) for why, where in unprotected)
    return section("Notes", [*lines, *map(stale_line, package.stale)])


def by_release(
    package: PackageReport, texts: Callable[[ReleaseReport], Iterable[str]]
) -> list[tuple[str, str]]:
    """Each distinct text, with the releases that have it."""
    versions: defaultdict[str, set[str]] = defaultdict(set)
    for release in package.releases:
        for text in texts(release):
            versions[text].add(release.version)
    return [(text, spans(found, package.versions)) for text, found in versions.items()]
