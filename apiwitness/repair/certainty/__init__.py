"""Whether the package's own code shows that a replacement does what the old name did."""

from .files import ReleaseFiles
from .judging import Call, Sources, Uses, binds, check_repair
from .steps import Doubt, Repair, Step
from .values import Given, literal_of

__all__ = [
    "Call",
    "Doubt",
    "Given",
    "ReleaseFiles",
    "Repair",
    "Sources",
    "Step",
    "Uses",
    "binds",
    "check_repair",
    "literal_of",
]
