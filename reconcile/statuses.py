"""A symbol's status in words."""

from .join.reasons import REASONS
from .symbols import Symbol


def how_known(symbol: Symbol) -> str:
    """What the source and the running release each said of a symbol."""
    if symbol.conflict:
        return (
            f"the source says {symbol.conflict.source}; "
            f"the running release says {symbol.conflict.live}"
        )
    if symbol.status == "unverified":
        advice = f" The extra '{symbol.mended_by}' fixes that." if symbol.mended_by else ""
        return f"only the source was seen, since it did not import ({symbol.error}).{advice}"
    return REASONS.get(symbol.reason or "", "the source and the running release agree")
