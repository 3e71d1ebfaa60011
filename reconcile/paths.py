"""The natures of names, by which `Api` and the look-up index judge one that is not listed.

It imports nothing, since a look-up must start at once.
"""

_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_PROTOCOLS = (
    "call len iter next aiter anext await enter exit aenter aexit getitem setitem delitem contains "
    "reversed lt le gt ge neg pos abs invert int float index fspath bytes getattr"
)
# The special methods that syntax relies on, and `object` does not supply.
SPECIAL_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *_PROTOCOLS.split(),
        *(prefix + operator for operator in _OPERATORS.split() for prefix in ("", "r")),
    )
)
NATURES = ("plain", "private", "special", "dunder", "assigned", "assigned-private")


def nature_of(name: str, is_assigned: bool) -> str:
    """All that matters about a name which its owner does not list, as one of `NATURES`.

    `is_assigned`: the release sets an attribute of that name on some object of unknown class.
    """
    if name.startswith("__") and name.endswith("__") and name not in SPECIAL_METHODS:
        return "dunder"
    if is_assigned:
        return "assigned-private" if name[:1] == "_" else "assigned"
    return "special" if name in SPECIAL_METHODS else "private" if name[:1] == "_" else "plain"
