"""What is newly marked as deprecated."""

from collections.abc import Iterator

from ..models import Hit, rule
from ..subjects import Pair


@rule(Pair, "risky", "deprecates {parameters_in}{names}")
def deprecated(pair: Pair) -> Iterator[Hit]:
    """A name or parameter is newly deprecated, by decorator, warning or docstring directive."""
    notice = pair.upgrade.new.deprecation(pair.new, pair.path)
    if notice and not pair.upgrade.old.deprecation(pair.old, pair.path):
        yield Hit(_message("", notice))
    for parameter in pair.new.parameters or ():
        notice = pair.new.deprecation_of(parameter)
        if notice and any(
            old.name == parameter.name and not pair.old.deprecation_of(old)
            for old in pair.old.parameters or ()
        ):
            yield Hit(_message(f"`{parameter.name}` is ", notice), parameter.name)


def _message(subject: str, notice: str) -> str:
    return f"{subject}deprecated" + ("" if notice == "deprecated" else f": {notice}")
