"""A name that is on its way out. Deprecated parameters are found as the arguments are bound."""

import re
from collections.abc import Iterator

from ...support.words import sentence, shorten
from ..hints import Remark
from .kind import Fault, Use, kind

# A note from a docstring starts with the version, and a message may start with anything.
VERSION = re.compile(r"^(v?\d+\.\d[\w.]*?)\.?(?: (?=[A-Z`:*])|$)")


@kind("risky", on="name", brief="")
def deprecated(use: Use) -> Iterator[Fault]:
    """The use works, with a deprecation warning."""
    notice = use.symbol.deprecation if use.owner else use.api.deprecation(use.symbol, use.path)
    if notice:
        notice = VERSION.sub(r"Since \1. ", notice).strip()
        hint = Remark("" if notice == "deprecated" else sentence(shorten(notice, 300)))
        yield Fault("is deprecated", hints=(hint,))
