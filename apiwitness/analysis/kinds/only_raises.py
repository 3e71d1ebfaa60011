"""A call to a function that is kept only to say that it is gone."""

import builtins
import re
from collections.abc import Iterator

from ..hints import Refused
from .kind import Fault, Use, kind

# Raising is the job of a function with such a name, or with an exception of its own.
RAISER_NAME = re.compile(r"(?i)abort|fail|error|exit|raise|skip|throw|die|stop|reject")


@kind("breaking", on="call", needs_contrast=True)
def only_raises(use: Use) -> Iterator[Fault]:
    """The code calls a function whose body only raises."""
    symbol = use.symbol
    if symbol.raises:
        is_builtin = hasattr(builtins, symbol.raises.partition(":")[0])
        is_stub = symbol.says_removed or (is_builtin and not RAISER_NAME.search(symbol.name))
        if is_stub or symbol.annotation not in ("NoReturn", "Never"):
            yield Fault("only raises", certain=is_stub, hints=(Refused(symbol.raises),))
