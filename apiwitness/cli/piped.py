"""Read standard input for an argument that is `-`."""

import sys

from ..support.errors import InputError


def piped_for(*arguments: str | None) -> bytes:
    """Standard input, if one of these arguments is to come from it."""
    from ..environments.specs import LARGEST_SPEC, STANDARD_INPUT

    content = sys.stdin.buffer.read(LARGEST_SPEC + 1) if STANDARD_INPUT in arguments else b""
    if len(content) > LARGEST_SPEC:
        raise InputError(
            f"Standard input is larger than the limit of {LARGEST_SPEC >> 20} MB. "
            "Give only the install step."
        )
    return content
