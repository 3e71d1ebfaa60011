"""Answers that follow from snapshots alone, kept in the cache under the snapshots' digests."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from reconcile.changes.models import Comparison
from reconcile.overview import Overview, overview_of
from reconcile.snapshot import Snapshot

from ...support.files import write_atomically
from ...support.own_code import hash_of

Model = TypeVar("Model", bound=BaseModel)


def comparison_of(
    old: Snapshot, new: Snapshot, event_bases: Sequence[str], cache: Path
) -> Comparison:
    """The changes from one snapshot to another."""
    question = old.record.digest, new.record.digest, tuple(event_bases), _shared_extras(old, new)
    return remembered(Comparison, question, lambda: compare_snapshots(old, new, event_bases), cache)


def compare_snapshots(old: Snapshot, new: Snapshot, event_bases: Sequence[str]) -> Comparison:
    """As `comparison_of`, without the cache."""
    from reconcile.changes.compare import compare

    return compare(old.api, new.api, event_bases, _shared_extras(old, new))


def _shared_extras(old: Snapshot, new: Snapshot) -> list[str]:
    return sorted(set(old.record.provenance.extras) & set(new.record.provenance.extras))


def overview_for(snapshot: Snapshot, event_bases: Sequence[str], cache: Path) -> Overview:
    """A snapshot's events, conflicts and gaps."""
    question = snapshot.record.digest, tuple(event_bases)
    return remembered(Overview, question, lambda: overview_of(snapshot.api, event_bases), cache)


def remembered(
    model: type[Model], question: object, work_out: Callable[[], Model], cache: Path
) -> Model:
    """The cached answer to a question, else a new one. A change to the rules makes all stale."""
    answer = recall(model, question, cache)
    return remember(work_out(), question, cache) if answer is None else answer


def recall(model: type[Model], question: object, cache: Path) -> Model | None:
    """The cached answer to a question, if there is one."""
    with contextlib.suppress(OSError, ValueError):
        return model.model_validate_json(_file_for(model, question, cache).read_bytes())
    return None


def remember(answer: Model, question: object, cache: Path) -> Model:
    """Put an answer into the cache, and return it."""
    path = _file_for(type(answer), question, cache)
    with contextlib.suppress(OSError):  # a full or read-only cache only costs time
        write_atomically(path, answer.model_dump_json().encode(), durable=False)
    return answer


def _file_for(model: type[BaseModel], question: object, cache: Path) -> Path:
    asked = hash_of("reconcile/**/*.py"), model.__name__, question
    return cache / "derived" / hashlib.sha256(repr(asked).encode()).hexdigest()
