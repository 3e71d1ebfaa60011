"""What to write instead of a name or keyword that is gone, and the evidence for it."""

from .advising import advise, advise_from
from .models import Advice
from .questions import Sought
from .reporting import Adviser, advised_change, change_with

__all__ = [
    "Advice",
    "Adviser",
    "Sought",
    "advise",
    "advise_from",
    "advised_change",
    "change_with",
]
