"""Edits to users' source that write a replacement, and touch no other byte."""

from .arguments import keeps_positions, with_keywords
from .drafts import Draft, Edit, at_odds, patch_of
from .moves import Sides
from .proposing import Fix, propose
from .sharing import Sharing

__all__ = [
    "Draft",
    "Edit",
    "Fix",
    "Sharing",
    "Sides",
    "at_odds",
    "keeps_positions",
    "patch_of",
    "propose",
    "with_keywords",
]
