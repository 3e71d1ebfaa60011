"""What edits to the code need of the requirements, kept from a `--fix` for a later `--apply`.

By then nothing is left to fix, and so nothing else would tell.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version
from pydantic import TypeAdapter

from ...analysis.reading.discovery import role_of
from ...findings.models import UpgradeFinding
from ...manifests.config.settings import Settings
from ...support.cache import RESULTS
from ...support.files import write_atomically
from ...support.transaction import Change
from .report import UpgradeReport

# For each requirement, the files that were edited for it, each with digests of its new lines.
Ledger = dict[str, dict[Path, set[str]]]


class Need(NamedTuple):
    """What the edited code requires, and the project does not declare yet."""

    name: str
    floor: Version | None
    is_shipped: bool


def needs_in(report: UpgradeReport, settings: Settings) -> Iterator[Need]:
    """Those of the report's edits."""
    return (need_for(line, files, settings) for line, files in _edited_for(report, settings))


def need_for(line: str, files: Iterable[Path], settings: Settings) -> Need:
    """A requirement of the code in those files."""
    wanted, roles = Requirement(line), {role_of(file, settings.project) for file in files}
    floor = max((Version(part.version) for part in wanted.specifier), default=None)
    return Need(wanted.name, floor, not roles or "shipped" in roles)


def joined(needs: Iterable[Need]) -> frozenset[Need]:
    """One for each package, which meets all of them."""
    found: dict[str, Need] = {}
    for need in needs:
        known = found.get(need.name, need)
        floor = max(filter(None, (known.floor, need.floor)), default=None)
        found[need.name] = Need(need.name, floor, known.is_shipped or need.is_shipped)
    return frozenset(found.values())


def files_of(findings: Iterable[UpgradeFinding], settings: Settings) -> list[Path]:
    """Where they are."""
    return [Path(os.path.abspath(settings.shown_from / f.file)) for f in findings if f.file]


class Owed:
    """The needs of one project's earlier fixes. Each lapses when its edited lines are gone."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        scripts = {d.file for d in settings.manifest.requirements if settings.manifest.is_script}
        key = os.fsencode(f"owed {settings.project.resolve()} {sorted(scripts)}")
        self._file = settings.cache / RESULTS / f"{hashlib.sha256(key).hexdigest()}.json"

    def needs(self) -> frozenset[Need]:
        """Those that still stand."""
        standing = self._standing().items()
        return joined(need_for(line, files, self._settings) for line, files in standing if files)

    def add(self, report: UpgradeReport, changes: Sequence[Change]) -> None:
        """Keep those of edits that have just been written."""
        new = {Path(os.path.abspath(c.path)): _lines(c.new) - _lines(c.old or b"") for c in changes}
        ledger = self._standing()
        for line, files in _edited_for(report, self._settings):
            ledger.setdefault(line, {}).update({file: new[file] for file in new.keys() & files})
        with contextlib.suppress(OSError):  # the report has told the user too
            if ledger:
                write_atomically(self._file, TypeAdapter(Ledger).dump_json(ledger), durable=False)

    def clear(self) -> None:
        """The requirements have them now."""
        self._file.unlink(missing_ok=True)

    def _standing(self) -> Ledger:
        try:
            ledger = TypeAdapter(Ledger).validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return {}
        return {
            line: {file: lines for file, lines in files.items() if _still_has(file, lines)}
            for line, files in ledger.items()
        }


def _edited_for(report: UpgradeReport, settings: Settings) -> Iterator[tuple[str, list[Path]]]:
    for line in report.fixes.needs if report.fixes else ():
        name, fixed = Requirement(line).name, (f for f in report.findings if f.fixed)
        own = (f for f in fixed if name in (f.package, f.repair and f.repair.requires))
        yield line, files_of(own, settings)


def _lines(content: bytes) -> set[str]:
    return {hashlib.sha256(line.strip()).hexdigest()[:16] for line in content.splitlines()}


def _still_has(file: Path, lines: set[str]) -> bool:
    with contextlib.suppress(OSError):
        return bool(lines & _lines(file.read_bytes()))
    return False
