"""What `diff` says of pairs of releases, worked out ahead for a page that can run no Python.

Each release has one file, which compares it both ways with the releases before it. The file is
named by a hash of all that it follows from, so a site that has it need not work it out again.
"""

import base64
import contextlib
import gzip
import hashlib
import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconcile.api import Api
from reconcile.changes.models import Change
from reconcile.snapshot import Snapshot

from ...repair.advice import ENDINGS, Advice, advise, change_with
from ...snapshots.store.derived import compare_snapshots
from ...snapshots.store.manifest import Published
from ...support.files import write_atomically
from ...support.own_code import hash_of
from ...support.progress import Progress
from ...support.redaction import printable
from ..changes import not_checked_lines
from .package_page import PackagePage

# A comparison takes time in proportion to a release's public names, and a little besides. This
# many names' worth, each way, takes about as long as a large package's snapshot did.
NAMES_TO_COMPARE = 100_000
NAMES_OF_OVERHEAD = 500
NAMES_IN_MEMORY = 20_000
# A snapshot ends a long string with a hash, which tells it from others that start alike.
TEXT_HASH = re.compile(r"(?<=…) #[0-9a-f]{8}")
RULES = (
    "reconcile/**/*.py",
    "apiwitness/repair/**/*.py",
    "apiwitness/output/changes.py",
    "apiwitness/support/words.py",
    "apiwitness/snapshots/store/derived.py",
    "apiwitness/output/site/comparisons.py",
)


@dataclass(frozen=True)
class ComparisonFile:
    """One release's file of comparisons."""

    at: int
    """The release's position among those that have an API."""
    first: int
    """The position of the oldest release that it is compared with."""
    path: str


def plan_comparisons(page: PackagePage, all_pairs: bool) -> list[ComparisonFile]:
    """A file for each release but the first. The newest reaches back to every other."""
    seen = page.seen
    inputs = [(c.listed.digest, c.extras) for c in seen if c.listed]
    planned = []
    for at, release in enumerate(seen[1:], 1):
        reach = max(NAMES_TO_COMPARE // (release.symbols.total + NAMES_OF_OVERHEAD), 1)
        first = 0 if all_pairs or release is seen[-1] else max(at - reach, 0)
        question = hash_of(*RULES), page.event_bases, inputs[first : at + 1]
        key = hashlib.sha256(repr(question).encode()).hexdigest()[:16]
        path = f"packages/{page.package.name}/{release.version}/changes-{key}.js"
        planned.append(ComparisonFile(at, first, path))
    return planned


class Comparer:
    """Gets a package's comparison files: from the site, from the cache, or by comparing."""

    def __init__(
        self,
        load: Callable[[Published], Snapshot],
        published: Callable[[str], bytes | None],
        cache: Path,
        progress: Progress,
    ) -> None:
        self._load = load
        self._published = published
        self._cache = cache / "derived"
        self._progress = progress

    def contents(self, page: PackagePage, planned: Sequence[ComparisonFile]) -> dict[str, bytes]:
        """Each file's bytes, by its path."""
        known = {v.path: self._published(v.path) or self._cached(v) for v in planned}
        contents = {path: content for path, content in known.items() if content}
        lacking = [file for file in planned if file.path not in contents]
        if not lacking:
            return contents
        held = _fitting(max(release.symbols.total for release in page.seen))
        batches = [lacking[start : start + held] for start in range(0, len(lacking), held)]
        with self._progress.phase("Comparing", sum(len(_older(batch)) for batch in batches)):
            for batch in batches:
                for file, content in self._compare(page, batch):
                    contents[file.path] = content
                    with contextlib.suppress(OSError):  # a full cache only costs time
                        write_atomically(self._copy(file), content)
        return contents

    def _compare(
        self, page: PackagePage, batch: Sequence[ComparisonFile]
    ) -> Iterator[tuple[ComparisonFile, bytes]]:
        """Reading a snapshot costs as much as comparing it, so each is read once for a batch."""
        listed = [release.listed for release in page.seen if release.listed]
        held = {file.at: self._load(listed[file.at]) for file in batch}
        drafts = {file: _Draft(held[file.at], page.event_bases) for file in batch}
        for at in _older(batch):
            with self._progress.step(f"{listed[at].name}-{listed[at].version}"):
                old = held.get(at) or self._load(listed[at])
                for file, draft in drafts.items():
                    if file.first <= at < file.at:
                        draft.add(old)
        return ((file, draft.packed()) for file, draft in drafts.items())

    def _copy(self, file: ComparisonFile) -> Path:
        return self._cache / Path(file.path).name

    def _cached(self, file: ComparisonFile) -> bytes | None:
        with contextlib.suppress(OSError):
            return self._copy(file).read_bytes()
        return None


def _older(batch: Sequence[ComparisonFile]) -> list[int]:
    """The releases that a batch is compared with, the newest first."""
    return sorted({at for file in batch for at in range(file.first, file.at)}, reverse=True)


def _fitting(names: int) -> int:
    """How many snapshots of that size may be in memory together."""
    return max(NAMES_IN_MEMORY // (names + NAMES_OF_OVERHEAD), 1)


class _Draft:
    """A file in the making. Most changes hold for many pairs, and are kept once."""

    def __init__(self, new: Snapshot, event_bases: Sequence[str]) -> None:
        self._new = new
        self._event_bases = event_bases
        self._changes: dict[Change, int] = {}
        self._pairs: dict[str, object] = {}
        self._passed: deque[Api] = deque(maxlen=_fitting(new.record.symbols.total) + 1)
        self._advice: dict[tuple[str, str | None], Advice] = {}

    def add(self, old: Snapshot) -> None:
        """Compare it both ways with the next older release."""
        self._passed.appendleft(old.api)
        self._note(old, self._new, lambda change: change_with(change, self._ask))
        self._note(self._new, old, lambda change: change)  # as in `diff`, a downgrade has no advice

    def _ask(self, path: str, keyword: str | None) -> Advice:
        """The first release to raise a question is the last that had the name. The evidence is in
        that one and those just after it, so the answer stands for the older releases too."""
        if (path, keyword) not in self._advice:
            self._advice[path, keyword] = advise(path, [*self._passed, self._new.api], keyword)
        return self._advice[path, keyword]

    def _note(self, old: Snapshot, new: Snapshot, advised: Callable[[Change], Change]) -> None:
        comparison = compare_snapshots(old, new, self._event_bases)
        changes = map(advised, comparison.changes)
        self._pairs[f"{old.record.version}/{new.record.version}"] = {
            "changes": [self._changes.setdefault(c, len(self._changes)) for c in changes],
            "not_checked": not_checked_lines(comparison.not_checked),
        }

    def packed(self) -> bytes:
        return pack({"changes": list(map(change_data, self._changes)), "pairs": self._pairs})


def change_data(change: Change) -> dict[str, object]:
    """What the page shows of a change."""
    is_over = change.kind in ENDINGS and change.kind != "deprecated"
    # Where the message names a new place, or the code may still work, nothing need replace it.
    is_wanted = is_over and change.new is None and change.severity == "breaking"
    shown = change.model_dump(include={"severity", "path", "parameter", "also"})
    shown["message"] = without_hashes(change.message)
    if change.replacement or is_wanted or (is_over and change.evidence):
        shown["advice"] = {"instead": change.replacement, "evidence": change.evidence}
    return {key: value for key, value in shown.items() if value}


def without_hashes(text: str) -> str:
    """A sentence that quotes long strings, as a reader can follow it."""
    plain, found = TEXT_HASH.subn("", text)
    return f"{plain} (long texts are cut short)" if found else text


def compress(content: bytes) -> bytes:
    """Content in gzip's format, without the time or the system."""
    compressed = gzip.compress(content, mtime=0)
    return compressed[:9] + b"\xff" + compressed[10:]


def pack(data: object) -> bytes:
    """Data for the page, as a script: a page that is opened from a file may fetch nothing else."""
    text = json.dumps(for_reading(data), separators=(",", ":"))
    return b'document.currentScript.packed = "%s";\n' % base64.b64encode(compress(text.encode()))


def for_reading(data: object) -> object:
    """Data without the characters that would hide or reorder the text around them."""
    if isinstance(data, str):
        return printable(data)
    if isinstance(data, dict):
        return {printable(key): for_reading(value) for key, value in data.items()}
    return [for_reading(item) for item in data] if isinstance(data, list | tuple) else data
