"""Choose which releases of a long range to try: a spread first, then where verdicts change."""

from collections.abc import Mapping, Sequence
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


def next_sample(verdicts: Mapping[int, Verdict]) -> set[int]:
    """The middle of each gap that has a compatible release on just one side."""
    tried = sorted(verdicts)
    middles = [
        (low + high) // 2
        for low, high in pairwise(tried)
        if high - low > 1 and (verdicts[low] == "compatible") != (verdicts[high] == "compatible")
    ]
    return set(middles[: max(MOST - len(tried), 0)])
