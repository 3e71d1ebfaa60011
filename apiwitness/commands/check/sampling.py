"""Choose which releases of a long range to try: a spread first, then where verdicts change."""

from collections.abc import Mapping, Sequence, Set
from itertools import pairwise

from packaging.version import Version

from reconcile.verdicts import Verdict

# A range up to this long is tried whole.
WHOLE = 24
SPREAD = 10
MOST = 64


def first_sample(versions: Sequence[Version]) -> set[int]:
    """Both ends, both sides of a few major versions, and an even spread between."""
    if len(versions) <= WHOLE:
        return set(range(len(versions)))
    spread = {round(step * (len(versions) - 1) / (SPREAD - 1)) for step in range(SPREAD)}
    majors = [at for at in range(1, len(versions)) if versions[at].major != versions[at - 1].major]
    return spread | {near for at in majors[-3:] for near in (at - 1, at)}


def ends_and_own(versions: Sequence[Version], in_use: Version | None) -> set[int]:
    """The oldest, the newest, and the one that the project runs on."""
    return {0, len(versions) - 1} | {at for at, version in enumerate(versions) if version == in_use}


def next_sample(verdicts: Mapping[int, Verdict]) -> set[int]:
    """The middle of each gap that has a compatible release on just one side."""
    tried = sorted(verdicts)
    middles = [
        (low + high) // 2
        for low, high in pairwise(tried)
        if high - low > 1 and (verdicts[low] == "compatible") != (verdicts[high] == "compatible")
    ]
    return set(middles[: max(MOST - len(tried), 0)])


def between_causes(breaks: Mapping[int, Set[object]]) -> set[int]:
    """The middle of each gap whose sides break for wholly different causes.

    One side may be too old and the other too new, with working releases between them.
    """
    middles = [
        (low + high) // 2
        for low, high in pairwise(sorted(breaks))
        if high - low > 1 and breaks[low] and breaks[high] and breaks[low].isdisjoint(breaks[high])
    ]
    return set(middles[: max(MOST - len(breaks), 0)])
