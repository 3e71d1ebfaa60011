"""What to write instead of a name or keyword that is gone, and the evidence for it."""

from .advising import advise
from .historian import Historian
from .models import Advice, Border, Trial
from .questions import Sought
from .reporting import Adviser, advised_change, change_with

__all__ = [
    "Advice",
    "Adviser",
    "Border",
    "Historian",
    "Sought",
    "Trial",
    "advise",
    "advised_change",
    "change_with",
]
