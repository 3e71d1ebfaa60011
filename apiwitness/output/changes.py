"""Changes between releases in words, a line for each name."""

from collections import defaultdict
from collections.abc import Sequence

from reconcile.changes.models import Change, NotChecked

from ..manifests.config.models import Accepted
from ..support.words import code, listing, local_name, shorten

LONGEST_MESSAGE = 300


def change_lines(
    changes: Sequence[Change], with_severity: bool = False, brief: bool = False
) -> list[str]:
    """One line for all that happened to one name."""
    by_name: defaultdict[tuple[str, str, str | None], list[Change]] = defaultdict(list)
    for change in changes:
        by_name[change.severity, change.path, change.accepted].append(change)
    lines = []
    for (severity, path, accepted), group in by_name.items():
        messages = [shorten(change.message, LONGEST_MESSAGE).rstrip(".") for change in group]
        if brief and len(messages) > 3:
            messages[2:] = [f"and {len(messages) - 2} more"]
        text = "; ".join(messages)
        also = [
            code(local_name(other) if local_name(other) != local_name(path) else other)
            for change in group
            for other in change.also
        ]
        line = f"{code(path)}: {text}" + (f" (also {listing(also, 2)})" if also else "")
        advice = dict.fromkeys(filter(None, map(advice_line, group)))
        line += f". {' '.join(advice).removesuffix('.')}" if advice else ""
        prefix = f"{severity}: " if with_severity else ""
        lines.append(prefix + line + (f". Accepted: {accepted}" if accepted else ""))
    return lines


def advice_line(change: Change) -> str:
    """What to write instead, and why. A deprecation's message already has the package's words."""
    if change.replacement is None:
        return "" if change.kind == "deprecated" else change.evidence or ""
    instead = f" for {code(change.parameter)}" if change.parameter else ""
    return f"Use {code(change.replacement)}{instead}. {change.evidence}"


def not_checked_lines(gaps: Sequence[NotChecked]) -> list[str]:
    """One line for each module that did not import, and its reason."""
    versions: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for gap in gaps:
        versions[gap.path, gap.reason].append(gap.version)
    return [
        f"{code(path)} did not import in {listing(found)}: {reason}"
        for (path, reason), found in versions.items()
    ]


def stale_line(entry: Accepted) -> str:
    """What to do about an accepted break that matches nothing."""
    return (
        f"{code(entry.path)} is accepted for {entry.version}, which has no such break. "
        "Remove the entry, unless it is for a change of behaviour."
    )
