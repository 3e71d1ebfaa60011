"""A claim says that a name, parameter, field or enum member exists."""

import re
from dataclasses import dataclass

from .api import Api, Presence, Resolved
from .keywords import treatment_of

CLAIM = re.compile(r"(?P<path>[^\W\d]\w*(?:\.[^\W\d]\w*)*)\s*(?:\((?P<parameters>[\w\s,=]*)\))?")


@dataclass(frozen=True)
class Claim:
    """A dotted path, and the keywords that it is said to take."""

    path: str
    parameters: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClaimResult:
    """Whether a claim holds in one release."""

    presence: Presence
    found: Resolved
    parameter: str | None = None
    """The parameter that is absent or in doubt, where the name itself is there."""


def parse_claim(text: str) -> Claim:
    """Read `package.Name` or `package.Name(parameter=)`, or raise `ValueError`."""
    match = CLAIM.fullmatch(text.strip())
    parts = (
        [part.strip().removesuffix("=").strip() for part in (match["parameters"] or "").split(",")]
        if match
        else []
    )
    if match is None or not all(part.isidentifier() for part in parts if part):
        raise ValueError(
            f"'{text}' is not a claim. Write 'package.Name' or 'package.Name(parameter=)'"
        )
    return Claim(match["path"], tuple(filter(None, parts)))


def check_claim(claim: Claim, api: Api) -> ClaimResult:
    """Whether a release has the name, and takes each of the keywords."""
    found = api.resolve(claim.path)
    if found.presence != "present" or not claim.parameters:
        return ClaimResult(found.presence, found)
    doubtful = None
    for name in claim.parameters:
        if found.symbol is None:
            return ClaimResult("unknown", found, name)
        if any(parameter.name == name for parameter in found.symbol.parameters or ()):
            continue
        treatment = treatment_of(
            name, found.symbol, api, owner=api.resolve(claim.path.rpartition(".")[0]).symbol
        )
        if treatment in ("refused", "dropped"):
            return ClaimResult("absent", found, name)
        if treatment != "taken":
            doubtful = doubtful or name
    return ClaimResult("unknown" if doubtful else "present", found, doubtful)
