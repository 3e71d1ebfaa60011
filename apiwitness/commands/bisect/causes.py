"""From a failure's text to the packages that may be behind it, and from a culprit to its change."""

import contextlib
import re

from packaging.utils import canonicalize_name

from reconcile.changes.models import Change

from ...manifests.config.settings import Settings
from ...support.errors import ApiwitnessError
from ...support.progress import Progress
from ..diff.pipeline import diff
from .trials import Tried


def suspects_in(failed: Tried, good: Tried) -> tuple[str, ...]:
    """Packages that used to bring in one that is missed, then those named, the latest first."""
    words = [
        canonicalize_name(word) for word in reversed(re.findall(r"[A-Za-z][\w-]+", failed.output))
    ]
    missed = [word for word in words if word in good.versions and word not in failed.versions]
    bringers = [
        name for word in missed for name, required in good.requires.items() if word in required
    ]
    return tuple(dict.fromkeys([*bringers, *(word for word in words if word in failed.versions)]))


def dropped_requirements(name: str, good: Tried, bad: Tried) -> list[str]:
    """What the culprit stopped requiring, and so left the environment, if the failure names it."""
    gone = set(good.requires.get(name, ())) - set(bad.requires.get(name, ())) - bad.versions.keys()
    words = set(map(canonicalize_name, re.findall(r"[A-Za-z][\w-]+", bad.symptom)))
    return sorted(gone & good.versions.keys() & words)


def named_changes(
    name: str, old: str, new: str, symptom: str, settings: Settings, progress: Progress
) -> list[Change]:
    """The culprit's breaking changes to a name or parameter that the error mentions."""
    quoted = set(re.findall(r"(?<=['\"`])[\w.]+(?=['\"`])", symptom))
    words = set(re.findall(r"\w+", symptom))
    with contextlib.suppress(ApiwitnessError):  # the culprit stands without its explanation
        changes = (
            diff(f"{name}=={old}", f"{name}=={new}", settings, progress).changes if quoted else ()
        )
        named = [
            c
            for c in changes
            if c.severity != "safe"
            and quoted
            & {c.parameter or c.path.rpartition(".")[2], c.path if not c.parameter else ""}
        ]
        closest = max(
            (len(words.intersection(change.path.split("."))) for change in named), default=0
        )
        return [
            change for change in named if len(words.intersection(change.path.split("."))) == closest
        ][:3]
    return []
