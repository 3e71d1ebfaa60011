"""What to write instead of a name or keyword that is gone, and the evidence for it."""

from .advice import Advice, advise, change_with

__all__ = ["Advice", "advise", "change_with"]
