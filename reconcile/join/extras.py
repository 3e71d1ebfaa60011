"""Work out which extra would mend a failed import."""

import re

from packaging.utils import canonicalize_name

from ..api import Package
from ..requirements import requirements_by_extra
from .live_types import LiveFailure

DECORATION = re.compile(r"^(python|py)-?|-?(python|py|sdk|client|binary|api)$")


def mending_extra(package: Package, failure: LiveFailure) -> str | None:
    """The smallest extra that supplies the missing module, or that the error itself names."""
    name = re.escape(package.name).replace(r"\-", "[-_.]")
    for named in re.findall(rf"(?i)\b{name}\[([\w.-]+)\]", failure["message"]):
        if canonicalize_name(named) in package.extras:
            return canonicalize_name(named)
    missing = failure.get("missing")
    if not missing:
        return None
    wanted = {canonicalize_name(missing), canonicalize_name(missing.partition(".")[0])}
    supplied = requirements_by_extra(package.name, package.requires, package.extras)
    exact = [extra for extra, names in supplied.items() if extra and wanted & set(names)]
    alike = [
        extra
        for extra, names in supplied.items()
        if extra and wanted & {DECORATION.sub("", name) for name in names}
    ]
    # Among equals, the one that names it directly rather than through another extra.
    direct = " ".join(line for line in package.requires if not line.startswith(f"{package.name}["))
    return min(
        exact or alike,
        key=lambda extra: (len(supplied[extra]), f'"{extra}"' not in direct, extra),
        default=None,
    )
