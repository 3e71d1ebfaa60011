"""What a report says of one snapshot, besides its counts."""

from collections import Counter
from collections.abc import Sequence

from .api import Api
from .events import Event, find_events
from .symbols import Frozen, Symbol


class Disagreement(Frozen):
    """A public symbol on which the witnesses conflict, with what each says."""

    path: str
    source: str
    live: str
    file: str | None = None
    line: int | None = None


class Gap(Frozen):
    """A public module or name that did not import, with all that is under it."""

    path: str
    symbols: int
    error: str
    extra: str | None = None


class Overview(Frozen):
    """A snapshot's events, conflicts and gaps, and how often each reason explains a symbol."""

    events: tuple[Event, ...] | None = None
    conflicts: tuple[Disagreement, ...] = ()
    unverified: tuple[Gap, ...] = ()
    explained: dict[str, int] = {}


def overview_of(api: Api, event_bases: Sequence[str]) -> Overview:
    """Sum up a release's public API."""
    tops = Counter(
        topmost_unverified(symbol, api).key
        for symbol in api.public
        if symbol.status == "unverified"
    )
    events = find_events(api, event_bases)
    return Overview(
        events=None if events is None else tuple(events),
        conflicts=tuple(
            Disagreement(
                path=s.path,
                source=s.conflict.source,
                live=s.conflict.live,
                file=s.file,
                line=s.line,
            )
            for s in api.public
            if s.conflict
        ),
        unverified=tuple(
            Gap(path=top.path, symbols=tops[top.key], error=top.error or "", extra=top.mended_by)
            for top in (api.symbols[key] for key in sorted(tops))
        ),
        explained=dict(
            sorted(Counter(symbol.reason for symbol in api.public if symbol.reason).items())
        ),
    )


def topmost_unverified(symbol: Symbol, api: Api) -> Symbol:
    """The outermost symbol that failed to import along with this one."""
    while (parent := api.symbols.get(symbol.parent)) and parent.status == "unverified":
        symbol = parent
    return symbol
