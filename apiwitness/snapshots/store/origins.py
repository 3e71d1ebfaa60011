"""Keep the packages of one name apart, where a store has them from several indexes."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from .folder import SnapshotSummary


def of_one_origin(
    summaries: Iterable[SnapshotSummary], own_origin: Callable[[str], str]
) -> list[SnapshotSummary]:
    """Of each name, those from the project's own origin, else from the one that was used last.

    A snapshot whose origin was not noted stays, since it may be of any.
    """
    by_name: defaultdict[str, list[SnapshotSummary]] = defaultdict(list)
    for summary in summaries:
        by_name[summary.name].append(summary)
    chosen = []
    for name, own in by_name.items():
        origins = [s.origin for s in sorted(own, key=lambda s: s.cutoff) if s.origin]
        origin = own_origin(name) if len(set(origins)) > 1 else None
        origin = origin if origin in origins else next(reversed(origins), None)
        chosen += [summary for summary in own if summary.origin in (origin, None)]
    return chosen
