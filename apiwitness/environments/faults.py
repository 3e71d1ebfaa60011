"""Tell a fault of an index or a proxy from a fact about a release.

When a page is refused, or something else comes in place of a page or a wheel, uv takes the package
to be unavailable. It then fails, or silently settles for older versions. Its log shows where.
"""

import re

from ..support.errors import CouldNotFindOut
from ..support.redaction import without_urls
from .indexes import Sources, search
from .uv import InstallError

LOGGED = "uv_client::cached_client=debug,uv_resolver::resolver=debug"
LOOKED_AT = re.compile(r"(?m)^DEBUG Searching for a compatible version of ([\w.-]+)")
SELECTED = re.compile(r"(?m)^DEBUG Selecting: ([\w.-]+)")
# Names of packages are in lower case. `Python` is the interpreter, which no index has.
UNAVAILABLE = re.compile(r"(?m)^DEBUG No compatible version found for: ([a-z0-9][\w.-]*)")
NO_WHEEL = re.compile(r"(?m)^WARN `([^`]+)` has an invalid package format: .*zip")


def refuse_index_faults(log: str, sources: Sources, seconds: float) -> None:
    """Raise a transient error if the resolution in uv's log rests on such a fault."""
    if sources.offline:
        return
    if (wheel := NO_WHEEL.search(log)) and any(place.is_remote for place in sources.everywhere):
        raise InstallError(
            f"What came in place of the wheel of {without_urls(wheel[1])} is no wheel. "
            "Check whether a proxy answered, and run again.",
            transient=True,
        )
    for name in sorted(set(UNAVAILABLE.findall(log)) - set(SELECTED.findall(log))):
        try:
            search(name, sources, seconds)
        except CouldNotFindOut as error:
            raise InstallError(without_urls(str(error)), transient=True) from error
