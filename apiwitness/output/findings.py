"""The parts of a report's text that several commands share."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ..analysis.models import Finding, UnfollowedUse, Uses
from ..findings.models import PackageReport, ReleaseReport
from ..support.words import code, count, spans
from .changes import stale_line
from .document import Bullets, Document, Heading, Paragraph

NO_SANDBOX = (
    "The release's code ran with a cleared environment, "
    "a scratch home folder and limits on time and memory, but not in a sandbox."
)
FEW = 5


def place_of(finding: Finding | UnfollowedUse) -> str:
    """Where a finding is, as an editor would be told."""
    line = f":{finding.line}" if finding.line else ""
    return (finding.file or "") + line + (f" (cell {finding.cell})" if finding.cell else "")


def verdict_cell(release: ReleaseReport) -> str:
    """A verdict, with the state where that is not `ok`."""
    return release.verdict + ("" if release.state == "ok" else f" ({release.state})")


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


def coverage_paragraph(package: PackageReport) -> Document:
    """What the verdicts rest on: the uses checked, those not followed, and the doubts."""
    if (uses := package.uses) is None:
        return []
    if not (uses.checked or uses.unresolved or package.citations):
        files = count(uses.files, "file")
        text = f"No use of {package.name} was found in {files}, so no code was checked."
        return [Paragraph(text)]
    hint = "" if package.unfollowed else "`check --show-unresolved` lists them"
    return [Paragraph(coverage(uses, hint))]


def coverage(uses: Uses, hint: str) -> str:
    """How much of the code was checked. `hint` says how to see what could not be followed."""
    text = f"Checked {count(uses.checked, 'use')} in {count(uses.files, 'file')}"
    if uses.unresolved:
        text += f"; {uses.unresolved:,} more could not be followed" + (f" ({hint})" if hint else "")
    return f"{text}. {count(uses.doubts, 'place')} may break." if uses.doubts else f"{text}."


def caveats(package: PackageReport) -> Document:
    """The notes on how the releases were tried."""
    notes = by_release(package, lambda release: (*release.notes, *_sandbox_note(release)))
    lines = [f"{where}: {note}" for note, where in notes] + [
        stale_line(entry) for entry in package.stale
    ]
    return section("Notes", lines)


def _sandbox_note(release: ReleaseReport) -> list[str]:
    """The snapshot may be from another machine, or from before bubblewrap was installed."""
    if release.isolation != "process":
        return []
    why = release.no_sandbox.rstrip(".")
    return [f"{NO_SANDBOX} Where its snapshot was taken, {why}." if why else NO_SANDBOX]


def section(title: str, lines: list[str], brief: bool = False) -> Document:
    """A titled list; nothing if there are no lines."""
    return (
        [
            Heading(title),
            Bullets(cut_short(lines, 4 * FEW, "--format markdown") if brief else lines),
        ]
        if lines
        else []
    )


def cut_short(lines: list[str], most: int, command: str) -> list[str]:
    """The first lines, and the command that shows the rest."""
    return (
        lines
        if len(lines) <= most + 1
        else [*lines[:most], f"{len(lines) - most:,} more: {code(command)}"]
    )


def by_release(
    package: PackageReport, texts: Callable[[ReleaseReport], Iterable[str]]
) -> list[tuple[str, str]]:
    """Each distinct text, with the releases that have it."""
    versions: defaultdict[str, set[str]] = defaultdict(set)
    for release in package.releases:
        for text in texts(release):
            versions[text].add(release.version)
    return [(text, spans(found, package.versions)) for text, found in versions.items()]
